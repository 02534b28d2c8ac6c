// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <net/ip6_route.h>
#include <net/route.h>

#include "../base/compat.h"
#include "../policy/budget.h"
#include "route.h"

struct homa_route_cache {
	local_lock_t lock;	/* on PREEMPT_RT, disabling BH excludes nobody */
	struct dst_entry *dst;
	struct in6_addr saddr;
	u32 cookie;

	/* Everything that chose the route */
	struct homa_flow flow;
	u32 mark;
	int device;
	kuid_t uid;
	u16 label;
};

struct homa_route_cache __percpu *homa_route_cache_alloc(void)
{
	struct homa_route_cache __percpu *caches;
	int cpu;

	caches = alloc_percpu_gfp(struct homa_route_cache, GFP_KERNEL_ACCOUNT);
	if (caches)
		for_each_possible_cpu(cpu)
			local_lock_init(&per_cpu_ptr(caches, cpu)->lock);
	return caches;
}

void homa_route_cache_free(struct homa_route_cache __percpu *caches)
{
	int cpu;

	if (caches)
		for_each_possible_cpu(cpu)
			dst_release(per_cpu_ptr(caches, cpu)->dst);
	free_percpu(caches);
}

static struct dst_entry *find_ipv4(struct net *net, struct sock *sk, const struct homa_flow *flow,
				   __be16 sport, __be16 dport, struct in6_addr *saddr)
{
	struct rtable *rt;
	struct flowi4 fl4;

	rt = ip_route_output_ports(net, &fl4, sk, flow->daddr.s6_addr32[3],
				   flow->saddr.s6_addr32[3], dport, sport, homa_flow_protocol(flow),
				   0, sk ? READ_ONCE(sk->sk_bound_dev_if) : flow->scope);
	if (IS_ERR(rt))
		return ERR_CAST(rt);
	if (rt->rt_flags & (RTCF_BROADCAST | RTCF_MULTICAST)) {
		ip_rt_put(rt);
		return ERR_PTR(-ENETUNREACH);
	}
	ipv6_addr_set_v4mapped(fl4.saddr, saddr);
	return &rt->dst;
}

/* Returns a reference, and sets @saddr to the route's source address. @sk may be NULL. */
struct dst_entry *homa_route_find(struct net *net, struct sock *sk, const struct homa_flow *flow,
				  u16 label, struct in6_addr *saddr)
{
	__be16 sport = htons(flow->udp_dport ? homa_flow_udp_source(flow, label) : flow->sport);
	__be16 dport = htons(flow->udp_dport ?: flow->dport);
	struct dst_entry *dst;
	struct flowi6 fl6;

	if (!homa_flow_is_ipv6(flow))
		return find_ipv4(net, sk, flow, sport, dport, saddr);
	if (ipv6_addr_is_multicast(&flow->daddr))
		return ERR_PTR(-ENETUNREACH);
	fl6 = (struct flowi6) {
		.flowi6_oif = flow->scope,
		.flowi6_proto = homa_flow_protocol(flow),
		.flowi6_uid = sock_net_uid(net, sk),
		.saddr = flow->saddr,
		.daddr = flow->daddr,
		.flowlabel = homa_flow_label(flow, label),
	};
	fl6.fl6_sport = sport;
	fl6.fl6_dport = dport;
	if (sk) {
		fl6.flowi6_oif = READ_ONCE(sk->sk_bound_dev_if) ?: flow->scope;
		fl6.flowi6_mark = READ_ONCE(sk->sk_mark);
		security_sk_classify_flow(sk, flowi6_to_flowi_common(&fl6));
	}
	dst = ip6_dst_lookup_flow(net, sk, &fl6, NULL);
	*saddr = fl6.saddr;
	return dst;
}

static bool ipv4_ports_matter(const struct net *net)
{
#ifdef CONFIG_IP_ROUTE_MULTIPATH
	if (READ_ONCE(net->ipv4.sysctl_fib_multipath_hash_policy))
		return true;
#endif
	return fib4_has_custom_rules(net);
}

/* In UDP the label changes with each RPC, but on most hosts nothing routes by port. */
static bool label_matters(const struct sock *sk, const struct homa_flow *flow)
{
	const struct net *net = sock_net(sk);

#ifdef CONFIG_XFRM
	if (READ_ONCE(net->xfrm.policy_count[XFRM_POLICY_OUT]) ||
	    rcu_access_pointer(sk->sk_policy[XFRM_POLICY_OUT]))
		return true;
#endif
#if IS_ENABLED(CONFIG_IPV6)
	if (homa_flow_is_ipv6(flow))
		return !flow->udp_dport || ip6_multipath_hash_policy(net) ||
		       fib6_has_custom_rules(net);
#endif
	return ipv4_ports_matter(net);
}

static bool still_applies(const struct homa_route_cache *cache, const struct sock *sk,
			  const struct homa_flow *flow, u16 label)
{
	const struct homa_flow *last = &cache->flow;

	return cache->dst && ipv6_addr_equal(&last->daddr, &flow->daddr) &&
	       ipv6_addr_equal(&last->saddr, &flow->saddr) && last->scope == flow->scope &&
	       last->sport == flow->sport && last->dport == flow->dport &&
	       last->udp_sport == flow->udp_sport && last->udp_dport == flow->udp_dport &&
	       (cache->label == label || !label_matters(sk, flow)) &&
	       cache->mark == READ_ONCE(sk->sk_mark) &&
	       cache->device == READ_ONCE(sk->sk_bound_dev_if) &&
	       uid_eq(cache->uid, READ_ONCE(sk->sk_uid)) && dst_check(cache->dst, cache->cookie);
}

static noinline int refill(struct homa_route_cache *cache, struct sock *sk,
			   const struct homa_flow *flow, u16 label)
{
	struct dst_entry *dst;

	dst_release(cache->dst);
	cache->dst = NULL;
	cache->flow = *flow;
	cache->label = label;
	cache->mark = READ_ONCE(sk->sk_mark);
	cache->device = READ_ONCE(sk->sk_bound_dev_if);
	cache->uid = READ_ONCE(sk->sk_uid);
	dst = homa_route_find(sock_net(sk), sk, flow, label, &cache->saddr);
	if (IS_ERR(dst))
		return PTR_ERR(dst);
	cache->dst = dst;
	cache->cookie = homa_flow_is_ipv6(flow) ? rt6_get_cookie((struct rt6_info *)dst) : 0;
	return 0;
}

/* The route lasts for as long as RCU is held. @saddr, if given, gets its source address. */
int homa_route_get(struct homa_route *route, struct homa_route_cache __percpu *caches,
		   struct sock *sk, const struct homa_flow *flow, u16 label,
		   struct in6_addr *saddr)
{
	struct homa_route_cache *cache;
	struct dst_entry *dst;
	int err = 0, mss;

	homa_lock_nested_bh(&caches->lock);
	cache = this_cpu_ptr(caches);
	if (!still_applies(cache, sk, flow, label))
		err = refill(cache, sk, flow, label);
	dst = cache->dst;
	if (!err && saddr)
		*saddr = cache->saddr;
	homa_unlock_nested_bh(&caches->lock);
	if (err)
		return err;

	mss = dst_mtu(dst) - homa_flow_overhead(flow);
	if (mss <= 0)
		return -EINVAL;
	*route = (struct homa_route) { dst, min(mss, HOMA_MAX_BURST), label };
	return 0;
}
