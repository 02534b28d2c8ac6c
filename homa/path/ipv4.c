// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/icmp.h>
#include <net/protocol.h>
#include <net/route.h>

#include "input.h"
#include "ip.h"

/* @sk may be NULL. @saddr gets the source address that the route chose. */
struct dst_entry *homa_ipv4_route(struct net *net, struct sock *sk,
				  const struct homa_flow *flow, u16 label,
				  struct in6_addr *saddr)
{
	u16 sport = flow->udp_dport ? label ?: flow->udp_sport : flow->sport;
	struct rtable *rt;
	struct flowi4 fl4;

	rt = ip_route_output_ports(net, &fl4, sk,
				   flow->daddr.s6_addr32[3],
				   flow->saddr.s6_addr32[3],
				   htons(flow->udp_dport ?: flow->dport),
				   htons(sport), homa_flow_protocol(flow), 0,
				   sk ? READ_ONCE(sk->sk_bound_dev_if) : flow->scope);
	if (IS_ERR(rt))
		return ERR_CAST(rt);
	if (rt->rt_flags & (RTCF_BROADCAST | RTCF_MULTICAST)) {
		ip_rt_put(rt);
		return ERR_PTR(-ENETUNREACH);
	}
	ipv6_addr_set_v4mapped(fl4.saddr, saddr);
	return &rt->dst;
}

void homa_ipv4_push(struct sk_buff *skb, const struct homa_flow *flow, u8 tos)
{
	struct iphdr *iph = __skb_push(skb, sizeof(*iph));

	skb_reset_network_header(skb);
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
		__ip_select_ident(sock_net(skb->sk), iph,
				  skb_shinfo(skb)->gso_segs ?: 1);
}

/* Fill in the addresses for an answer. False unless the packet is unicast. */
bool homa_ipv4_parse(const struct sk_buff *skb, struct homa_flow *flow, u8 *tos)
{
	const struct iphdr *iph = ip_hdr(skb);

	ipv6_addr_set_v4mapped(iph->daddr, &flow->saddr);
	ipv6_addr_set_v4mapped(iph->saddr, &flow->daddr);
	*tos = iph->tos;
	return !(skb_rtable(skb)->rt_flags & (RTCF_BROADCAST | RTCF_MULTICAST));
}

/* skb->data is at the quoted IP header. */
void homa_ipv4_read_icmp(const struct sk_buff *skb, u8 type, u8 code,
			 struct homa_icmp *icmp)
{
	const struct iphdr *quoted = (const struct iphdr *)skb->data;

	ipv6_addr_set_v4mapped(quoted->saddr, &icmp->flow.saddr);
	ipv6_addr_set_v4mapped(quoted->daddr, &icmp->flow.daddr);
	if (type != ICMP_DEST_UNREACH || code == ICMP_FRAG_NEEDED)
		icmp->error = 0;
	else if (code == ICMP_PORT_UNREACH)
		icmp->error = -ENOTCONN;
	else if (code == ICMP_PROT_UNREACH)
		icmp->error = -EPROTONOSUPPORT;
	else
		icmp->error = -EHOSTUNREACH;
}

static int homa_ipv4_error(struct sk_buff *skb, u32 info)
{
	const struct iphdr *quoted = (const struct iphdr *)skb->data;
	u8 type = icmp_hdr(skb)->type, code = icmp_hdr(skb)->code;
	struct homa_icmp icmp = { .offset = quoted->ihl * 4 };
	struct sock *sk;

	homa_ipv4_read_icmp(skb, type, code, &icmp);
	sk = homa_icmp_input(skb, &icmp);
	if (!sk)
		return -ENOENT;
	if (type == ICMP_DEST_UNREACH && code == ICMP_FRAG_NEEDED)
		homa_ipv4_update_pmtu(skb, sk, info);
	return 0;
}

static const struct net_protocol homa_ipv4_protocol = {
	.handler = homa_input_native,
	.err_handler = homa_ipv4_error,
	.no_policy = 1,		/* we check it, knowing the socket */
};

int homa_ipv4_start(void)
{
	return inet_add_protocol(&homa_ipv4_protocol, IPPROTO_HOMA) ? -EBUSY : 0;
}

void homa_ipv4_stop(void)
{
	inet_del_protocol(&homa_ipv4_protocol, IPPROTO_HOMA);
}
