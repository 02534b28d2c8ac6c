// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "charge.h"

static void follow(struct homa_account *account, enum homa_memory kind, unsigned long before,
		   unsigned long after)
{
	long units = after / HOMA_ACCOUNT_UNIT - before / HOMA_ACCOUNT_UNIT;

	if (units)
		homa_account_add(account, kind, units * HOMA_ACCOUNT_UNIT);
}

/* As in UDP, the receive queue's lock serialises changes to sk_forward_alloc. */
noinline bool __homa_charge_memcg(struct sock *sk, int bytes)
{
	bool charged = true;

	spin_lock_bh(&sk->sk_receive_queue.lock);
	if (bytes <= 0)
		sk_mem_uncharge(sk, -bytes);
	else if (sk_wmem_schedule(sk, bytes))
		sk_mem_charge(sk, bytes);
	else
		charged = false;
	spin_unlock_bh(&sk->sk_receive_queue.lock);
	return charged;
}

/* Returns false if the socket's user already has its share of the host. */
bool homa_charge_send(struct homa_charges *charges, long bytes)
{
	long after = atomic_long_add_return(bytes, &charges->send_bytes);

	follow(charges->account, HOMA_MESSAGES, after - bytes, after);
	if (after < HOMA_ACCOUNT_UNIT || homa_account_is_within(charges->account, HOMA_MESSAGES))
		return true;
	homa_uncharge_send(charges, bytes);
	return false;
}

noinline void homa_wake_senders(struct homa_charges *charges)
{
	struct socket_wq *wq;

	if (!homa_is_writable(charges))
		return;
	rcu_read_lock();
	wq = rcu_dereference(charges->sk->sk_wq);
	if (skwq_has_sleeper(wq))
		wake_up_interruptible_poll(&wq->wait, EPOLLOUT | EPOLLWRNORM);
	sk_wake_async(charges->sk, SOCK_WAKE_IO, POLL_OUT);
	rcu_read_unlock();
}

void homa_uncharge_send(struct homa_charges *charges, long bytes)
{
	long before = atomic_long_fetch_sub(bytes, &charges->send_bytes);

	follow(charges->account, HOMA_MESSAGES, before, before - bytes);
	if (before >= READ_ONCE(charges->sk->sk_sndbuf))
		homa_wake_senders(charges);
}

/* Unread memory is packets that are not yet in the pool, and the RPCs of unread requests. */
void homa_charge_unread(struct homa_charges *charges, int bytes)
{
	int after = atomic_add_return(bytes, &charges->sk->sk_rmem_alloc);

	follow(charges->account, HOMA_UNREAD, after - bytes, after);
}

static enum homa_pressure pressure_of(long used, long limit)
{
	if (used < limit / 2)
		return HOMA_PRESSURE_NONE;
	if (used < limit - limit / 4)
		return HOMA_PRESSURE_HIGH;
	if (used < limit - limit / 8)
		return HOMA_PRESSURE_SEVERE;
	return used < limit ? HOMA_PRESSURE_CRITICAL : HOMA_PRESSURE_FULL;
}

/* @slack is added to SO_RCVBUF. Against the shared limits the socket's bytes count twice,
 * once more as part of its user's, so that it leaves room for that user's other sockets.
 */
enum homa_pressure homa_pressure(const struct homa_charges *charges, u32 slack)
{
	long unread = sk_rmem_alloc_get(charges->sk);
	enum homa_pressure own, shared;

	own = pressure_of(unread, min_t(u32, READ_ONCE(charges->sk->sk_rcvbuf), SZ_1G) + slack);
	if (unread < HOMA_ACCOUNT_UNIT)
		return own;
	shared = pressure_of(unread + homa_account_used(charges->account, HOMA_UNREAD),
			     homa_account_room(charges->account, HOMA_UNREAD));
	return max(own, shared);
}
