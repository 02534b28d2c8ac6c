/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What differs between IPv4 and IPv6, in ipv4.c and ipv6.c. */
#ifndef _HOMA_IP_H
#define _HOMA_IP_H

#include <net/ip.h>
#include <net/ip6_checksum.h>
#include <net/ipv6.h>

#include "../object/rpc.h"

/* What an ICMP error says. @flow is that of the packet that it quotes. */
struct homa_icmp {
	struct homa_flow flow;
	unsigned int offset;	/* of the quoted Homa header */
	int error;
};

static inline bool homa_flow_is_ipv6(const struct homa_flow *flow)
{
	return IS_ENABLED(CONFIG_IPV6) && !ipv6_addr_v4mapped(&flow->daddr);
}

static inline bool homa_header_is_ipv6(const void *ip_header)
{
	const struct iphdr *iph = ip_header;

	return IS_ENABLED(CONFIG_IPV6) && iph->version == 6;
}

static inline u8 homa_flow_protocol(const struct homa_flow *flow)
{
	return flow->udp_dport ? IPPROTO_UDP : IPPROTO_HOMA;
}

/* The bytes of a DATA packet that are not payload. */
static inline unsigned int homa_flow_overhead(const struct homa_flow *flow)
{
	return (homa_flow_is_ipv6(flow) ? sizeof(struct ipv6hdr) :
					  sizeof(struct iphdr)) +
	       (flow->udp_dport ? sizeof(struct udphdr) : 0) +
	       sizeof(struct homa_data_hdr);
}

/* Fold @sum and the pseudo-header; 0 for a packet that is intact. */
static inline __sum16 homa_checksum(const void *ip_header, u32 length,
				    u8 protocol, __wsum sum)
{
	const struct ipv6hdr *ip6h = ip_header;
	const struct iphdr *iph = ip_header;

	if (homa_header_is_ipv6(ip_header))
		return csum_ipv6_magic(&ip6h->saddr, &ip6h->daddr, length,
				       protocol, sum);
	return csum_tcpudp_magic(iph->saddr, iph->daddr, length, protocol, sum);
}

int homa_ipv4_start(void);
void homa_ipv4_stop(void);
struct dst_entry *homa_ipv4_route(struct net *net, struct sock *sk,
				  const struct homa_flow *flow, u16 label,
				  struct in6_addr *saddr);
void homa_ipv4_push(struct sk_buff *skb, const struct homa_flow *flow, u8 tos);
bool homa_ipv4_parse(const struct sk_buff *skb, struct homa_flow *flow, u8 *tos);
void homa_ipv4_read_icmp(const struct sk_buff *skb, u8 type, u8 code,
			 struct homa_icmp *icmp);

int homa_ipv6_start(void);
void homa_ipv6_stop(void);
struct dst_entry *homa_ipv6_route(struct net *net, struct sock *sk,
				  const struct homa_flow *flow, u16 label,
				  struct in6_addr *saddr);
void homa_ipv6_push(struct sk_buff *skb, const struct homa_flow *flow, u8 tos,
		    u16 label);
bool homa_ipv6_parse(const struct sk_buff *skb, struct homa_flow *flow, u8 *tos);
void homa_ipv6_read_icmp(const struct sk_buff *skb, u8 type, u8 code,
			 struct homa_icmp *icmp);

/* icmp.c */
struct sock *homa_icmp_input(struct sk_buff *skb, struct homa_icmp *icmp);
void homa_icmp_apply(struct homa_rpc *rpc, int error);

#endif /* _HOMA_IP_H */
