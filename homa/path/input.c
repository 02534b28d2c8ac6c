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
	if (!pskb_may_pull(skb, h->type == HOMA_DATA ?
				sizeof(struct homa_data_hdr) :
				min_t(u32, skb->len, HOMA_MAX_HEADER)) ||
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

/* The device by which the packet came, and the VRF above it if there is one */
static int input_device(const struct homa_arrival *in)
{
	return homa_flow_is_ipv6(&in->flow) ? inet6_iif(in->skb) : inet_iif(in->skb);
}

static int input_slave(const struct homa_arrival *in)
{
	return homa_flow_is_ipv6(&in->flow) ? inet6_sdif(in->skb) : inet_sdif(in->skb);
}

/* @addr is the local address that the socket had for this packet's RPC. */
static bool is_bound_for(const struct homa_sock *hsk, const struct in6_addr *addr,
			 const struct homa_arrival *in)
{
	int device = READ_ONCE(hsk->inet.sk.sk_bound_dev_if);

	if (!ipv6_addr_any(&hsk->addr) && !ipv6_addr_equal(addr, &in->flow.saddr))
		return false;
	return !device || device == input_device(in) || device == input_slave(in);
}

static struct homa_sock *find_socket(const struct homa_arrival *in)
{
	struct homa_sock *hsk = homa_sock_find(in->hn, in->pkt.dport);

	if (!hsk || (homa_flow_is_ipv6(&in->flow) && hsk->inet.sk.sk_family != AF_INET6))
		return NULL;
	return is_bound_for(hsk, &hsk->addr, in) ? hsk : NULL;
}

/* IPsec policy, then LSM, cgroup and socket filters, which must not trim. */
static bool is_allowed(const struct homa_arrival *in, struct homa_sock *hsk)
{
	struct sock *sk = hsk ? &hsk->inet.sk : NULL;
	struct sk_buff *skb = in->skb;
	unsigned int length = skb->len;

	if (!(homa_flow_is_ipv6(&in->flow) ?
	      xfrm6_policy_check(sk, XFRM_POLICY_IN, skb) :
	      xfrm4_policy_check(sk, XFRM_POLICY_IN, skb)))
		return false;
	return !sk || (!sk_filter(sk, skb) && skb->len == length);
}

/* Whether an ack in this packet may end @rpc, which may be another socket's. We
 * dare not run that socket's own filter, which could trim the packet, so such a
 * socket gets its ack by asking for it.
 */
bool homa_input_reaches(const struct homa_arrival *in, struct homa_rpc *rpc)
{
	struct homa_sock *hsk = rpc->hsk;

	if (hsk == in->hsk)
		return true;
	return !rcu_access_pointer(hsk->inet.sk.sk_filter) &&
	       is_bound_for(hsk, &rpc->flow.saddr, in) && is_allowed(in, hsk);
}

/* The RPC that a packet is for. Returns NULL if there is none, and an error if
 * the id is in use but the packet is not from that RPC's other end.
 */
struct homa_rpc *homa_input_find(const struct homa_arrival *in)
{
	struct homa_rpc *rpc;

	rpc = homa_rpc_find(in->hn, in->pkt.id ^ 1, &in->flow.daddr);
	if (rpc && (!ipv6_addr_equal(&rpc->flow.daddr, &in->flow.daddr) ||
		    rpc->flow.dport != in->pkt.sport ||
		    rpc->flow.sport != in->pkt.dport ||
		    !is_bound_for(rpc->hsk, &rpc->flow.saddr, in)))
		return ERR_PTR(-EPERM);
	return rpc;
}

/* The RPC comes first, since its socket may have closed or changed its port. */
static bool find_destination(struct homa_arrival *in)
{
	in->rpc = homa_input_find(in);
	if (IS_ERR(in->rpc)) {
		/* These two are about more than the RPC that they name. */
		if (in->pkt.type != HOMA_ACK && in->pkt.type != HOMA_CUTOFFS)
			return false;
		in->rpc = NULL;
	}
	in->hsk = in->rpc ? in->rpc->hsk : find_socket(in);
	if (!in->hsk && input_slave(in))
		in->flow.scope = input_device(in);
	return true;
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

	if (!find_destination(in))
		return HOMA_C_unknown_rpcs;
	if (!is_allowed(in, in->hsk))
		return HOMA_C_filtered_drops;
	choose_way_back(in);
	in->now = ktime_get_ns();
	if (in->hsk)
		sk_mark_napi_id(&in->hsk->inet.sk, skb);
	if (in->pkt.type == HOMA_DATA || in->pkt.type == HOMA_START_MSG)
		return homa_receive(in);
	return homa_control(in);
}

/* From version 2 a peer has had a better answer. Any other would fail all its RPCs
 * to the port, so it is not told while responses are still on their way to it.
 */
static void report_closed_port(const struct homa_arrival *in)
{
	struct homa_peer *peer = homa_peer_find(in->hn, &in->flow.daddr);

	if (homa_sender_greets(&in->pkt) || (peer && atomic_read(&peer->lingering)))
		return;
	if (homa_flow_is_ipv6(&in->flow))
		icmpv6_send(in->skb, ICMPV6_DEST_UNREACH, ICMPV6_PORT_UNREACH, 0);
	else
		icmp_send(in->skb, ICMP_DEST_UNREACH, ICMP_PORT_UNREACH, 0);
}

/* skb->data is at the Homa header. Only accepted DATA outlives this. */
static void homa_input(struct sk_buff *skb, const struct udphdr *uh)
{
	struct homa_arrival in;
	enum homa_counter verdict;

	in.hn = homa_net(dev_net(skb->dev));
	in.skb = skb;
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
	if (verdict == HOMA_C_no_socket_drops)
		report_closed_port(&in);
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
