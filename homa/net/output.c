// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/module.h>
#include <net/inet_ecn.h>
#include <net/ip6_route.h>
#include <net/route.h>

#include "../policy/budget.h"
#include "gso.h"
#include "output.h"
#include "trace.h"
#include "uso.h"

/* Up to this length, copying a payload is cheaper than sharing its pages. */
#define HOMA_MAX_LINEAR		1500

#define HOMA_MAX_SEGMENTS	64

/* Returns false if the module is already being unloaded. */
bool homa_outlet_hold_module(struct homa_outlet *outlet)
{
	if (atomic_read(&outlet->holds_module))
		return true;
	if (!try_module_get(THIS_MODULE))
		return false;
	if (atomic_xchg(&outlet->holds_module, 1))
		module_put(THIS_MODULE);
	return true;
}

void homa_outlet_release_module(struct homa_outlet *outlet)
{
	if (atomic_xchg(&outlet->holds_module, 0))
		module_put(THIS_MODULE);
}

static struct sk_buff *alloc_packet(const struct homa_flow *flow, const struct homa_route *route,
				    struct homa_packet *pkt, u32 linear)
{
	unsigned int length = homa_wire_length(pkt);
	unsigned int headroom = LL_RESERVED_SPACE(route->dst->dev) + route->dst->header_len +
				sizeof(struct ipv6hdr) + sizeof(struct udphdr);
	struct sk_buff *skb;

	/* With BH disabled we may share the per-CPU skbs that GRO recycles. */
	lockdep_assert_in_softirq();
	RCU_LOCKDEP_WARN(!rcu_read_lock_held(), "the route needs RCU");
	if (!linear && headroom + length <= HOMA_MAX_LEAN_HEAD)
		skb = homa_alloc_head(headroom + length);
	else
		skb = __alloc_skb(headroom + length + linear, GFP_ATOMIC | __GFP_NOWARN,
				  SKB_ALLOC_NAPI, NUMA_NO_NODE);
	if (!skb)
		return NULL;
	skb_reserve(skb, headroom);
	pkt->sport = flow->sport;
	pkt->dport = flow->dport;
	pkt->flags |= READ_ONCE(flow->way);
	/* The flow may have changed its way since the label was chosen. */
	if (route->label && flow->udp_dport)
		pkt->flags |= HOMA_FLAG_SPRAYED;
	homa_wire_encode(__skb_put(skb, length), pkt);
	return skb;
}

/* Once the module is unloading, a queue that keeps the skb must not keep us waiting. */
void homa_outlet_own(struct homa_outlet *outlet, struct sk_buff *skb)
{
	skb_set_owner_w(skb, outlet->sk);
	/* Pairs with the exchange in homa_outlet_release_module(). */
	smp_mb__after_atomic();
	if (unlikely(!homa_outlet_hold_module(outlet)))
		skb_orphan(skb);
}

static void push_udp(struct sk_buff *skb, const struct homa_flow *flow, u16 label)
{
	struct udphdr *uh = __skb_push(skb, sizeof(*uh));

	uh->source = htons(homa_flow_udp_source(flow, label));
	uh->dest = htons(READ_ONCE(flow->udp_dport));
	uh->len = htons(skb->len);
}

static void push_ipv4(struct sk_buff *skb, const struct homa_flow *flow, u8 tos)
{
	struct iphdr *iph = __skb_push(skb, sizeof(*iph));

	*iph = (struct iphdr) {
		.version = 4,
		.ihl = sizeof(*iph) / 4,
		.tos = tos,
		.ttl = ip4_dst_hoplimit(skb_dst(skb)),
		.protocol = homa_flow_protocol(flow),
	};
	iph->saddr = flow->saddr.s6_addr32[3];
	iph->daddr = flow->daddr.s6_addr32[3];
	if (!skb->sk || ip_dont_fragment(skb->sk, skb_dst(skb)))
		iph->frag_off = htons(IP_DF);
	else
		__ip_select_ident(sock_net(skb->sk), iph, skb_shinfo(skb)->gso_segs ?: 1);
}

static void push_ipv6(struct sk_buff *skb, const struct homa_flow *flow, u8 tos, u16 label)
{
	struct ipv6hdr *ip6h = __skb_push(skb, sizeof(*ip6h));

	ip6_flow_hdr(ip6h, tos, homa_flow_label(flow, label));
	ip6h->nexthdr = homa_flow_protocol(flow);
	ip6h->hop_limit = ip6_dst_hoplimit(skb_dst(skb));
	ip6h->saddr = flow->saddr;
	ip6h->daddr = flow->daddr;
}

/* A lone native packet is summed here. Some NICs claim to handle any protocol
 * and do not, and from here we cannot see which one a VLAN or bond will use.
 */
static void add_checksum(struct sk_buff *skb, const struct homa_flow *flow)
{
	unsigned int start = skb_transport_offset(skb), length = skb->len - start;
	struct homa_hdr *h = (struct homa_hdr *)skb_transport_header(skb);

	if (flow->udp_dport || skb_is_gso(skb) || skb_dst(skb)->dev->flags & IFF_LOOPBACK)
		homa_defer_checksum(skb, skb->data, start, homa_flow_protocol(flow));
	else
		h->check = homa_native_checksum(h, skb->data, length, homa_sum_from(skb, start));
}

/* Returns the switch priority for a @level. A tenant cannot choose its own map. */
static u8 switch_priority(const struct homa_outlet *outlet, const struct homa_packet *pkt, u8 level)
{
	const struct homa_rule *rule = homa_outlet_rule(outlet);
	const struct homa_net *hn = rule ? homa_net(&init_net) : outlet->hn;
	u8 top = homa_top_priority(hn);

	level = min(level, top);
	if (rule && pkt->type == HOMA_DATA)
		level = homa_terms_priority(&rule->terms, level, top + 1);
	return homa_setting(hn, priority_map[level]);
}

/* To a fair qdisc, each CPU's urgent packets of one tenant are a flow. A higher skb priority or a
 * flow for each RPC would be worse, because fq puts both in a band that waits for 192 KB of bulk
 * data.
 */
static u32 urgent_flow(const struct homa_outlet *outlet)
{
	const struct homa_rule *rule = homa_outlet_rule(outlet);

	return 2 * smp_processor_id() + 2 + (rule ? (rule->tenant->index + 1) << 16 : 0);
}

/* A peer's bursts are another. Those of tenants that take turns are all one, or the qdisc would
 * share the link equally among them, whatever their weights.
 */
static u64 bulk_flow(const struct homa_packet *pkt, const struct homa_ticket *ticket)
{
	return ticket && ticket->in_turn ? U64_MAX : pkt->id & GENMASK_ULL(63, 32);
}

/* skb->data is at the Homa header. */
static void xmit(struct homa_outlet *outlet, struct sk_buff *skb, const struct homa_flow *flow,
		 const struct homa_route *route, const struct homa_packet *pkt, u8 level,
		 u64 qdisc_flow)
{
	u8 tos = switch_priority(outlet, pkt, level) << 5;
	bool ipv6 = homa_flow_is_ipv6(flow);
	struct homa_net *hn = outlet->hn;
	struct sock *sk = skb->sk;

	trace_homa_packet_out(flow, pkt);
	if (READ_ONCE(flow->ecn))
		tos |= INET_ECN_ECT_0;
	homa_add(hn, HOMA_C_packets_sent + pkt->type - HOMA_DATA, skb_shinfo(skb)->gso_segs ?: 1);

	__skb_set_sw_hash(skb, homa_id_hash(qdisc_flow), false);
	if (sk) {
		skb->priority = READ_ONCE(sk->sk_priority);
		skb->mark = READ_ONCE(sk->sk_mark);
	}
	skb_dst_set_noref(skb, route->dst);
	if (flow->udp_dport)
		push_udp(skb, flow, route->label);
	/* Netfilter may segment a batch before IP has set this for the tunnel code. */
	if (skb->encapsulation)
		skb->dev = route->dst->dev;
	skb_reset_transport_header(skb);
	if (ipv6)
		push_ipv6(skb, flow, tos, route->label);
	else
		push_ipv4(skb, flow, tos);
	skb_reset_network_header(skb);
	add_checksum(skb, flow);
	if (ipv6)
		ip6_local_out(hn->net, sk, skb);
	else
		ip_local_out(hn->net, sk, skb);
}

/* Returns the most payload for one skb. IPsec needs packets, not batches. */
static u32 batch_size(const struct homa_net *hn, const struct homa_route *route, bool uso)
{
	u32 limit = homa_setting(hn, max_gso_size), count;

	if (dst_xfrm(route->dst))
		return route->mss;
	count = min_t(u32, HOMA_MAX_BURST / route->mss, uso ? HOMA_USO_PACKETS : HOMA_MAX_SEGMENTS);
	if (limit)
		count = clamp(limit / dst_mtu(route->dst), 1U, count);
	return count * route->mss;
}

/* Pages that are scattered may use up an skb's fragments before its last packet. */
static u32 what_fits(const struct homa_cursor *cursor, u32 length, u32 mss)
{
	u32 span = cursor->chunk ? homa_cursor_span(cursor, length, MAX_SKB_FRAGS) : length;

	return span < length && span > mss ? rounddown(span, mss) : span;
}

/* This may shorten @pkt. */
static struct sk_buff *build_data(const struct homa_flow *flow, const struct homa_route *route,
				  struct homa_packet *pkt, struct homa_cursor *cursor, bool uso)
{
	bool batch = pkt->length > route->mss;
	bool linear = !batch && pkt->length <= HOMA_MAX_LINEAR;
	struct sk_buff *skb = alloc_packet(flow, route, pkt, linear ? pkt->length : 0);

	if (!skb)
		return NULL;
	if (linear) {
		homa_cursor_copy(cursor, __skb_put(skb, pkt->length), pkt->length);
	} else if (batch && uso) {
		pkt->length = homa_uso_fill(skb, cursor, pkt->length, route->mss);
	} else {
		homa_cursor_attach(cursor, skb, pkt->length);
		if (batch)
			homa_make_batch(skb, 0, route->mss, DIV_ROUND_UP(pkt->length, route->mss));
	}
	return skb;
}

/* Any CPU may send a message's next burst. XPS would give each its own ring, and so
 * reorder them.
 */
static void choose_ring(struct sk_buff *skb, int cpu)
{
#ifdef CONFIG_XPS
	skb->sender_cpu = cpu + 1;
#endif
}

/* Send the burst that @pkt describes. @cpu is the one whose transmit ring its message
 * uses, or negative if the message skips the send queue.
 * What cannot be sent counts as lost on the wire, and is recovered in the same way.
 */
void homa_output_data(struct homa_outlet *outlet, const struct homa_flow *flow,
		      const struct homa_route *route, struct homa_packet *pkt,
		      struct homa_cursor *cursor, struct homa_ticket *ticket, int cpu)
{
	struct homa_net *hn = outlet->hn;
	u32 left = pkt->length;
	u64 qdisc_flow = cpu < 0 && left <= route->mss ? urgent_flow(outlet) :
							 bulk_flow(pkt, ticket);
	u32 most = left, tail = 0;
	struct sk_buff *skb;
	bool uso = false;

	if (left > route->mss) {
		uso = flow->udp_dport && homa_uso_suits(route->dst, flow);
		most = batch_size(hn, route, uso);
		/* The last packet then goes alone, to carry the ticket. */
		if (uso && ticket && !homa_uso_keeps_ticket(route->dst->dev))
			tail = (left - 1) % route->mss + 1;
	}
	if (!(route->dst->dev->flags & IFF_LOOPBACK))
		homa_use(homa_outlet_rule(outlet), HOMA_U_SENT_BYTES, left);
	if (ticket)
		ticket->outlet = outlet;
	if (pkt->retransmit) {
		homa_add(hn, HOMA_C_resent_packets, DIV_ROUND_UP(left, route->mss));
		homa_add(hn, HOMA_C_resent_bytes, left);
	}
	for (; left; pkt->offset += pkt->length) {
		pkt->length = what_fits(cursor, min(left > tail ? left - tail : left, most),
					route->mss);
		skb = build_data(flow, route, pkt, cursor, uso);
		if (!skb) {
			homa_count(hn, send_errors);
			break;
		}
		left -= pkt->length;
		homa_outlet_own(outlet, skb);
		choose_ring(skb, cpu);
		if (!left && ticket && skb->sk && homa_ticket_attach(ticket, skb, route->dst, flow))
			ticket = NULL;
		xmit(outlet, skb, flow, route, pkt, pkt->priority, qdisc_flow);
	}
	if (ticket)
		homa_ticket_return(ticket);
}

/* Send a control packet with the priority @level. */
void homa_output_at(struct homa_outlet *outlet, const struct homa_flow *flow, u16 label,
		    struct homa_packet *pkt, u8 level)
{
	struct homa_route route = { .label = label };
	struct sock *sk = outlet->sk;
	struct sk_buff *skb = NULL;
	struct in6_addr saddr;
	int err;

	if (likely(sk)) {
		err = homa_outlet_route(outlet, flow, label, &route, NULL);
	} else {
		route.dst = homa_route_find(outlet->hn->net, NULL, flow, label, &saddr);
		err = PTR_ERR_OR_ZERO(route.dst);
	}
	if (!err)
		skb = alloc_packet(flow, &route, pkt, pkt->padding);
	if (skb && pkt->padding)
		__skb_put_zero(skb, pkt->padding);
	if (skb && sk)
		homa_outlet_own(outlet, skb);
	if (skb)
		xmit(outlet, skb, flow, &route, pkt, level, urgent_flow(outlet));
	else
		homa_count(outlet->hn, send_errors);
	if (!sk && !err)
		dst_release(route.dst);
}
