/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The kernel memory that one socket holds, and the limits on it. */
#ifndef _HOMA_MSG_CHARGE_H
#define _HOMA_MSG_CHARGE_H

#include "account.h"

/* How near a socket, its cgroup or the host is to the limit on unread memory */
enum homa_pressure {
	HOMA_PRESSURE_NONE,
	HOMA_PRESSURE_HIGH,		/* grant no more */
	HOMA_PRESSURE_SEVERE,		/* queue only what is sure to be drained */
	HOMA_PRESSURE_CRITICAL,		/* take no more requests */
	HOMA_PRESSURE_FULL,
};

/* Unread bytes are in the socket's sk_rmem_alloc. None of this needs a lock. */
struct homa_charges {
	struct sock *sk;
	struct homa_account *account;
	atomic_long_t send_bytes;

	/* Large messages that were copied whole have a SO_SNDBUF of their own. */
	atomic_long_t large_bytes;
	bool large_refused;		/* since some of those last came free */
};

bool __homa_charge_memcg(struct sock *sk, int bytes);
bool homa_charge_send(struct homa_charges *charges, long bytes);
void homa_uncharge_send(struct homa_charges *charges, long bytes);
bool homa_charge_large(struct homa_charges *charges, long bytes, bool whole);
void homa_uncharge_large(struct homa_charges *charges, long bytes, bool whole);
bool homa_large_may_go(struct homa_charges *charges, size_t length);
void homa_wake_senders(struct homa_charges *charges);
void homa_charge_unread(struct homa_charges *charges, int bytes);
enum homa_pressure homa_pressure(const struct homa_charges *charges, u32 slack);

/* Charge the socket's memory cgroup, if it has one. Negative @bytes are a refund. */
static inline bool homa_charge_memcg(struct homa_charges *charges, int bytes)
{
	return !homa_memcg_of(charges->sk) || __homa_charge_memcg(charges->sk, bytes);
}

static inline bool homa_large_fits(const struct homa_charges *charges, size_t length, size_t limit)
{
	return atomic_long_read(&charges->large_bytes) + (u64)length <= limit;
}

static inline bool homa_is_writable(const struct homa_charges *charges)
{
	return atomic_long_read(&charges->send_bytes) < READ_ONCE(charges->sk->sk_sndbuf);
}

#endif /* _HOMA_MSG_CHARGE_H */
