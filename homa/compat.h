/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* All differences between kernels. The rest of the module is written for the
 * newest interface, and this file supplies it where it is missing.
 */
#ifndef _HOMA_COMPAT_H
#define _HOMA_COMPAT_H

#include <linux/hrtimer.h>
#include <linux/sysctl.h>
#include <linux/version.h>
#include <linux/workqueue.h>
#include <net/sock.h>

#define HOMA_BEFORE(major, minor) \
	(LINUX_VERSION_CODE < KERNEL_VERSION(major, minor, 0))

#if !HOMA_BEFORE(6, 5)
#include <net/gso.h>
#endif

#if HOMA_BEFORE(6, 5)
#define HOMA_IPV6_PINFO_OFFSET(offset)
#else
#define HOMA_IPV6_PINFO_OFFSET(offset)	.ipv6_pinfo_offset = (offset),
#endif

#if HOMA_BEFORE(6, 6)
#define register_net_sysctl_sz(net, path, table, size) \
	register_net_sysctl(net, path, table)
#endif

#if HOMA_BEFORE(6, 10)
#define system_bh_wq system_highpri_wq
#endif

#if HOMA_BEFORE(6, 11)
#define homa_ctl_table struct ctl_table
#else
#define homa_ctl_table const struct ctl_table
#endif

#if HOMA_BEFORE(6, 13)
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*fn)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = fn;
}
#endif

#if HOMA_BEFORE(6, 19)
#define sockaddr_unsized sockaddr
#endif

/* New kernels do not export the forms that take a socket. */
#if HOMA_BEFORE(7, 0)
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
			READ_ONCE(sk->sk_mark), sk_uid(sk));
}
#endif

#if HOMA_BEFORE(7, 2)
#define homa_tunnel_sock(sock)	(sock)
#else
#define homa_tunnel_sock(sock)	((sock)->sk)
#endif

/* Constant for the life of a socket. */
static inline bool homa_has_memcg(const struct sock *sk)
{
#ifdef CONFIG_MEMCG
	return sk->sk_memcg;
#else
	return false;
#endif
}

#endif /* _HOMA_COMPAT_H */
