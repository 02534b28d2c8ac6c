// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What the NIC does to a frame's bytes: segmentation, checksums and the RSS hash. It goes by
 * the headers that it finds, never by the skb's offsets, and knows only TCP and UDP.
 */
#include <linux/if_vlan.h>
#include <linux/jhash.h>
#include <net/ip.h>
#include <net/ip6_checksum.h>
#include <net/tcp.h>

#include "nic.h"

/* Offsets from the Ethernet header. The last two hold only if there is a @protocol. */
struct layout {
	u8 version;	/* of IP, or 0 */
	u8 protocol;	/* TCP, UDP or 0; fragments have none */
	int network, transport, payload;
	union {
		struct iphdr ipv4;
		struct ipv6hdr ipv6;
	};
};

static void parse_transport(const struct sk_buff *skb, struct layout *layout, u8 protocol)
{
	int length = sizeof(struct udphdr);
	struct tcphdr th;

	if (protocol == IPPROTO_TCP) {
		if (skb_copy_bits(skb, layout->transport, &th, sizeof(th)))
			return;
		length = max_t(int, th.doff * 4, sizeof(th));
	} else if (protocol != IPPROTO_UDP) {
		return;
	}
	layout->payload = layout->transport + length;
	if (layout->payload <= skb->len)
		layout->protocol = protocol;
}

static void parse_ipv4(const struct sk_buff *skb, struct layout *layout)
{
	struct iphdr *iph = &layout->ipv4;

	if (skb_copy_bits(skb, layout->network, iph, sizeof(*iph)) || iph->ihl < 5)
		return;
	layout->version = 4;
	layout->transport = layout->network + iph->ihl * 4;
	if (!ip_is_fragment(iph))
		parse_transport(skb, layout, iph->protocol);
}

static void parse_ipv6(const struct sk_buff *skb, struct layout *layout)
{
	struct ipv6hdr *ip6h = &layout->ipv6;
	__be16 fragment;
	u8 protocol;

	if (skb_copy_bits(skb, layout->network, ip6h, sizeof(*ip6h)))
		return;
	layout->version = 6;
	protocol = ip6h->nexthdr;
	layout->transport = ipv6_skip_exthdr(skb, layout->network + sizeof(*ip6h), &protocol,
					     &fragment);
	if (layout->transport >= 0 && !fragment)
		parse_transport(skb, layout, protocol);
}

/* skb->data is at the Ethernet header. */
static void parse(const struct sk_buff *skb, struct layout *layout)
{
	__be16 type;

	layout->version = 0;
	layout->protocol = 0;
	for (layout->network = ETH_HLEN; ; layout->network += VLAN_HLEN) {
		if (skb_copy_bits(skb, layout->network - sizeof(type), &type, sizeof(type)))
			return;
		if (!eth_type_vlan(type))
			break;
	}
	if (type == htons(ETH_P_IP))
		parse_ipv4(skb, layout);
	else if (type == htons(ETH_P_IPV6))
		parse_ipv6(skb, layout);
}

static void number_ip(struct sk_buff *frame, const struct layout *layout, unsigned int segment)
{
	struct ipv6hdr *ip6h = (void *)frame->data + layout->network;
	struct iphdr *iph = (void *)frame->data + layout->network;

	if (layout->version == 6) {
		ip6h->payload_len = htons(frame->len - layout->network - sizeof(*ip6h));
		return;
	}
	iph->tot_len = htons(frame->len - layout->network);
	be16_add_cpu(&iph->id, segment);
	ip_send_check(iph);
}

/* @skipped bytes of the payload went in earlier frames. */
static void number_transport(struct sk_buff *frame, const struct layout *layout,
			     unsigned int skipped, bool last)
{
	struct udphdr *uh = (void *)frame->data + layout->transport;
	struct tcphdr *th = (void *)frame->data + layout->transport;

	if (layout->protocol == IPPROTO_UDP) {
		uh->len = htons(frame->len - layout->transport);
		return;
	}
	be32_add_cpu(&th->seq, skipped);
	if (skipped)
		tcp_flag_word(th) &= ~TCP_FLAG_CWR;
	if (!last)
		tcp_flag_word(th) &= ~(TCP_FLAG_FIN | TCP_FLAG_PSH);
}

static __sum16 fold_pseudo_header(const struct layout *layout, unsigned int length, __wsum sum)
{
	if (layout->version == 4)
		return csum_tcpudp_magic(layout->ipv4.saddr, layout->ipv4.daddr, length,
					 layout->protocol, sum);
	return csum_ipv6_magic(&layout->ipv6.saddr, &layout->ipv6.daddr, length,
			       layout->protocol, sum);
}

static void add_checksum(struct sk_buff *frame, const struct layout *layout)
{
	unsigned int length = frame->len - layout->transport;
	void *header = frame->data + layout->transport;
	bool udp = layout->protocol == IPPROTO_UDP;
	__sum16 *check;

	check = udp ? &((struct udphdr *)header)->check : &((struct tcphdr *)header)->check;
	*check = 0;
	*check = fold_pseudo_header(layout, length, csum_partial(header, length, 0));
	if (udp && !*check)
		*check = CSUM_MANGLED_0;
}

/* A frame is a copy, so that neither the sender's pages nor its metadata cross the cable.
 * It keeps out of the pages that the host's own skbs share.
 */
static struct sk_buff *copy_frame(const struct sk_buff *skb, unsigned int headers,
				  unsigned int skipped, unsigned int length)
{
	struct sk_buff *frame = alloc_skb(NET_SKB_PAD + headers + length,
					  GFP_ATOMIC | __GFP_NOWARN);

	if (!frame)
		return NULL;
	skb_reserve(frame, NET_SKB_PAD);
	skb_copy_bits(skb, 0, skb_put(frame, headers), headers);
	skb_copy_bits(skb, headers + skipped, skb_put(frame, length), length);
	frame->protocol = skb->protocol;
	skb_set_network_header(frame, ETH_HLEN);
	return frame;
}

/* Returns frame number @segment of @skb, or NULL for lack of memory. Sets @last either way. */
struct sk_buff *nic_frame_build(const struct sk_buff *skb, unsigned int segment, bool *last)
{
	unsigned int mss = skb_shinfo(skb)->gso_size, skipped = segment * mss, left;
	struct sk_buff *frame;
	struct layout layout;

	*last = true;
	parse(skb, &layout);
	if (!layout.protocol || skb->ip_summed != CHECKSUM_PARTIAL)
		return copy_frame(skb, 0, 0, skb->len);

	left = skb->len - layout.payload - skipped;
	*last = !mss || left <= mss;
	frame = copy_frame(skb, layout.payload, skipped, *last ? left : mss);
	if (!frame)
		return NULL;
	if (mss) {
		number_ip(frame, &layout, segment);
		number_transport(frame, &layout, skipped, *last);
	}
	add_checksum(frame, &layout);
	return frame;
}

/* frame->data is at the Ethernet header. What is not IP gets no hash. */
void nic_frame_hash(struct sk_buff *frame)
{
	struct layout layout;
	u32 ports = 0, hash;

	skb_clear_hash(frame);
	parse(frame, &layout);
	if (!layout.version)
		return;
	if (layout.protocol)
		skb_copy_bits(frame, layout.transport, &ports, sizeof(ports));
	if (layout.version == 4)
		hash = jhash(&layout.ipv4.addrs, sizeof(layout.ipv4.addrs), ports);
	else
		hash = jhash(&layout.ipv6.addrs, sizeof(layout.ipv6.addrs), ports);
	skb_set_hash(frame, hash, layout.protocol ? PKT_HASH_TYPE_L4 : PKT_HASH_TYPE_L3);
}

/* Tell @skb about the checksum of @frame, whose data is at the Ethernet header. As with
 * mlx5, intact TCP and UDP get a verdict, and any other IP packet gets its plain sum.
 */
void nic_frame_check(const struct sk_buff *frame, struct sk_buff *skb)
{
	struct layout layout;
	unsigned int length;

	parse(frame, &layout);
	if (!layout.version)
		return;
	if (layout.protocol) {
		length = frame->len - layout.transport;
		if (!fold_pseudo_header(&layout, length,
					skb_checksum(frame, layout.transport, length, 0))) {
			skb->ip_summed = CHECKSUM_UNNECESSARY;
			return;
		}
	}
	skb->ip_summed = CHECKSUM_COMPLETE;
	skb->csum = skb_checksum(frame, ETH_HLEN, frame->len - ETH_HLEN, 0);
}
