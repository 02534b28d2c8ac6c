/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The addresses of a packet, and what differs between IPv4, IPv6 and UDP. */
#ifndef _HOMA_NET_FLOW_H
#define _HOMA_NET_FLOW_H

#include <linux/hash.h>
#include <linux/homa.h>
#include <net/ip.h>
#include <net/ip6_checksum.h>
#include <net/ipv6.h>

#include "../policy/wire.h"

/* How to reach another socket. The source is always our end, and IPv4 is mapped. */
struct homa_flow {
	struct in6_addr saddr;
	struct in6_addr daddr;
	int scope;		/* the device, for a link-local address or a VRF */
	u16 sport;
	u16 dport;
	u16 udp_sport;
	u16 udp_dport;		/* 0 for native packets */
	u8 lane;		/* see policy/spray.h */
	bool spray;
	bool ecn;
};

/* This is the same in both directions, and never 0. */
static inline u32 homa_id_hash(u64 id)
{
	return hash_64(id | 1, 32) ?: 1;
}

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

/* Inside UDP the label is the source port, and one varying field is enough. */
static inline __be32 homa_flow_label(const struct homa_flow *flow, u16 label)
{
	return htonl(flow->udp_dport ? 0 : label);
}

/* Returns the bytes of a DATA packet that are not payload. */
static inline unsigned int homa_flow_overhead(const struct homa_flow *flow)
{
	return (homa_flow_is_ipv6(flow) ? sizeof(struct ipv6hdr) :
					  sizeof(struct iphdr)) +
	       (flow->udp_dport ? sizeof(struct udphdr) : 0) +
	       sizeof(struct homa_data_hdr);
}

/* Sum the bytes from @offset on. Linear skbs, which are the short ones, take a shortcut. */
static inline __wsum homa_sum_from(const struct sk_buff *skb, unsigned int offset)
{
	if (skb_is_nonlinear(skb))
		return skb_checksum(skb, offset, skb->len - offset, 0);
	return csum_partial(skb->data + offset, skb->len - offset, 0);
}

/* Fold @sum with the pseudo-header. The result is 0 for a packet that is intact. */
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

#endif /* _HOMA_NET_FLOW_H */
