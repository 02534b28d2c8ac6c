/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The addresses of a packet, and what differs between IPv4, IPv6 and UDP. */
#ifndef _HOMA_NET_FLOW_H
#define _HOMA_NET_FLOW_H

#include <linux/hash.h>
#include <linux/homa.h>
#include <net/ip.h>
#include <net/ip6_checksum.h>
#include <net/ipv6.h>

#include "../policy/spray.h"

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
	u8 way;			/* the wire flags that say how it is carried */
	bool spray;
	bool ecn;
};

/* This is the same in both directions, and never 0. */
static inline u32 homa_id_hash(u64 id)
{
	return hash_64(id | 1, 32) ?: 1;
}

/* Both ends have to agree on this hash. Addresses that differ only in their last 16 bits never
 * collide.
 */
static inline u16 homa_address_fold(const struct in6_addr *addr)
{
	u32 hash = 0;
	int i;

	for (i = 0; i < 4; i++)
		hash = hash * 0x9e3779b1 ^ ntohl(addr->s6_addr32[i]);
	return (hash >> 16) * 0x9e37 ^ hash;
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

static inline u16 homa_flow_udp_source(const struct homa_flow *flow, u16 label)
{
	return label ? homa_spray_port(label) : READ_ONCE(flow->udp_sport);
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

/* Likewise for the native packet @h. A masked one leaves out its client's address, which NAT
 * may change. It keeps the server's, or NAT could hand a request to another host unnoticed.
 * Either end may send a ping, so those leave out both.
 */
static inline __sum16 homa_native_checksum(const struct homa_hdr *h, const void *ip_header,
					   u32 length, __wsum sum)
{
	const struct ipv6hdr *ip6h = ip_header;
	const struct iphdr *iph = ip_header;
	u64 id = be64_to_cpu(h->id);
	bool from_server = homa_is_server_id(id);

	if (likely(!(h->flags & HOMA_FLAG_MASKED)))
		return homa_checksum(ip_header, length, IPPROTO_HOMA, sum);
	if (id >> 32 == HOMA_PING_STREAM)
		return csum_tcpudp_magic(0, 0, length, IPPROTO_HOMA, sum);
	if (homa_header_is_ipv6(ip_header))
		return csum_ipv6_magic(from_server ? &ip6h->saddr : &ip6h->daddr, &in6addr_any,
				       length, IPPROTO_HOMA, sum);
	return csum_tcpudp_magic(from_server ? iph->saddr : iph->daddr, 0, length, IPPROTO_HOMA,
				 sum);
}

#endif /* _HOMA_NET_FLOW_H */
