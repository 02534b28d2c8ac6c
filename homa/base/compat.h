/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* All differences between kernels. Stable and enterprise kernels take features
 * from newer ones, so Kbuild looks for each in the headers and defines its
 * HOMA_HAS_ name. The shims have names of our own, which no backport can take.
 */
#ifndef _HOMA_COMPAT_H
#define _HOMA_COMPAT_H

#include <linux/cgroup.h>
#include <linux/hrtimer.h>
#include <linux/local_lock.h>
#include <linux/netfilter.h>
#include <linux/sysctl.h>
#include <linux/workqueue.h>
#include <net/sock.h>

#ifdef HOMA_HAS_GSO_H
#include <net/gso.h>
#endif

#ifdef HOMA_HAS_PINFO_OFFSET
#define HOMA_IPV6_PINFO_OFFSET(offset)	.ipv6_pinfo_offset = (offset),
#else
#define HOMA_IPV6_PINFO_OFFSET(offset)
#endif

#ifdef HOMA_HAS_SYSCTL_SIZE
#define homa_register_sysctls register_net_sysctl_sz
#else
#define homa_register_sysctls(net, path, table, size) \
	register_net_sysctl(net, path, table)
#endif

#ifdef HOMA_HAS_BH_WQ
#define homa_bh_wq system_bh_wq
#else
#define homa_bh_wq system_highpri_wq
#endif

/* Kernels without this lock let one task at a time run with BH disabled. */
#ifdef HOMA_HAS_NESTED_BH_LOCK
#define homa_lock_nested_bh local_lock_nested_bh
#define homa_unlock_nested_bh local_unlock_nested_bh
#else
#define homa_lock_nested_bh(lock) lockdep_assert_in_softirq()
#define homa_unlock_nested_bh(lock) do { } while (0)
#endif

#ifdef HOMA_HAS_CONST_CTL_TABLE
#define homa_ctl_table const struct ctl_table
#else
#define homa_ctl_table struct ctl_table
#endif

static inline void homa_hrtimer_setup(struct hrtimer *timer,
				      enum hrtimer_restart (*fn)(struct hrtimer *),
				      enum hrtimer_mode mode)
{
#ifdef HOMA_HAS_HRTIMER_SETUP
	hrtimer_setup(timer, fn, CLOCK_MONOTONIC, mode);
#else
	hrtimer_init(timer, CLOCK_MONOTONIC, mode);
	timer->function = fn;
#endif
}

#ifdef HOMA_HAS_UNSIZED_BIND
#define homa_sockaddr sockaddr_unsized
#else
#define homa_sockaddr sockaddr
#endif

#ifdef HOMA_HAS_SK_UPDATE_PMTU
#define homa_ipv4_update_pmtu ipv4_sk_update_pmtu
#define homa_ipv6_update_pmtu ip6_sk_update_pmtu
#else
#include <net/ip6_route.h>
#include <net/route.h>

static inline void homa_ipv4_update_pmtu(struct sk_buff *skb, struct sock *sk,
					 u32 mtu)
{
	ipv4_update_pmtu(skb, sock_net(sk), mtu, READ_ONCE(sk->sk_bound_dev_if),
			 sk->sk_protocol);
}

static inline void homa_ipv6_update_pmtu(struct sk_buff *skb, struct sock *sk,
					 __be32 mtu)
{
	ip6_update_pmtu(skb, sock_net(sk), mtu, READ_ONCE(sk->sk_bound_dev_if),
			READ_ONCE(sk->sk_mark), READ_ONCE(sk->sk_uid));
}
#endif

#ifdef HOMA_HAS_TUNNEL_SK
#define homa_tunnel_sock(sock)	((sock)->sk)
#else
#define homa_tunnel_sock(sock)	(sock)
#endif

/* Without the flag, the kernel sets SOL_SOCKET options and never asks us. */
static inline void homa_claim_sockopts(struct socket *sock)
{
#ifdef HOMA_HAS_CUSTOM_SOCKOPT
	set_bit(SOCK_CUSTOM_SOCKOPT, &sock->flags);
#endif
}

/* HOMA_UBUF_KIND() names a completion function, for homa_ubuf_set_kind(). */
#ifdef HOMA_HAS_UBUF_OPS
#define HOMA_UBUF_KIND(name, fn) static const struct ubuf_info_ops name = { .complete = fn }
#define homa_ubuf_set_kind(uarg, name) ((uarg)->ops = &(name))
#else
#define HOMA_UBUF_KIND(name, fn) static typeof(fn) *const name = fn
#define homa_ubuf_set_kind(uarg, name) ((uarg)->callback = (name))
#endif

/* See whole.c. With sanitizers, the stack frames would grow too large. */
#if defined(CONFIG_KASAN) || defined(CONFIG_KMSAN) || defined(CONFIG_LOCKDEP)
#define homa_fast_path noinline
#else
#define homa_fast_path noinline __attribute__((__flatten__))
#endif

#ifdef HOMA_HAS_FRAG_FILL
#define homa_frag_fill skb_frag_fill_page_desc
#else
static inline void homa_frag_fill(skb_frag_t *frag, struct page *page, int offset, int size)
{
	*frag = (skb_frag_t) { page, size, offset };
}
#endif

#if defined(HOMA_HAS_TCX) && defined(CONFIG_NET_XGRESS)
#define homa_has_filters(dev, way)	rcu_access_pointer((dev)->tcx_##way)
#elif !defined(HOMA_HAS_TCX) && defined(CONFIG_NET_CLS_ACT)
#define homa_has_filters(dev, way)	rcu_access_pointer((dev)->miniq_##way)
#else
#define homa_has_filters(dev, way)	false
#endif

#ifdef CONFIG_MEMCG
#define homa_memcg_of(sk)	((sk)->sk_memcg)
#else
#define homa_memcg_of(sk)	((struct mem_cgroup *)NULL)
#endif

#ifdef HOMA_HAS_DUMP_INFO
#define homa_dump_family(cb)	(genl_info_dump(cb)->family)
#else
#define homa_dump_family(cb)	(genl_dumpit_info(cb)->family)
#endif

#ifdef CONFIG_SOCK_CGROUP_DATA
#define homa_cgroup_of(sk)	sock_cgroup_ptr(&(sk)->sk_cgrp_data)

/* Write the path of the cgroup's ancestor at @level. Returns false if there is none that fits. */
static inline bool homa_cgroup_path_at(struct cgroup *cgroup, int level, char *path, size_t size)
{
	struct cgroup *ancestor = cgroup_ancestor(cgroup, level);

	return ancestor && (size_t)cgroup_path(ancestor, path, size) < size;
}

/* Returns a reference. */
static inline struct cgroup *homa_cgroup_of_current(void)
{
	struct cgroup *cgroup;

	rcu_read_lock();
	do {
		cgroup = task_dfl_cgroup(current);
	} while (!cgroup_tryget(cgroup));
	rcu_read_unlock();
	return cgroup;
}

#define homa_cgroup_put		cgroup_put
#else
#define homa_cgroup_of(sk)	((struct cgroup *)NULL)
#define homa_cgroup_path_at(cgroup, level, path, size)	false
#define homa_cgroup_of_current()	((struct cgroup *)NULL)
#define homa_cgroup_put(cgroup)	do { } while (0)
#endif

#ifdef CONFIG_NETFILTER
#define homa_hook_in		nf_register_net_hook
#define homa_hook_out		nf_unregister_net_hook
#else
#define homa_hook_in(net, ops)	(-EOPNOTSUPP)
#define homa_hook_out(net, ops)	do { } while (0)
#endif

#endif /* _HOMA_COMPAT_H */
