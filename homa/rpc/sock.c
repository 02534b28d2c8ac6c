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

	hsk->hn = hn;
	hsk->salt = get_random_u32();
	/* sk_alloc() has taken a reference to the module. */
	hsk->outlet = (struct homa_outlet) { hn, sk, homa_route_cache_alloc(),
					     .holds_module = ATOMIC_INIT(1) };
	hsk->charges = (struct homa_charges) { sk, homa_account_get(sk) };
	atomic_set(&hsk->unfinished, 1);
	mutex_init(&hsk->name_lock);
	spin_lock_init(&hsk->lock);
	INIT_LIST_HEAD(&hsk->rpcs);
	homa_alarms_init(&hsk->alarms, &hsk->lock, alarm);
	homa_inbox_init(&hsk->inbox, &hsk->charges, &hsk->alarms);

	sk->sk_write_space = homa_write_space;
	sk->sk_sndbuf = homa_setting(hn, wmem_max);
	/* Send memory is freed by the end of an RPC, not by that of an skb. */
	sock_set_flag(sk, SOCK_USE_WRITE_QUEUE);

	return hsk->outlet.routes && hsk->charges.account ? 0 : -ENOMEM;
}

/* Take no more requests, and with @fully no more RPCs at all. This may be repeated. */
void homa_sock_stop(struct homa_sock *hsk, bool fully)
{
	lockdep_assert_held(&hsk->name_lock);
	spin_lock_bh(&hsk->lock);
	WRITE_ONCE(hsk->draining, true);
	if (fully)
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
