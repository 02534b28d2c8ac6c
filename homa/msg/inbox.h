/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A socket's buffer pool: which incoming message gets space in it, and which must wait. */
#ifndef _HOMA_MSG_INBOX_H
#define _HOMA_MSG_INBOX_H

#include "../base/alarm.h"
#include "../policy/turn.h"
#include "borrower.h"
#include "charge.h"
#include "mapping.h"

/* What one peer is sending to all the sockets of the namespace */
struct homa_sender {
	atomic_t arriving;		/* pool bytes of its incomplete messages */
	u8 slot;			/* in each socket's arrays; other peers may share it */
};

struct homa_inbox {
	struct homa_charges *charges;
	struct homa_alarms *alarms;
	struct homa_mapping mapping;
	struct homa_borrowers borrowers;
	u64 limit;			/* these two are SO_HOMA_LARGE */
	u32 offer_above;
	wait_queue_head_t callers;	/* private waiters, who do chores meanwhile */
	atomic_t loans;			/* RPCs that have an owner */
	bool wake_all;			/* some reader cannot take every owned RPC */
	int invited;			/* a reader is ready for one more packet */

	spinlock_t *lock;		/* the socket's; for the rest */
	struct homa_pool *pool;		/* set once */
	u64 undelivered;		/* pool bytes of messages that are not yet read */
	struct list_head ready;		/* messages that are complete, failed or paused */
	struct list_head owned;		/* events that only one process may take */
	struct list_head chores;	/* copying or feeding that only one may do */
	struct list_head later;		/* parts that are worth copying, and late requests */
	u32 num_stalled;
	struct homa_srpt stalled;	/* messages that wait for space */
	struct homa_turn turn;		/* of the oldest of those */
	u32 arriving[256];		/* for each sender's slot */
};

/* One message's claim on the pool. A message that gets space while it is stalled cannot
 * be locked from here, so its @alarm goes off instead.
 */
struct homa_space {
	struct homa_inbox *inbox;
	struct homa_sender *sender;
	struct timerqueue_node *alarm;
	u32 length;
	bool one_packet;
	bool private;			/* it is read only by a thread that asks for it */

	/* Under the socket's lock */
	bool placed;			/* @bpages are ours, and do not change */
	u32 arriving;			/* how much is counted against @sender */
	struct homa_srpt_node waiter;
	u32 bpages[HOMA_MAX_BPAGES];
};

static inline bool homa_inbox_readable(const struct homa_inbox *inbox)
{
	return !list_empty(&inbox->ready) || !list_empty(&inbox->later);
}

void homa_inbox_init(struct homa_inbox *inbox, struct homa_charges *charges,
		     struct homa_alarms *alarms);
int homa_inbox_set_pool(struct homa_inbox *inbox, void __user *start, u64 length);
struct homa_borrower *homa_inbox_borrower(struct homa_inbox *inbox);
u32 homa_inbox_take_back(struct homa_inbox *inbox, const u32 *offsets, u32 count);

bool homa_space_claim(struct homa_space *space);
void homa_space_filled(struct homa_space *space);
void homa_space_free(struct homa_space *space);
void __homa_space_withdraw(struct homa_space *space);
void __homa_space_lend(struct homa_space *space, struct homa_borrower *borrower, u32 *offsets);

#endif /* _HOMA_MSG_INBOX_H */
