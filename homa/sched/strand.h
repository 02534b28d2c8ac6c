/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A strand takes messages that cannot go at the link's pace out of their tenant's queue, so that
 * they hold up no others. It has those of a socket with a pacing rate, or of a flow that something
 * below us holds back. The second kind is *apart*: it has a budget of its own.
 *
 * The send queue's lock covers everything here, unless noted.
 */
#ifndef _HOMA_SCHED_STRAND_H
#define _HOMA_SCHED_STRAND_H

#include <linux/llist.h>
#include <linux/timerqueue.h>

#include "../policy/srpt.h"
#include "feeder.h"

struct homa_send_share;

/* The table frees it some time after the last user has gone. */
struct homa_strand {
	struct rb_node by_key;
	struct list_head by_age;
	struct homa_send_share *share;
	unsigned long key;	/* the address of a socket's pace, or else a flow, which is odd */
	atomic_t users;		/* its messages, its tickets, and @done while that is listed */

	struct homa_srpt queue;
	struct list_head node;	/* in its share, while it has messages and is awake */
	struct timerqueue_node nap;
	bool napping;
	u64 napped_at;

	struct homa_feeder feeder;
	u64 straggled_at;	/* needs no lock; 0 if it never has */
	struct llist_node done;
	int listed;		/* that is; only ever exchanged */
};

struct homa_strands {
	struct rb_root by_key;
	struct list_head by_age;
	struct timerqueue_head napping;
	struct llist_head done;	/* those that a completion has woken; needs no lock */
};

/* Unless a flow straggles again within this time, it rejoins the others. */
#define HOMA_APART_NS		NSEC_PER_SEC

static inline bool homa_strand_is_apart(const struct homa_strand *strand, u64 now)
{
	u64 straggled_at = READ_ONCE(strand->straggled_at);

	return straggled_at && now < straggled_at + HOMA_APART_NS;
}

/* This needs no lock. */
static inline void homa_strand_put(struct homa_strand *strand)
{
	atomic_dec_return_release(&strand->users);
}

void homa_strands_init(struct homa_strands *strands);
void homa_strands_free(struct homa_strands *strands);
struct homa_strand *homa_strand_find(struct homa_strands *strands, struct homa_send_share *share,
				     unsigned long key, bool create, u64 now);
void homa_strand_nap(struct homa_strands *strands, struct homa_strand *strand, u64 until, u64 now);
void homa_strand_rest(struct homa_strands *strands, struct homa_strand *strand);
void homa_strand_done(struct homa_strands *strands, struct homa_strand *strand);
struct homa_strand *homa_strands_wake(struct homa_strands *strands, u64 now);
u64 homa_strands_wake_time(struct homa_strands *strands);

#endif /* _HOMA_SCHED_STRAND_H */
