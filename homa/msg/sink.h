/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The bytes of an incoming message. Softirq queues its packets, and a reader copies them
 * through its own address space: to the pool, or to a buffer that its process has named.
 *
 * After a fork each process has its own copy of a private pool, and any of them may read
 * next. So a message then goes to the pool only when it is whole. If its packets must be
 * drained before that, it is gathered in the kernel.
 */
#ifndef _HOMA_MSG_SINK_H
#define _HOMA_MSG_SINK_H

#include "../base/metrics.h"
#include "../policy/ranges.h"
#include "buffer.h"
#include "inbox.h"

enum homa_sink_state {
	HOMA_SINK_FLOWING,
	HOMA_SINK_STALLED,	/* it has nowhere to go, and gets no grants */
	HOMA_SINK_PAUSED,	/* memory is short, so it gets none until a reader comes */
};

/* A message that is not for the pool stalls until the program names its buffer. */
enum homa_offer {
	HOMA_OFFER_NONE,
	HOMA_OFFER_DUE,		/* a reader will be told, once its head has arrived */
	HOMA_OFFER_MADE,
};

struct homa_sink {
	spinlock_t *lock;	/* its RPC's */
	u64 length;		/* 0 until the message begins */
	u64 received;
	struct homa_buffer *buffer;	/* if it has one, @space is unused */
	u32 queued_truesize;
	u8 state;
	u8 offer;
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

static inline u32 homa_sink_head_length(const struct homa_sink *sink)
{
	return min_t(u64, sink->length, HOMA_HEAD_BYTES);
}

static inline bool homa_sink_lacks_head(const struct homa_sink *sink)
{
	return sink->offer == HOMA_OFFER_DUE &&
	       homa_ranges_first_missing(&sink->ranges) < homa_sink_head_length(sink);
}

static inline bool homa_sink_can_offer(const struct homa_sink *sink)
{
	return sink->offer == HOMA_OFFER_DUE && !homa_sink_lacks_head(sink);
}

/* Returns what to report to the sender. Only a large message is never fetched again. */
static inline u64 homa_sink_progress(const struct homa_sink *sink)
{
	return homa_is_large(sink->length) ? homa_ranges_first_missing(&sink->ranges) : 0;
}

/* A message that is partly in a private pool may have to be fetched again. */
static inline bool homa_sink_may_restart(const struct homa_sink *sink)
{
	return (sink->copying || sink->begun) && !sink->space.inbox->mapping.shared;
}

bool homa_sink_begin(struct homa_sink *sink, u64 length, bool one_packet, bool private);
enum homa_counter homa_sink_add(struct homa_sink *sink, struct sk_buff *skb, u64 offset,
				bool awaited, bool granted, u64 now);
void homa_sink_read_head(const struct homa_sink *sink, u8 *head);
void homa_sink_purge(struct homa_sink *sink);
bool homa_sink_restart(struct homa_sink *sink, u64 view);
bool homa_sink_take(struct homa_sink *sink, struct homa_copy *copy);
int homa_sink_copy(struct homa_sink *sink, struct homa_copy *copy, u64 view);
void homa_sink_free(struct homa_sink *sink);

#endif /* _HOMA_MSG_SINK_H */
