/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* An RPC is one request and its response, as seen from either end. */
#ifndef _HOMA_RPC_RPC_H
#define _HOMA_RPC_RPC_H

#include "../msg/sink.h"
#include "../sched/link.h"
#include "peer.h"
#include "sock.h"

/* rpc.c has the table of transitions. */
enum homa_rpc_state {
	HOMA_STATE_NEW,			/* it is not yet in the table */
	HOMA_STATE_GREETING,		/* the client asks who is at the address */
	HOMA_STATE_CALLING,		/* it sends the request, and waits */
	HOMA_STATE_RESPONSE_IN,		/* the response is arriving, or unread */
	HOMA_STATE_REQUEST_IN,		/* the server's request is arriving, or unread */
	HOMA_STATE_SERVING,		/* the application has the request */
	HOMA_STATE_RESPONDING,		/* the response is on its way, and not yet acked */
	HOMA_STATE_STOPPED,		/* it has failed, or must report on a lent buffer */
	HOMA_STATE_ENDED,
};

/* Up to this length, a message needs no allocation for its trail. */
#define HOMA_SHORT_TRAIL_BYTES	SZ_4K

/* The outgoing message, which exists once @source has a length */
struct homa_tx {
	struct homa_source source;
	u64 granted;		/* and ready to send */
	u64 sent;
	u32 unsched;
	u32 unsched_limit;	/* our advice to the peer */
	u8 priority;		/* from the last grant */
	bool announced;		/* with START_MSG */
	u16 cpu;		/* that began it */
	struct homa_ack ack;	/* another RPC's, which the first packet carries */
	u64 last_sent;
	union {			/* the length decides which; see spray.c */
		u16 short_trail[HOMA_SHORT_TRAIL_BYTES / HOMA_TRAIL_BYTES];
		u16 *trail;
	};
	u64 owed_from;		/* bytes to send again once its tenant may */
	u64 owed_at;
	u32 owed;
	struct homa_link *link;	/* NULL if the message skips the send queue */
	struct homa_send_node node;	/* under the send queue's lock */
};

/* The incoming message, which exists once @sink has a length */
struct homa_rx {
	struct homa_sink sink;
	struct homa_expected expected;
	u32 reply_limit;	/* the most unscheduled bytes in the response */
	bool shaped;		/* as its sender last said */
	struct homa_link *link;	/* NULL if the message needs no grant */
	struct homa_grant_node node;	/* under the grant queue's lock */
};

/* See watch.h. This is under the socket's lock; leaving HOMA_WATCH_OFF takes the RPC's too. */
struct homa_watch {
	struct rb_node node;
	u64 heard;		/* the peer, by this RPC or by one that probed for it */
	u8 state;
	u8 line;
};

/* A client's ids are unique in the host, so its keys have no address. */
struct homa_rpc_key {
	u64 id;
	struct in6_addr client;
};

/* Take one RPC's lock, and then at most one leaf. Nothing is sent or copied under either.
 *
 * The namespace's table holds a reference from homa_rpc_add() to homa_rpc_end(), which also
 * takes the RPC off every list, so whoever finds it on one may take another. The last
 * reference frees its messages. The RPC itself, its peer and its socket last for a grace
 * period more, so whoever holds RCU needs no reference to lock it and look at @state, or to
 * send a control packet about it.
 */
struct homa_rpc {
	/* These are constant once it is added, except for @flow.ecn and its way; see way.h. */
	struct homa_rpc_key key;
	struct rhash_head hash;
	struct homa_sock *hsk;
	struct homa_peer *peer;
	struct homa_flow flow;
	u64 birth;
	u64 deadline;		/* or 0 */
	refcount_t refs;

	/* Under @lock, unless noted */
	u8 state;
	bool private;		/* only a thread that names it may collect it */
	bool piecemeal;		/* likewise, until its sender has copied all the message */
	bool lingering;		/* it is counted in the peer's @lingering */
	bool unfinished;	/* it is counted in the socket's @unfinished */
	bool attention;		/* news for @waiter, who reads this unlocked */
	u8 wait;		/* what it has waited for since @wait_began */
	u8 trial;		/* enum homa_trial */
	spinlock_t lock;
	int error;		/* why it failed; negative */
	u64 cookie;
	u64 wait_began;
	struct task_struct *waiter;
	struct homa_owner owner;	/* see loan.h; constant while on the owned list */
	struct homa_server_name server;	/* the only one that may run the request */
	struct homa_recovery recovery;
	struct homa_tx tx;
	struct homa_rx rx;

	/* Under the socket's lock */
	struct list_head node;
	union {
		struct list_head ready_node;
		struct homa_rpc *next_stored;	/* once it is freed; see store.c */
	};
	struct list_head *ready_list;
	struct timerqueue_node alarm;
	struct homa_watch watch;
};

static inline bool homa_is_client(const struct homa_rpc *rpc)
{
	return !homa_is_server_id(rpc->key.id);
}

static inline bool homa_rpc_live(const struct homa_rpc *rpc)
{
	lockdep_assert_held(&rpc->lock);
	return rpc->state < HOMA_STATE_STOPPED;
}

static inline bool homa_rpc_was_read(const struct homa_rpc *rpc)
{
	return rpc->state == HOMA_STATE_SERVING || rpc->state == HOMA_STATE_RESPONDING;
}

static inline bool homa_rpc_is_private(const struct homa_rpc *rpc)
{
	return rpc->private | rpc->piecemeal;
}

static inline bool homa_rpc_has_loan(const struct homa_rpc *rpc)
{
	return rpc->rx.sink.buffer || homa_source_is_zerocopy(&rpc->tx.source);
}

static inline struct homa_rpc *homa_rpc_hold(struct homa_rpc *rpc)
{
	refcount_inc(&rpc->refs);
	return rpc;
}

static inline void homa_rpc_count_sent(struct homa_rpc *rpc, u64 bytes)
{
	atomic64_add(bytes, &rpc->hsk->traffic.out);
	atomic64_add(bytes, &rpc->peer->traffic.out);
}

static inline void homa_rpc_count_received(struct homa_rpc *rpc, u64 bytes)
{
	atomic64_add(bytes, &rpc->hsk->traffic.in);
	atomic64_add(bytes, &rpc->peer->traffic.in);
}

/* A wait for an ack delays nobody, so it also stands for no wait at all. */
#define HOMA_WAIT_UNTIMED	HOMA_WAIT_ACK

static inline const struct homa_rule *homa_rpc_rule(const struct homa_rpc *rpc)
{
	return homa_outlet_rule(&rpc->hsk->outlet);
}

static inline void homa_rpc_bill_wait(const struct homa_rpc *rpc, u64 time)
{
	if (rpc->wait != HOMA_WAIT_LINK && rpc->wait != HOMA_WAIT_SCHEDULER)
		return;
	rcu_read_lock();
	homa_use(homa_rpc_rule(rpc),
		 rpc->wait == HOMA_WAIT_LINK ? HOMA_U_SEND_WAIT : HOMA_U_RECEIVE_WAIT, time);
	rcu_read_unlock();
}

/* Record the wait that ends @now, unless it goes on for the same @reason. */
static inline void homa_rpc_wait_for(struct homa_rpc *rpc, enum homa_wait_reason reason, u64 now)
{
	lockdep_assert_held(&rpc->lock);
	if (reason == rpc->wait)
		return;
	/* The caller may have read the clock before it got the lock. */
	now = max(now, rpc->wait_began);
	if (rpc->wait != HOMA_WAIT_UNTIMED)
		homa_observe(rpc->hsk->hn, rpc->wait, now - rpc->wait_began);
	if (static_branch_unlikely(&homa_policed))
		homa_rpc_bill_wait(rpc, now - rpc->wait_began);
	rpc->wait = reason;
	rpc->wait_began = now;
}

static inline void homa_rpc_set_alarm(struct homa_rpc *rpc, u64 when)
{
	lockdep_assert_held(&rpc->lock);
	homa_alarm_set(&rpc->hsk->alarms, &rpc->alarm, when);
}

/* Nothing tells us when a process exits, so we look now and then. */
static inline void homa_rpc_watch_owner(struct homa_rpc *rpc, u64 now)
{
	homa_rpc_set_alarm(rpc, now + homa_heartbeat(homa_patience(rpc->hsk->hn)));
}

static inline void __homa_rpc_unlist(struct homa_rpc *rpc)
{
	lockdep_assert_held(&rpc->hsk->lock);
	if (rpc->ready_list)
		list_del(&rpc->ready_node);
	WRITE_ONCE(rpc->ready_list, NULL);
}

void homa_rpc_set_state(struct homa_rpc *rpc, enum homa_rpc_state state);
enum homa_wait_reason homa_rpc_waits_for(const struct homa_rpc *rpc);
bool homa_rpc_is_draining(const struct homa_rpc *rpc);
void homa_rpc_count_loss(struct homa_rpc *rpc, u32 resent, u32 repaired);
void homa_rpc_notify(struct homa_rpc *rpc);
void __homa_rpc_update_drain(struct homa_rpc *rpc);

/* Call this when an RPC begins, and whenever it may have finished. */
static inline void homa_rpc_update_drain(struct homa_rpc *rpc)
{
	if (unlikely(READ_ONCE(rpc->hsk->draining)))
		__homa_rpc_update_drain(rpc);
}

#endif /* _HOMA_RPC_RPC_H */
