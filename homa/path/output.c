// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The one place where packets go onto the wire. */
#include <net/inet_ecn.h>
#include <net/ip6_fib.h>

#include "../edge/trace.h"
#include "ip.h"
#include "offload.h"
#include "once.h"
#include "output.h"
#include "ticket.h"

/* Up to here, copying a payload is cheaper than sharing its pages. */
#define HOMA_MAX_LINEAR		1500

#define HOMA_MAX_SEGMENTS	64
#define HOMA_PING_GAP_NS	(100 * NSEC_PER_MSEC)

static bool is_same_flow(const struct homa_flow *a, const struct homa_flow *b)
{
	return ipv6_addr_equal(&a->daddr, &b->daddr) &&
	       ipv6_addr_equal(&a->saddr, &b->saddr) && a->scope == b->scope &&
	       a->sport == b->sport && a->dport == b->dport &&
	       a->udp_sport == b->udp_sport && a->udp_dport == b->udp_dport;
}

static bool still_applies(const struct homa_last_route *last,
			  const struct sock *sk, const struct homa_flow *flow,
			  u16 label)
{
	return last->dst && is_same_flow(&last->flow, flow) &&
	       last->label == label && last->mark == READ_ONCE(sk->sk_mark) &&
	       last->device == READ_ONCE(sk->sk_bound_dev_if) &&
	       uid_eq(last->uid, READ_ONCE(sk->sk_uid)) &&
	       dst_check(last->dst, last->cookie);
}

static struct dst_entry *find_route(struct net *net, struct sock *sk,
				    const struct homa_flow *flow, u16 label,
				    struct in6_addr *saddr)
{
	return homa_flow_is_ipv6(flow) ? homa_ipv6_route(net, sk, flow, label, saddr) :
					 homa_ipv4_route(net, sk, flow, label, saddr);
}

static noinline int look_up(struct homa_last_route *last, struct sock *sk,
			    const struct homa_flow *flow, u16 label)
{
	bool ipv6 = homa_flow_is_ipv6(flow);
	struct dst_entry *dst;

	dst_release(last->dst);
	last->dst = NULL;
	last->flow = *flow;
	last->label = label;
	last->mark = READ_ONCE(sk->sk_mark);
	last->device = READ_ONCE(sk->sk_bound_dev_if);
	last->uid = READ_ONCE(sk->sk_uid);
	dst = find_route(sock_net(sk), sk, flow, label, &last->saddr);
	if (IS_ERR(dst))
		return PTR_ERR(dst);
	last->dst = dst;
	last->cookie = ipv6 ? rt6_get_cookie((struct rt6_info *)dst) : 0;
	return 0;
}

/* The route lasts for as long as RCU is held. @saddr, if given, gets the source
 * address.
 */
int homa_route_get(struct homa_route *route, struct homa_sock *hsk,
		   const struct homa_flow *flow, u16 label,
		   struct in6_addr *saddr)
{
	struct sock *sk = &hsk->inet.sk;
	struct homa_last_route *last;
	struct dst_entry *dst;
	int err = 0, mss;

	homa_lock_nested_bh(&hsk->routes->lock);
	last = this_cpu_ptr(hsk->routes);
	if (!still_applies(last, sk, flow, label))
		err = look_up(last, sk, flow, label);
	dst = last->dst;
	if (!err && saddr)
		*saddr = last->saddr;
	homa_unlock_nested_bh(&hsk->routes->lock);
	if (err)
		return err;

	mss = dst_mtu(dst) - homa_flow_overhead(flow);
	if (mss <= 0)
		return -EINVAL;
	*route = (struct homa_route) { dst, min(mss, HOMA_MAX_BURST), label };
	return 0;
}

static struct sk_buff *alloc_packet(const struct homa_flow *flow,
				    const struct homa_route *route,
				    struct homa_packet *pkt, u32 linear)
{
	unsigned int length = homa_wire_length(pkt);
	unsigned int headroom = LL_RESERVED_SPACE(route->dst->dev) +
				route->dst->header_len +
				sizeof(struct ipv6hdr) + sizeof(struct udphdr);
	struct sk_buff *skb;

	/* With BH disabled we may share the per-CPU skbs that GRO recycles. */
	skb = __alloc_skb(headroom + length + linear, GFP_ATOMIC | __GFP_NOWARN,
			  SKB_ALLOC_NAPI, NUMA_NO_NODE);
	if (!skb)
		return NULL;
	skb_reserve(skb, headroom);
	pkt->sport = flow->sport;
	pkt->dport = flow->dport;
	if (!flow->udp_dport)
		pkt->flags |= HOMA_FLAG_CHECKSUM;
	else if (flow->spray)
		pkt->flags |= HOMA_FLAG_SPRAYED;
	homa_wire_encode(__skb_put(skb, length), pkt);
	trace_homa_packet_out(flow, pkt);
	return skb;
}

/* While the module unloads, a queue that keeps the skb must not keep us waiting. */
static void set_owner(struct sk_buff *skb, struct homa_sock *hsk)
{
	skb_set_owner_w(skb, &hsk->inet.sk);
	/* Pairs with the exchange in homa_sock_release_module(). */
	smp_mb__after_atomic();
	if (unlikely(!homa_sock_hold_module(hsk)))
		skb_orphan(skb);
}

static void push_udp(struct sk_buff *skb, const struct homa_flow *flow, u16 label)
{
	struct udphdr *uh = __skb_push(skb, sizeof(*uh));

	uh->source = htons(label ?: flow->udp_sport);
	uh->dest = htons(flow->udp_dport);
	uh->len = htons(skb->len);
}

/* A lone native packet is summed here. Some NICs claim to handle any protocol
 * and do not, and from here we cannot see which one a VLAN or bond will use.
 */
static void add_checksum(struct sk_buff *skb, const struct homa_flow *flow)
{
	unsigned int start = skb_transport_offset(skb), length = skb->len - start;
	struct homa_hdr *h = (struct homa_hdr *)skb_transport_header(skb);
	const void *iph = skb_network_header(skb);

	if (flow->udp_dport)
		homa_defer_checksum(skb, iph, start, IPPROTO_UDP);
	else if (skb_is_gso(skb) || skb_dst(skb)->dev->flags & IFF_LOOPBACK)
		homa_defer_checksum(skb, iph, start, IPPROTO_HOMA);
	else
		h->check = homa_checksum(iph, length, IPPROTO_HOMA,
					 skb_is_nonlinear(skb) ?
					 skb_checksum(skb, start, length, 0) :
					 csum_partial(h, length, 0));
}

/* skb->data is at the Homa header. The socket, if there is one, owns the skb. */
static void xmit(struct homa_net *hn, struct sk_buff *skb, const struct homa_flow *flow,
		 const struct homa_route *route, const struct homa_packet *pkt,
		 u8 level, bool urgent)
{
	struct sock *sk = skb->sk;
	u8 tos;

	level = min(level, homa_top_priority(hn));
	tos = homa_setting(hn, priority_map[level]) << 5;
	if (READ_ONCE(flow->ecn))
		tos |= INET_ECN_ECT_0;
	homa_add(hn, HOMA_C_packets_sent + pkt->type - HOMA_DATA,
		 skb_shinfo(skb)->gso_segs ?: 1);

	/* For fair queueing, a peer's bursts are one flow, and what skips our queue
	 * is another, for each CPU. Neither a higher priority nor a flow for each
	 * RPC will do: fq puts both in a band that waits out 192 KB of bulk data.
	 */
	__skb_set_sw_hash(skb, homa_rpc_hash(urgent ? 2 * smp_processor_id() + 2 :
						      pkt->id & GENMASK_ULL(63, 32)),
			  false);
	if (sk) {
		skb->priority = READ_ONCE(sk->sk_priority);
		skb->mark = READ_ONCE(sk->sk_mark);
	}
	skb_dst_set_noref(skb, route->dst);
	if (flow->udp_dport)
		push_udp(skb, flow, route->label);
	/* Netfilter may cut a batch up before IP has set this for the tunnel code. */
	if (skb->encapsulation)
		skb->dev = route->dst->dev;
	skb_reset_transport_header(skb);

	if (homa_flow_is_ipv6(flow)) {
		homa_ipv6_push(skb, flow, tos, route->label);
		add_checksum(skb, flow);
		ip6_local_out(hn->net, sk, skb);
	} else {
		homa_ipv4_push(skb, flow, tos);
		add_checksum(skb, flow);
		ip_local_out(hn->net, sk, skb);
	}
}

/* The most payload for one skb. IPsec needs packets, not batches. */
static u32 batch_size(const struct homa_rpc *rpc, const struct homa_route *route)
{
	u32 limit = homa_setting(rpc->hsk->hn, max_gso_size), count;

	if (dst_xfrm(route->dst))
		return route->mss;
	count = min_t(u32, HOMA_MAX_BURST / route->mss, HOMA_MAX_SEGMENTS);
	if (limit)
		count = clamp(limit / dst_mtu(route->dst), 1U, count);
	return count * route->mss;
}

static struct sk_buff *build_data(struct homa_rpc *rpc, struct homa_packet *pkt,
				  const struct homa_route *route)
{
	bool batch = pkt->length > route->mss;
	bool linear = !batch && pkt->length <= HOMA_MAX_LINEAR;
	struct sk_buff *skb;

	skb = alloc_packet(&rpc->flow, route, pkt, linear ? pkt->length : 0);
	if (!skb)
		return NULL;
	if (linear)
		homa_message_copy(&rpc->tx.message, pkt->offset, pkt->length, skb);
	else
		homa_message_attach(&rpc->tx.message, pkt->offset, pkt->length,
				    skb);
	if (batch)
		homa_make_batch(skb, 0, route->mss,
				DIV_ROUND_UP(pkt->length, route->mss));
	set_owner(skb, rpc->hsk);
	return skb;
}

/* Returns the ticket if no skb took it. */
static struct homa_ticket *send_data(struct homa_rpc *rpc,
				     struct homa_packet *pkt,
				     const struct homa_route *route,
				     struct homa_ticket *ticket)
{
	u32 left = pkt->length, most = left;
	struct homa_net *hn = rpc->hsk->hn;
	bool urgent = (!ticket || !rpc->tx.link) && left <= route->mss;
	struct sk_buff *skb;

	if (left > route->mss)
		most = batch_size(rpc, route);
	if (pkt->retransmit) {
		homa_add(hn, HOMA_C_resent_packets, DIV_ROUND_UP(left, route->mss));
		homa_add(hn, HOMA_C_resent_bytes, left);
	}
	for (; left; pkt->offset += pkt->length) {
		pkt->length = min(left, most);
		left -= pkt->length;
		skb = build_data(rpc, pkt, route);
		if (!skb) {
			homa_count(hn, send_errors);
			break;
		}
		if (!left && ticket && skb->sk &&
		    homa_ticket_attach(ticket, skb, route->dst, &rpc->flow))
			ticket = NULL;
		xmit(hn, skb, &rpc->flow, route, pkt, pkt->priority, urgent);
	}
	return ticket;
}

/* The caller holds the RPC. @known, if given, is a route for this burst. What
 * cannot be sent counts as lost on the wire, and is recovered the same way.
 */
void homa_send_burst(struct homa_rpc *rpc, struct homa_burst *burst,
		     const struct homa_route *known, struct homa_ticket *ticket)
{
	struct homa_route route;

	if (known) {
		ticket = send_data(rpc, &burst->pkt, known, ticket);
	} else if (!homa_route_get(&route, rpc->hsk, &rpc->flow, burst->label,
				   NULL)) {
		WRITE_ONCE(rpc->tx.mss, route.mss);
		ticket = send_data(rpc, &burst->pkt, &route, ticket);
	} else {
		homa_count(rpc->hsk->hn, send_errors);
	}
	if (ticket)
		homa_ticket_return(ticket);
}

/* The caller sets the id and the fields of the type. @peer may be NULL, and so may
 * @hsk, for an answer from a port that is closed.
 */
static void send_control(struct homa_net *hn, struct homa_sock *hsk,
			 const struct homa_flow *flow, struct homa_peer *peer,
			 u16 label, struct homa_packet *pkt)
{
	struct homa_route route = { .label = label };
	struct sk_buff *skb = NULL;
	struct in6_addr saddr;
	int err;

	if (homa_is_server_id(pkt->id) &&
	    (pkt->type == HOMA_RESEND || pkt->type == HOMA_RPC_UNKNOWN))
		pkt->memory_age_ms = homa_once_memory_age(hn, peer);
	if (likely(hsk)) {
		err = homa_route_get(&route, hsk, flow, label, NULL);
	} else {
		route.dst = find_route(hn->net, NULL, flow, label, &saddr);
		err = PTR_ERR_OR_ZERO(route.dst);
	}
	if (!err)
		skb = alloc_packet(flow, &route, pkt, 0);
	if (skb) {
		if (hsk)
			set_owner(skb, hsk);
		xmit(hn, skb, flow, &route, pkt, HOMA_PRIORITIES - 1, true);
	} else {
		homa_count(hn, send_errors);
	}
	if (!hsk && !err)
		dst_release(route.dst);
}

/* Only the asker can tell that an answer was lost, and all that it can do is
 * ask again. So each answer tries another path. @hsk and @peer may be NULL.
 */
void homa_send_answer(struct homa_net *hn, struct homa_sock *hsk,
		      const struct homa_flow *flow, struct homa_peer *peer,
		      struct homa_packet *pkt)
{
	u16 label = 0;

	if (flow->spray)
		label = peer ? homa_peer_retry_label(peer) :
			       HOMA_FIRST_LABEL + get_random_u32() % HOMA_LABELS;
	send_control(hn, hsk, flow, peer, label, pkt);
}

/* A server's name is constant. A client's may change, but its control packets need
 * only show whether it has one.
 */
static void name_rpc(const struct homa_rpc *rpc, struct homa_packet *pkt)
{
	pkt->id = rpc->key.id;
	pkt->incarnation.high = READ_ONCE(rpc->server.incarnation.high);
	if (!homa_is_client(rpc) && homa_type_names_host(pkt->type)) {
		pkt->incarnation.low = rpc->server.incarnation.low;
		pkt->identity = rpc->server.identity;
	}
}

void homa_send_answer_about(struct homa_rpc *rpc, struct homa_packet *pkt)
{
	name_rpc(rpc, pkt);
	homa_send_answer(rpc->hsk->hn, rpc->hsk, &rpc->flow, rpc->peer, pkt);
}

/* A control packet for an RPC, which may have ended. */
void homa_send_about(struct homa_rpc *rpc, struct homa_packet *pkt)
{
	name_rpc(rpc, pkt);
	send_control(rpc->hsk->hn, rpc->hsk, &rpc->flow, rpc->peer,
		     homa_steady_label(rpc), pkt);
}

/* Measure the round trip to the RPC's peer, unless that was done lately. */
void homa_ping(struct homa_rpc *rpc, u64 now)
{
	struct homa_peer *peer = rpc->peer;
	struct homa_packet pkt;

	if (now < READ_ONCE(peer->ping_sent) + HOMA_PING_GAP_NS)
		return;
	now = ktime_get_ns();
	WRITE_ONCE(peer->ping_sent, now);
	pkt = (struct homa_packet) {
		.type = HOMA_NEED_ACK,
		.id = (u64)HOMA_PING_STREAM << 32 | lower_32_bits(now) | 1,
	};
	send_control(rpc->hsk->hn, rpc->hsk, &rpc->flow, peer, homa_steady_label(rpc),
		     &pkt);
}
