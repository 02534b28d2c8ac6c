// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Where IP and UDP hand us packets and ICMP errors. */
#include <linux/icmp.h>
#include <linux/icmpv6.h>
#include <net/busy_poll.h>
#include <net/protocol.h>

#include "../net/gro.h"
#include "../net/udp.h"
#include "events.h"
#include "port.h"
#include "recovery.h"
#include "table.h"
#include "way.h"

static enum homa_counter dispatch(struct homa_arrival *in)
{
	struct homa_inbound *wire = &in->wire;
	enum homa_counter verdict = homa_arrival_route(in);

	if (verdict != HOMA_ACCEPTED)
		return verdict;
	homa_flow_choose_way_back(wire->hn, &wire->flow, wire->pkt.flags);
	in->now = ktime_get_ns();
	if (in->hsk)
		sk_mark_napi_id(&in->hsk->inet.sk, wire->skb);
	if (wire->pkt.type == HOMA_DATA || wire->pkt.type == HOMA_START_MSG)
		return homa_receive(in);
	return homa_control(in);
}

/* A sender that greets has already been told that the port is closed. Any other would fail
 * all its RPCs to the port, so it is not told while a closed or draining socket may have some.
 */
static noinline bool needs_icmp(const struct homa_arrival *in)
{
	struct homa_peer *peer = homa_arrival_find_peer(in);

	return !homa_sender_greets(&in->wire.pkt) && !(peer && atomic_read(&peer->lingering)) &&
	       !homa_port_is_draining(&in->wire);
}

static homa_fast_path int homa_input(struct sk_buff *skb, const struct udphdr *uh)
{
	enum homa_counter verdict;
	struct homa_arrival in __uninitialized;

	verdict = homa_inbound_read(&in.wire, skb, uh);
	if (likely(verdict == HOMA_ACCEPTED && in.wire.pkt.type != HOMA_FREEZE))
		verdict = dispatch(&in);
	if (unlikely(verdict != HOMA_ACCEPTED))
		homa_inbound_drop(&in.wire, verdict,
				  verdict == HOMA_C_no_socket_drops && needs_icmp(&in));
	else if (in.wire.pkt.type != HOMA_DATA)	/* DATA now belongs to its sink */
		napi_consume_skb(skb, 1);
	return 0;
}

static int homa_input_native(struct sk_buff *skb)
{
	return homa_input(skb, NULL);
}

static int homa_input_udp(struct sock *sk, struct sk_buff *skb)
{
	__skb_pull(skb, sizeof(struct udphdr));
	return homa_input(skb, udp_hdr(skb));
}

/* The peer keeps the error for the socket's other RPCs. @rpc may be NULL. */
static void report_error(struct homa_net *hn, struct homa_rpc *rpc, const struct homa_icmp *icmp)
{
	struct homa_peer *peer = homa_peer_find(hn, &icmp->flow.daddr);
	struct homa_trouble *trouble = peer ? homa_peer_trouble(peer) : NULL;

	if (trouble) {
		spin_lock_bh(&peer->lock);
		trouble->icmp = (struct homa_icmp_report) { ktime_get_ns(), icmp->error,
							    icmp->flow.sport, icmp->flow.dport };
		spin_unlock_bh(&peer->lock);
	}
	if (rpc) {
		spin_lock_bh(&rpc->lock);
		homa_rpc_icmp_error(rpc, icmp->error);
		spin_unlock_bh(&rpc->lock);
	}
}

/* Returns the socket that sent the quoted packet, if one did. An error that quotes no live
 * RPC is stale or forged. But IPv4 routers need not quote as far as the id, and then we have
 * to believe them.
 */
static struct sock *icmp_input(struct sk_buff *skb, struct homa_icmp *icmp)
{
	struct homa_net *hn = homa_net(dev_net(skb->dev));
	struct homa_flow *flow = &icmp->flow;
	struct homa_sock *hsk = NULL;
	struct homa_rpc *rpc = NULL;
	struct homa_hdr h;
	u32 first = 0;

	if (skb_copy_bits(skb, icmp->offset, &h, offsetofend(struct homa_hdr, dport)))
		return NULL;
	flow->sport = ntohs(h.sport);
	flow->dport = ntohs(h.dport);
	if (!skb_copy_bits(skb, icmp->offset, &h, sizeof(h)))
		rpc = homa_rpc_find(hn, be64_to_cpu(h.id), &flow->daddr);
	else if (!homa_flow_is_ipv6(flow))
		hsk = homa_port_next(xa_load(&hn->ports, flow->sport), &first);
	if (rpc && ipv6_addr_equal(&rpc->flow.daddr, &flow->daddr) &&
	    rpc->flow.sport == flow->sport && rpc->flow.dport == flow->dport)
		hsk = rpc->hsk;
	if (!hsk)
		return NULL;
	homa_count(hn, icmp_errors);
	if (icmp->error)
		report_error(hn, rpc, icmp);
	return &hsk->inet.sk;
}

static int homa_ipv4_error(struct sk_buff *skb, u32 info)
{
	const struct iphdr *quoted = (const struct iphdr *)skb->data;
	u8 type = icmp_hdr(skb)->type, code = icmp_hdr(skb)->code;
	struct homa_icmp icmp = { .offset = quoted->ihl * 4 };
	struct sock *sk;

	homa_icmp4_read(skb, type, code, &icmp);
	sk = icmp_input(skb, &icmp);
	if (sk && type == ICMP_DEST_UNREACH && code == ICMP_FRAG_NEEDED)
		homa_ipv4_update_pmtu(skb, sk, info);
	return sk ? 0 : -ENOENT;
}

/* This is the one error hook for UDP that every kernel has. It is not told the error, but
 * the ICMP header is just before the quoted packet. UDP itself updates the path's MTU.
 */
static int homa_udp_error(struct sock *sk, struct sk_buff *skb)
{
	struct homa_icmp icmp = { .offset = skb_transport_offset(skb) + sizeof(struct udphdr) };
	const struct icmphdr *cause = (const struct icmphdr *)skb->data - 1;

	if (homa_header_is_ipv6(skb->data))
		homa_icmp6_read(skb, cause->type, cause->code, &icmp);
	else
		homa_icmp4_read(skb, cause->type, cause->code, &icmp);
	return skb->len <= icmp.offset || icmp_input(skb, &icmp) ? 0 : -ENOENT;
}

int homa_input_set_udp_port(struct homa_net *hn, u16 port)
{
	struct udp_tunnel_sock_cfg hooks = {
		.encap_type = 1,
		.encap_rcv = homa_input_udp,
		.encap_err_lookup = homa_udp_error,
		.gro_receive = homa_udp_gro_receive,
		.gro_complete = homa_udp_gro_complete,
	};

	return homa_udp_listen(hn, port, &hooks);
}

static const struct net_protocol homa_ipv4_protocol = {
	.handler = homa_input_native,
	.err_handler = homa_ipv4_error,
	.no_policy = 1,		/* we check IPsec policy once we know the socket */
};

#if IS_ENABLED(CONFIG_IPV6)
static int homa_ipv6_error(struct sk_buff *skb, struct inet6_skb_parm *opt, u8 type, u8 code,
			   int offset, __be32 info)
{
	struct homa_icmp icmp = { .offset = offset };
	struct sock *sk;

	homa_icmp6_read(skb, type, code, &icmp);
	sk = icmp_input(skb, &icmp);
	if (!sk || sk->sk_family != AF_INET6)
		return -ENOENT;
	if (type == ICMPV6_PKT_TOOBIG)
		homa_ipv6_update_pmtu(skb, sk, info);
	return 0;
}

static const struct inet6_protocol homa_ipv6_protocol = {
	.handler = homa_input_native,
	.err_handler = homa_ipv6_error,
	.flags = INET6_PROTO_NOPOLICY | INET6_PROTO_FINAL,
};
#endif

int homa_input_start(void)
{
	if (inet_add_protocol(&homa_ipv4_protocol, IPPROTO_HOMA))
		return -EBUSY;
#if IS_ENABLED(CONFIG_IPV6)
	if (inet6_add_protocol(&homa_ipv6_protocol, IPPROTO_HOMA)) {
		inet_del_protocol(&homa_ipv4_protocol, IPPROTO_HOMA);
		return -EBUSY;
	}
#endif
	return 0;
}

void homa_input_stop(void)
{
#if IS_ENABLED(CONFIG_IPV6)
	inet6_del_protocol(&homa_ipv6_protocol, IPPROTO_HOMA);
#endif
	inet_del_protocol(&homa_ipv4_protocol, IPPROTO_HOMA);
}
