/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Routes, and each socket's cache of the one that it last used on each CPU. */
#ifndef _HOMA_NET_ROUTE_H
#define _HOMA_NET_ROUTE_H

#include "flow.h"

struct homa_route_cache;

struct homa_route {
	struct dst_entry *dst;
	u32 mss;
	u16 label;		/* 0 unless spraying */
};

struct homa_route_cache __percpu *homa_route_cache_alloc(void);
void homa_route_cache_free(struct homa_route_cache __percpu *caches);
struct dst_entry *homa_route_find(struct net *net, struct sock *sk, const struct homa_flow *flow,
				  u16 label, struct in6_addr *saddr);
int homa_route_get(struct homa_route *route, struct homa_route_cache __percpu *caches,
		   struct sock *sk, const struct homa_flow *flow, u16 label,
		   struct in6_addr *saddr);

#endif /* _HOMA_NET_ROUTE_H */
