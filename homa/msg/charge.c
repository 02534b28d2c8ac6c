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

/* Large messages are kept out of @send_bytes, or one receiver that did not read could hold up
 * every short one. Those that are not copied @whole hold little, so only the accounts limit them.
 */
bool homa_charge_large(struct homa_charges *charges, long bytes, bool whole)
{
	if (!homa_account_is_within(charges->account, HOMA_MESSAGES))
		return false;
	homa_account_add(charges->account, HOMA_MESSAGES, bytes);
	if (whole)
		atomic_long_add(bytes, &charges->large_bytes);
	return true;
}

void homa_uncharge_large(struct homa_charges *charges, long bytes, bool whole)
{
	homa_account_add(charges->account, HOMA_MESSAGES, -bytes);
	if (!whole)
		return;
	atomic_long_sub(bytes, &charges->large_bytes);
	/* Pairs with the barrier in homa_large_may_go(). */
	smp_mb__after_atomic();
	if (READ_ONCE(charges->large_refused)) {
		WRITE_ONCE(charges->large_refused, false);
		homa_wake_senders(charges);
	}
}

/* Whether a large message may be copied whole now. If not, senders will be woken later. */
bool homa_large_may_go(struct homa_charges *charges, size_t length)
{
	/* SO_SNDBUF may have shrunk since the caller looked. */
	size_t limit = max_t(size_t, READ_ONCE(charges->sk->sk_sndbuf), length);

	if (homa_large_fits(charges, length, limit))
		return true;
	/* Pairs with the barrier in homa_uncharge_large(). */
	smp_store_mb(charges->large_refused, true);
	return homa_large_fits(charges, length, limit);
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
