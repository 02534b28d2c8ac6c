// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "sock.h"

static void homa_write_space(struct sock *sk)
{
	homa_wake_senders(&homa_sk(sk)->charges);
}

/* This runs in softirq, with the last reference. */
void homa_sock_free(struct homa_sock *hsk)
{
	hrtimer_cancel(&hsk->alarms.timer);
	homa_route_cache_free(hsk->outlet.routes);
	kvfree(hsk->inbox.pool);
	homa_account_put(hsk->charges.account);
}

/* Even on failure, homa_sock_stop() and homa_sock_free() follow. */
int homa_sock_init(struct homa_sock *hsk, enum hrtimer_restart (*alarm)(struct hrtimer *))
{
	struct sock *sk = &hsk->inet.sk;
	struct homa_net *hn = homa_net(sock_net(sk));
	u32 port;
	int err;

	hsk->hn = hn;
	/* sk_alloc() has taken a reference to the module. */
	hsk->outlet = (struct homa_outlet) { hn, sk, homa_route_cache_alloc(), ATOMIC_INIT(1) };
	hsk->charges = (struct homa_charges) { sk, homa_account_get(sk) };
	mutex_init(&hsk->name_lock);
	spin_lock_init(&hsk->lock);
	INIT_LIST_HEAD(&hsk->rpcs);
	homa_alarms_init(&hsk->alarms, &hsk->lock, alarm);
	homa_inbox_init(&hsk->inbox, &hsk->charges, &hsk->alarms);

	sk->sk_write_space = homa_write_space;
	sk->sk_sndbuf = homa_setting(hn, wmem_max);
	/* Send memory is freed by the end of an RPC, not by that of an skb. */
	sock_set_flag(sk, SOCK_USE_WRITE_QUEUE);

	if (!hsk->outlet.routes || !hsk->charges.account)
		return -ENOMEM;
	err = xa_alloc_cyclic(&hn->ports, &port, hsk,
			      XA_LIMIT(HOMA_MIN_DEFAULT_PORT, U16_MAX),
			      &hn->next_port, GFP_KERNEL);
	if (err < 0)
		return err == -EBUSY ? -EADDRNOTAVAIL : err;
	WRITE_ONCE(hsk->port, port);
	homa_sock_publish_name(hsk);
	return 0;
}

/* Free the port, and take no more RPCs. This may be repeated. */
void homa_sock_stop(struct homa_sock *hsk)
{
	lockdep_assert_held(&hsk->name_lock);
	if (!hsk->shut_down && hsk->port)
		xa_erase(&hsk->hn->ports, hsk->port);
	spin_lock_bh(&hsk->lock);
	WRITE_ONCE(hsk->shut_down, true);
	spin_unlock_bh(&hsk->lock);
}

/* Show our name to getsockname() and to BPF programs. */
void homa_sock_publish_name(struct homa_sock *hsk)
{
	struct inet_sock *inet = &hsk->inet;

	inet->inet_num = hsk->port;
	inet->inet_sport = htons(hsk->port);
	inet->inet_saddr = ipv6_addr_v4mapped(&hsk->addr) ?
			   hsk->addr.s6_addr32[3] : 0;
	inet->inet_rcv_saddr = inet->inet_saddr;
#if IS_ENABLED(CONFIG_IPV6)
	if (inet->sk.sk_family == AF_INET6) {
		inet->sk.sk_v6_rcv_saddr = hsk->addr;
		inet->pinet6->saddr = hsk->addr;
	}
#endif
}

/* A @port of 0 keeps the current one. */
int homa_sock_rename(struct homa_sock *hsk, const struct in6_addr *addr, u16 port)
{
	int err;

	lockdep_assert_held(&hsk->name_lock);
	if (hsk->shut_down)
		return -ESHUTDOWN;
	if (port >= HOMA_MIN_DEFAULT_PORT)
		return -EINVAL;
	if (port && port != hsk->port) {
		err = xa_insert(&hsk->hn->ports, port, hsk, GFP_KERNEL);
		if (err)
			return err == -EBUSY ? -EADDRINUSE : err;
		xa_erase(&hsk->hn->ports, hsk->port);
		WRITE_ONCE(hsk->port, port);
	}
	if (port)
		WRITE_ONCE(hsk->is_server, true);
	hsk->addr = *addr;
	return 0;
}
