/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The bytes of an incoming message. Softirq queues its packets, and a reader copies them
 * to the pool through its own address space.
 *
 * After a fork each process has its own copy of a private pool, and any of them may read
 * next. So a message then goes to the pool only when it is whole. If its packets must be
 * drained before that, it is gathered in the kernel.
 */
#ifndef _HOMA_MSG_SINK_H
#define _HOMA_MSG_SINK_H

#include "../base/metrics.h"
#include "../policy/ranges.h"
#include "inbox.h"

enum homa_sink_state {
	HOMA_SINK_FLOWING,
	HOMA_SINK_STALLED,	/* it has no pool space, and gets no grants */
	HOMA_SINK_PAUSED,	/* memory is short, so it gets none until a reader comes */
};

struct homa_sink {
	spinlock_t *lock;	/* its RPC's */
	u32 length;		/* 0 until the message begins */
	u32 received;
	u32 queued_truesize;
	u8 state;
	bool resumed;		/* a reader has ended a pause before */
	bool copying;		/* a reader has taken packets from @queue */

	/* These four belong to whoever is @copying. */
	bool begun:1;		/* part of the message is in the pool */
	bool restarted:1;
	u64 view;		/* which copy of the pool has that part; see mapping.h */
	u8 *gathered;

	struct homa_ranges ranges;
	struct sk_buff_head queue;
	struct homa_space space;
};

/* Packets that a reader has taken, to copy them without the lock */
struct homa_copy {
	struct sk_buff_head queue;
	u32 truesize;
	bool whole;		/* no more will follow */
	bool gather;
};

/* @sink is all zeros. @alarm goes off when a stalled message should try for space again. */
static inline void homa_sink_init(struct homa_sink *sink, spinlock_t *lock,
				  struct homa_inbox *inbox, struct homa_sender *sender,
				  struct timerqueue_node *alarm, u64 now)
{
	sink->lock = lock;
	__skb_queue_head_init(&sink->queue);
	sink->space.inbox = inbox;
	sink->space.sender = sender;
	sink->space.alarm = alarm;
	sink->space.waiter.birth = now;
}

static inline bool homa_sink_complete(const struct homa_sink *sink)
{
	return sink->length && sink->received == sink->length;
}

/* A message that is partly in a private pool may have to be fetched again. */
static inline bool homa_sink_may_restart(const struct homa_sink *sink)
{
	return (sink->copying || sink->begun) && !sink->space.inbox->mapping.shared;
}

bool homa_sink_begin(struct homa_sink *sink, u32 length, bool one_packet, bool private);
enum homa_counter homa_sink_add(struct homa_sink *sink, struct sk_buff *skb, u32 offset,
				bool awaited, bool granted, u64 now);
void homa_sink_purge(struct homa_sink *sink);
bool homa_sink_restart(struct homa_sink *sink, u64 view);
bool homa_sink_take(struct homa_sink *sink, struct homa_copy *copy);
int homa_sink_copy(struct homa_sink *sink, struct homa_copy *copy, u64 view);
void homa_sink_free(struct homa_sink *sink);

#endif /* _HOMA_MSG_SINK_H */
