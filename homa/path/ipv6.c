// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/icmpv6.h>
#include <net/dsfield.h>
#include <net/ip6_route.h>
#include <net/protocol.h>

#include "input.h"
#include "ip.h"

/* Inside UDP the label is the source port, and one varying field is enough. */
static __be32 flow_label(const struct homa_flow *flow, u16 label)
{
	return htonl(flow->udp_dport ? 0 : label);
}

/* @sk may be NULL. @saddr gets the source address that the route chose. */
struct dst_entry *homa_ipv6_route(struct net *net, struct sock *sk,
				  const struct homa_flow *flow, u16 label,
				  struct in6_addr *saddr)
{
	u16 sport = flow->udp_dport ? label ?: flow->udp_sport : flow->sport;
	struct flowi6 fl6 = {
		.flowi6_oif = flow->scope,
		.flowi6_proto = homa_flow_protocol(flow),
		.flowi6_uid = sock_net_uid(net, sk),
		.saddr = flow->saddr,
		.daddr = flow->daddr,
		.flowlabel = flow_label(flow, label),
	};
	struct dst_entry *dst;

	if (ipv6_addr_is_multicast(&flow->daddr))
		return ERR_PTR(-ENETUNREACH);
	fl6.fl6_sport = htons(sport);
	fl6.fl6_dport = htons(flow->udp_dport ?: flow->dport);
	if (sk) {
		fl6.flowi6_oif = READ_ONCE(sk->sk_bound_dev_if) ?: flow->scope;
		fl6.flowi6_mark = READ_ONCE(sk->sk_mark);
		security_sk_classify_flow(sk, flowi6_to_flowi_common(&fl6));
	}
	dst = ip6_dst_lookup_flow(net, sk, &fl6, NULL);
	*saddr = fl6.saddr;
	return dst;
}

void homa_ipv6_push(struct sk_buff *skb, const struct homa_flow *flow, u8 tos,
		    u16 label)
{
	struct ipv6hdr *ip6h = __skb_push(skb, sizeof(*ip6h));

	skb_reset_network_header(skb);
	ip6_flow_hdr(ip6h, tos, flow_label(flow, label));
	ip6h->nexthdr = homa_flow_protocol(flow);
	ip6h->hop_limit = ip6_dst_hoplimit(skb_dst(skb));
	ip6h->saddr = flow->saddr;
	ip6h->daddr = flow->daddr;
}

/* Fill in the addresses for an answer. False unless the packet is unicast; a
 * mapped address would also let it pose as an IPv4 peer.
 */
bool homa_ipv6_parse(const struct sk_buff *skb, struct homa_flow *flow, u8 *tos)
{
	const struct ipv6hdr *ip6h = ipv6_hdr(skb);

	flow->saddr = ip6h->daddr;
	flow->daddr = ip6h->saddr;
	flow->scope = ipv6_iface_scope_id(&ip6h->saddr, inet6_iif(skb));
	*tos = ipv6_get_dsfield(ip6h);
	return !ipv6_addr_is_multicast(&ip6h->daddr) &&
	       !ipv6_addr_any(&ip6h->saddr) &&
	       !ipv6_addr_v4mapped(&ip6h->saddr) &&
	       !ipv6_addr_v4mapped(&ip6h->daddr);
}

/* skb->data is at the quoted IP header. */
void homa_ipv6_read_icmp(const struct sk_buff *skb, u8 type, u8 code,
			 struct homa_icmp *icmp)
{
	const struct ipv6hdr *quoted = (const struct ipv6hdr *)skb->data;

	icmp->flow.saddr = quoted->saddr;
	icmp->flow.daddr = quoted->daddr;
	if (ipv6_addr_v4mapped(&quoted->daddr))
		icmp->error = 0;
	else if (type == ICMPV6_DEST_UNREACH)
		icmp->error = code == ICMPV6_PORT_UNREACH ? -ENOTCONN :
							    -EHOSTUNREACH;
	else if (type == ICMPV6_PARAMPROB && code == ICMPV6_UNK_NEXTHDR)
		icmp->error = -EPROTONOSUPPORT;
}

static int homa_ipv6_error(struct sk_buff *skb, struct inet6_skb_parm *opt,
			   u8 type, u8 code, int offset, __be32 info)
{
	struct homa_icmp icmp = { .offset = offset };
	struct sock *sk;

	homa_ipv6_read_icmp(skb, type, code, &icmp);
	sk = homa_icmp_input(skb, &icmp);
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

int homa_ipv6_start(void)
{
	return inet6_add_protocol(&homa_ipv6_protocol, IPPROTO_HOMA) ? -EBUSY : 0;
}

void homa_ipv6_stop(void)
{
	inet6_del_protocol(&homa_ipv6_protocol, IPPROTO_HOMA);
}
