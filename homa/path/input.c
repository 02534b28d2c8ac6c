// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The one place where packets come off the wire. */
#include <linux/filter.h>
#include <linux/icmpv6.h>
#include <net/busy_poll.h>
#include <net/icmp.h>
#include <net/inet_ecn.h>
#include <net/xfrm.h>

#include "../edge/trace.h"
#include "input.h"
#include "ip.h"

static bool decode(struct homa_arrival *in, struct sk_buff *skb)
{
	const struct homa_hdr *h;
	bool unicast;
	u8 tos;

	if (skb->pkt_type != PACKET_HOST || !pskb_may_pull(skb, sizeof(*h)))
		return false;
	h = (const struct homa_hdr *)skb->data;
	if (!pskb_may_pull(skb, homa_wire_header_length(h->type)) ||
	    homa_wire_decode(&in->pkt, skb->data, skb->len))
		return false;

	if (homa_header_is_ipv6(skb_network_header(skb)))
		unicast = homa_ipv6_parse(skb, &in->flow, &tos);
	else
		unicast = homa_ipv4_parse(skb, &in->flow, &tos);
	in->congested = INET_ECN_is_ce(tos);
	in->flow.sport = in->pkt.dport;
	in->flow.dport = in->pkt.sport;
	in->flow.ecn = in->pkt.marked;
	return unicast;
}

/* No NIC knows our checksum, so one that vouches for it is mistaken. */
static bool checksum_holds(const struct sk_buff *skb)
{
	const void *iph = skb_network_header(skb);

	if (skb->ip_summed == CHECKSUM_PARTIAL &&
	    skb_checksum_start_offset(skb) >= 0)
		return true;
	if (skb->ip_summed == CHECKSUM_COMPLETE &&
	    !homa_checksum(iph, skb->len, IPPROTO_HOMA, skb->csum))
		return true;
	return !homa_checksum(iph, skb->len, IPPROTO_HOMA,
			      skb_is_nonlinear(skb) ?
			      skb_checksum(skb, 0, skb->len, 0) :
			      csum_partial(skb->data, skb->len, 0));
}

static struct homa_sock *find_socket(const struct homa_arrival *in,
				     const struct sk_buff *skb)
{
	struct homa_sock *hsk = homa_sock_find(in->hn, in->pkt.dport);
	bool ipv6 = homa_flow_is_ipv6(&in->flow);
	int device;

	if (!hsk || (ipv6 && hsk->inet.sk.sk_family != AF_INET6))
		return NULL;
	if (!ipv6_addr_any(&hsk->addr) &&
	    !ipv6_addr_equal(&hsk->addr, &in->flow.saddr))
		return NULL;
	device = READ_ONCE(hsk->inet.sk.sk_bound_dev_if);
	if (device && device != (ipv6 ? inet6_iif(skb) : inet_iif(skb)) &&
	    device != (ipv6 ? inet6_sdif(skb) : inet_sdif(skb)))
		return NULL;
	return hsk;
}

/* IPsec policy, then LSM, cgroup and socket filters, which must not trim. */
static bool is_allowed(const struct homa_arrival *in, struct sk_buff *skb)
{
	struct sock *sk = in->hsk ? &in->hsk->inet.sk : NULL;
	unsigned int length = skb->len;

	if (!(homa_flow_is_ipv6(&in->flow) ?
	      xfrm6_policy_check(sk, XFRM_POLICY_IN, skb) :
	      xfrm4_policy_check(sk, XFRM_POLICY_IN, skb)))
		return false;
	nf_reset_ct(skb);
	return !sk || (!sk_filter(sk, skb) && skb->len == length);
}

/* Answer the way that the packet came. An unsprayed one may have crossed NAT. */
static void choose_way_back(struct homa_arrival *in)
{
	struct homa_flow *flow = &in->flow;
	bool sprayed = in->pkt.flags & HOMA_FLAG_SPRAYED;

	if (flow->udp_dport && sprayed)
		flow->udp_dport = flow->udp_sport;
	flow->spray = (flow->udp_dport ? sprayed : homa_flow_is_ipv6(flow)) &&
		      homa_setting(in->hn, spray);
}

static enum homa_counter dispatch(struct homa_arrival *in, struct sk_buff *skb,
				  bool udp)
{
	if (!decode(in, skb))
		return HOMA_C_short_packets;
	if (udp) {
		/* UDP has checked the checksum, if there is one. */
		if (!udp_hdr(skb)->check || !in->flow.udp_dport)
			return HOMA_C_checksum_errors;
	} else if (in->pkt.marked) {
		if (!checksum_holds(skb))
			return HOMA_C_checksum_errors;
	} else if (homa_setting(in->hn, require_checksum)) {
		return HOMA_C_unchecked_drops;
	}
	homa_add(in->hn, HOMA_C_packets_rcvd + in->pkt.type - HOMA_DATA,
		 skb_shinfo(skb)->gso_segs ?: 1);
	trace_homa_packet_in(&in->flow, &in->pkt);
	if (in->pkt.type == HOMA_FREEZE)
		return HOMA_ACCEPTED;

	in->hsk = find_socket(in, skb);
	if (!is_allowed(in, skb))
		return HOMA_C_filtered_drops;
	if (!in->hsk)
		return HOMA_C_no_socket_drops;
	choose_way_back(in);
	in->now = ktime_get_ns();
	sk_mark_napi_id(&in->hsk->inet.sk, skb);
	return in->pkt.type == HOMA_DATA ? homa_receive(in, skb) :
					   homa_control(in);
}

/* skb->data is at the Homa header. Only accepted DATA outlives this. */
static void homa_input(struct sk_buff *skb, const struct udphdr *uh)
{
	struct homa_arrival in;
	enum homa_counter verdict;

	in.hn = homa_net(dev_net(skb->dev));
	in.pkt.id = 0;
	in.flow = (struct homa_flow) {
		.udp_sport = uh ? ntohs(uh->dest) : 0,
		.udp_dport = uh ? ntohs(uh->source) : 0,
	};
	verdict = dispatch(&in, skb, uh);
	if (likely(verdict == HOMA_ACCEPTED)) {
		if (in.pkt.type != HOMA_DATA)
			napi_consume_skb(skb, 1);
		return;
	}

	homa_add(in.hn, verdict, 1);
	trace_homa_packet_drop(in.pkt.id, verdict);
	if (verdict == HOMA_C_no_socket_drops) {
		if (homa_flow_is_ipv6(&in.flow))
			icmpv6_send(skb, ICMPV6_DEST_UNREACH,
				    ICMPV6_PORT_UNREACH, 0);
		else
			icmp_send(skb, ICMP_DEST_UNREACH, ICMP_PORT_UNREACH, 0);
	}
	kfree_skb(skb);
}

int homa_input_native(struct sk_buff *skb)
{
	homa_input(skb, NULL);
	return 0;
}

int homa_input_udp(struct sock *sk, struct sk_buff *skb)
{
	__skb_pull(skb, sizeof(struct udphdr));
	homa_input(skb, udp_hdr(skb));
	return 0;
}

/* The RPC that a packet is for. Returns NULL if there is none, and an error if
 * the id is in use but the packet is not from that RPC's other end.
 */
struct homa_rpc *homa_input_find(const struct homa_arrival *in)
{
	struct homa_rpc *rpc;

	rpc = homa_rpc_find(in->hsk, in->pkt.id ^ 1, &in->flow.daddr);
	if (rpc && (!ipv6_addr_equal(&rpc->flow.daddr, &in->flow.daddr) ||
		    rpc->flow.dport != in->pkt.sport))
		return ERR_PTR(-EPERM);
	return rpc;
}

/* With that RPC locked. Returns false if it is over, and so as good as unknown. */
bool homa_input_admit(struct homa_rpc *rpc, const struct homa_packet *pkt)
{
	if (unlikely(!homa_rpc_live(rpc)))
		return false;
	if (homa_is_client(rpc) && rpc->incarnation != pkt->incarnation) {
		/* A new server refuses what was addressed to the old one. */
		rpc->may_restart |= !!rpc->incarnation;
		rpc->incarnation = pkt->incarnation;
		WRITE_ONCE(rpc->peer->incarnation, pkt->incarnation);
	}
	return true;
}
