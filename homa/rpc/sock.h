/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A Homa socket: its port, and the state that each behaviour keeps for it. */
#ifndef _HOMA_RPC_SOCK_H
#define _HOMA_RPC_SOCK_H

#include <net/inet_sock.h>

#include "../msg/inbox.h"
#include "../net/output.h"
#include "../policy/allowance.h"
#include "../policy/deadline.h"

/* Packets find a socket under RCU, without a reference, by its port or by one of its RPCs.
 * So the port and each RPC hold a reference until a grace period after they go. Responses
 * outlive close(), and the socket with them.
 */
struct homa_sock {
	struct inet_sock inet;
	struct homa_net *hn;
	struct homa_outlet outlet;
	bool is_server;
	bool draining;			/* or shut down; both are written under @lock */
	bool shut_down;
	bool wanted;			/* a request has found that it has no pool */
	atomic_t unfinished;		/* RPCs that draining waits for; 1 until it begins */
	u32 roll_index;			/* see roll.c */
	unsigned long pacing_rate;	/* from SO_MAX_PACING_RATE; 0 for none */
	u32 salt;			/* for choosing among the sockets of a port */

	/* These belong to api/close.c. */
	bool charged_closed;
	u64 linger_until;		/* 0 while the socket is open */
	struct list_head closed_node;
	struct rcu_head rcu;
	void (*inet_destruct)(struct sock *sk);

	struct mutex name_lock;		/* for the next 2, shutdown and setting the pool */
	struct in6_addr addr;		/* IPv4 is mapped; zero for any */
	u16 port;

	/* Every RPC writes to what follows, and most only read what is above. */
	struct homa_charges charges ____cacheline_aligned_in_smp;
	struct homa_allowance allowance;
	struct homa_traffic traffic;
	struct homa_traffic loss;
	struct homa_service service;
	const char *last_error;
	u64 pace;			/* see homa_pace(); a race between links only blurs it */

	spinlock_t lock ____cacheline_aligned_in_smp;	/* a leaf; for the rest */
	u32 num_rpcs;
	u32 num_server_rpcs;
	struct list_head rpcs;		/* also readable under RCU */
	struct rb_root watched;		/* see watch.h */
	struct homa_alarms alarms;
	struct homa_inbox inbox;
	u32 server_rpcs[256];		/* for each sender's slot */
};

static inline struct homa_sock *homa_sk(const struct sock *sk)
{
	return container_of(sk, struct homa_sock, inet.sk);
}

static inline bool homa_sock_serves(const struct homa_sock *hsk)
{
	return hsk && READ_ONCE(hsk->is_server) && !READ_ONCE(hsk->draining);
}

static inline bool homa_sock_is_drained(const struct homa_sock *hsk)
{
	return !atomic_read(&hsk->unfinished);
}

static inline void homa_sock_finish_one(struct homa_sock *hsk)
{
	if (atomic_dec_and_test(&hsk->unfinished))
		hsk->inet.sk.sk_state_change(&hsk->inet.sk);
}

/* A socket without a pool leaves that to the server for which it holds its name. */
static inline bool homa_sock_refuses(const struct homa_sock *hsk, u64 length)
{
	return unlikely(homa_is_large(length)) && length > READ_ONCE(hsk->inbox.limit) &&
	       READ_ONCE(hsk->inbox.pool);
}

/* Keep @why for HOMAIOCINFO, and return @err. */
static inline int homa_error(struct homa_sock *hsk, int err, const char *why)
{
	WRITE_ONCE(hsk->last_error, why);
	return err;
}

int homa_sock_init(struct homa_sock *hsk, enum hrtimer_restart (*alarm)(struct hrtimer *));
void homa_sock_stop(struct homa_sock *hsk, bool fully);
void homa_sock_free(struct homa_sock *hsk);
void homa_sock_publish_name(struct homa_sock *hsk);

#endif /* _HOMA_RPC_SOCK_H */
