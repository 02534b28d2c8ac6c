// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/filter.h>
#include <linux/icmpv6.h>
#include <net/dsfield.h>
#include <net/icmp.h>
#include <net/inet_ecn.h>
#include <net/xfrm.h>

#include "input.h"
#include "trace.h"

/* Returns false unless the packet is unicast. */
static bool read_ipv4(struct homa_inbound *in)
{
	const struct iphdr *iph = ip_hdr(in->skb);

	ipv6_addr_set_v4mapped(iph->daddr, &in->flow.saddr);
	ipv6_addr_set_v4mapped(iph->saddr, &in->flow.daddr);
	in->congested = INET_ECN_is_ce(iph->tos);
	return !(skb_rtable(in->skb)->rt_flags & (RTCF_BROADCAST | RTCF_MULTICAST));
}

/* This also refuses mapped addresses, with which a packet could pose as an IPv4 peer's. */
static bool read_ipv6(struct homa_inbound *in)
{
	const struct ipv6hdr *ip6h = ipv6_hdr(in->skb);

	in->flow.saddr = ip6h->daddr;
	in->flow.daddr = ip6h->saddr;
	in->flow.scope = ipv6_iface_scope_id(&ip6h->saddr, inet6_iif(in->skb));
	in->congested = INET_ECN_is_ce(ipv6_get_dsfield(ip6h));
	return !ipv6_addr_is_multicast(&ip6h->daddr) && !ipv6_addr_any(&ip6h->saddr) &&
	       !ipv6_addr_v4mapped(&ip6h->saddr) && !ipv6_addr_v4mapped(&ip6h->daddr);
}

static bool decode(struct homa_inbound *in, struct sk_buff *skb)
{
	const struct homa_hdr *h;

	if (skb->pkt_type != PACKET_HOST || !pskb_may_pull(skb, sizeof(*h)))
		return false;
	h = (const struct homa_hdr *)skb->data;
	if (!pskb_may_pull(skb, h->type == HOMA_DATA ? sizeof(struct homa_data_hdr) :
						       min_t(u32, skb->len, HOMA_MAX_HEADER)) ||
	    homa_wire_decode(&in->pkt, skb->data, skb->len))
		return false;
	in->flow.sport = in->pkt.dport;
	in->flow.dport = in->pkt.sport;
	in->flow.ecn = in->pkt.extended;
	return homa_header_is_ipv6(skb_network_header(skb)) ? read_ipv6(in) : read_ipv4(in);
}

/* No NIC knows our checksum, so CHECKSUM_UNNECESSARY is a mistake, and we ignore it. */
static bool checksum_holds(const struct sk_buff *skb)
{
	const struct homa_hdr *h = (const void *)skb->data;
	const void *iph = skb_network_header(skb);

	if (skb->ip_summed == CHECKSUM_PARTIAL && skb_checksum_start_offset(skb) >= 0)
		return true;
	if (skb->ip_summed == CHECKSUM_COMPLETE &&
	    !homa_native_checksum(h, iph, skb->len, skb->csum))
		return true;
	return !homa_native_checksum(h, iph, skb->len, homa_sum_from(skb, 0));
}

/* skb->data is at the Homa header, and @uh is NULL for a native packet. */
enum homa_counter homa_inbound_read(struct homa_inbound *in, struct sk_buff *skb,
				    const struct udphdr *uh)
{
	in->hn = homa_net(dev_net(skb->dev));
	in->skb = skb;
	in->pkt.id = 0;
	in->flow = (struct homa_flow) {
		.udp_sport = uh ? ntohs(uh->dest) : 0,
		.udp_dport = uh ? ntohs(uh->source) : 0,
	};
	if (!decode(in, skb))
		return HOMA_C_short_packets;
	if (uh) {
		/* UDP has verified the checksum, if there is one. @uh may have moved. */
		if (!udp_hdr(skb)->check || !in->flow.udp_dport)
			return HOMA_C_checksum_errors;
	} else if (in->pkt.extended) {
		if (!checksum_holds(skb))
			return HOMA_C_checksum_errors;
	} else if (homa_setting(in->hn, require_checksum)) {
		return HOMA_C_unchecked_drops;
	}
	homa_add(in->hn, HOMA_C_packets_rcvd + in->pkt.type - HOMA_DATA,
		 skb_shinfo(skb)->gso_segs ?: 1);
	trace_homa_packet_in(&in->flow, &in->pkt);
	return HOMA_ACCEPTED;
}

/* Apply IPsec policy, and then the filters of @sk, if any. Trimming counts as a refusal. */
bool homa_inbound_is_allowed(const struct homa_inbound *in, struct sock *sk)
{
	struct sk_buff *skb = in->skb;
	unsigned int length = skb->len;

	if (!(homa_flow_is_ipv6(&in->flow) ? xfrm6_policy_check(sk, XFRM_POLICY_IN, skb) :
					     xfrm4_policy_check(sk, XFRM_POLICY_IN, skb)))
		return false;
	return !sk || (!sk_filter(sk, skb) && skb->len == length);
}

/* With @icmp, this also tells the sender that the port is closed. */
noinline void homa_inbound_drop(const struct homa_inbound *in, enum homa_counter reason, bool icmp)
{
	homa_add(in->hn, reason, 1);
	trace_homa_packet_drop(in->pkt.id, reason);
	if (icmp && homa_flow_is_ipv6(&in->flow))
		icmpv6_send(in->skb, ICMPV6_DEST_UNREACH, ICMPV6_PORT_UNREACH, 0);
	else if (icmp)
		icmp_send(in->skb, ICMP_DEST_UNREACH, ICMP_PORT_UNREACH, 0);
	kfree_skb(in->skb);
}

/* For this and the next, skb->data is at the quoted IP header and @icmp->error is 0. */
void homa_icmp4_read(const struct sk_buff *skb, u8 type, u8 code, struct homa_icmp *icmp)
{
	const struct iphdr *quoted = (const struct iphdr *)skb->data;

	ipv6_addr_set_v4mapped(quoted->saddr, &icmp->flow.saddr);
	ipv6_addr_set_v4mapped(quoted->daddr, &icmp->flow.daddr);
	if (type != ICMP_DEST_UNREACH || code == ICMP_FRAG_NEEDED)
		return;
	if (code == ICMP_PORT_UNREACH)
		icmp->error = -ENOTCONN;
	else
		icmp->error = code == ICMP_PROT_UNREACH ? -EPROTONOSUPPORT : -EHOSTUNREACH;
}

void homa_icmp6_read(const struct sk_buff *skb, u8 type, u8 code, struct homa_icmp *icmp)
{
	const struct ipv6hdr *quoted = (const struct ipv6hdr *)skb->data;

	icmp->flow.saddr = quoted->saddr;
	icmp->flow.daddr = quoted->daddr;
	if (ipv6_addr_v4mapped(&quoted->daddr))
		return;
	if (type == ICMPV6_DEST_UNREACH)
		icmp->error = code == ICMPV6_PORT_UNREACH ? -ENOTCONN : -EHOSTUNREACH;
	else if (type == ICMPV6_PARAMPROB && code == ICMPV6_UNK_NEXTHDR)
		icmp->error = -EPROTONOSUPPORT;
}
