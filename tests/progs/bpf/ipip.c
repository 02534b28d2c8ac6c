// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A tc program that wraps UDP over IPv4 in IP, as container networks do, or else drops it. */
#include <asm/byteorder.h>
#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/in.h>
#include <linux/ip.h>
#include <linux/pkt_cls.h>

static long (*load_bytes)(void *, __u32, void *, __u32) = (void *)BPF_FUNC_skb_load_bytes;
static long (*store_bytes)(void *, __u32, void *, __u32, __u64) = (void *)BPF_FUNC_skb_store_bytes;
static long (*adjust_room)(void *, __s32, __u32, __u64) = (void *)BPF_FUNC_skb_adjust_room;
static long (*csum_diff)(void *, __u32, void *, __u32, __u32) = (void *)BPF_FUNC_csum_diff;

int wrap(struct __sk_buff *skb) __attribute__((section("tc")));

int wrap(struct __sk_buff *skb)
{
	struct iphdr outer;
	__u32 sum;

	if (skb->protocol != __cpu_to_be16(ETH_P_IP) ||
	    load_bytes(skb, ETH_HLEN, &outer, sizeof(outer)) || outer.protocol != IPPROTO_UDP)
		return TC_ACT_OK;
	outer.protocol = IPPROTO_IPIP;
	outer.tot_len = __cpu_to_be16(__be16_to_cpu(outer.tot_len) + sizeof(outer));
	outer.check = 0;
	sum = csum_diff(0, 0, &outer, sizeof(outer), 0);
	sum = (sum & 0xffff) + (sum >> 16);
	outer.check = ~(sum + (sum >> 16));
	if (adjust_room(skb, sizeof(outer), BPF_ADJ_ROOM_MAC,
			BPF_F_ADJ_ROOM_FIXED_GSO | BPF_F_ADJ_ROOM_ENCAP_L3_IPV4) ||
	    store_bytes(skb, ETH_HLEN, &outer, sizeof(outer), 0))
		return TC_ACT_SHOT;
	return TC_ACT_OK;
}
