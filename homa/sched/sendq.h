/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A link's send queue: which message sends the next burst, how much of it, and when. */
#ifndef _HOMA_SCHED_SENDQ_H
#define _HOMA_SCHED_SENDQ_H

#include <linux/hrtimer.h>

#include "../base/namespace.h"
#include "../policy/budget.h"
#include "../policy/srpt.h"

struct homa_sendq {
	spinlock_t lock;		/* a leaf; also for the nodes */
	struct homa_srpt queue;
	struct homa_budget budget;
	bool waiting;			/* for a completion, which takes no lock */
	atomic_t in_flight;
	atomic_t issued;		/* counts the bytes of bursts, and wraps */
	u32 retired;			/* its value at the newest burst that has left */
	atomic64_t last_completion;	/* of a burst */
	struct work_struct work;	/* runs the queue */
	struct delayed_work watchdog;
	struct hrtimer pacer;
};

/* An outgoing message's place in the queue. Its owner sets @srpt.birth, and @hn to @mss. */
struct homa_send_node {
	struct homa_srpt_node srpt;
	const struct homa_net *hn;
	u32 quantum;			/* these two change without a lock */
	u16 mss;
	bool claimed;			/* a CPU took it off the queue for one burst */
	u64 unsent;
};

/* A message's turn to send. Only RCU keeps its @node in being. */
struct homa_send_turn {
	struct homa_send_node *node;	/* NULL if it is nobody's turn */
	u64 time;
	u32 bytes;
};

/* Bytes that the device has */
struct homa_issue {
	u32 bytes;
	u32 issued;
	bool burst;
};

void homa_sendq_init(struct homa_sendq *sendq, work_func_t run);
void homa_sendq_destroy(struct homa_sendq *sendq);
void homa_sendq_offer(struct homa_sendq *sendq, struct homa_send_node *node, u64 unsent);
void homa_sendq_remove(struct homa_sendq *sendq, struct homa_send_node *node);
void homa_sendq_claim(struct homa_sendq *sendq, struct homa_send_turn *turn);
void homa_sendq_pass(struct homa_sendq *sendq, struct homa_send_turn *turn, u32 overhead,
		     u64 unsent, bool more);
struct homa_issue homa_sendq_issue(struct homa_sendq *sendq, u32 bytes, bool burst);
void homa_sendq_complete(struct homa_sendq *sendq, const struct homa_issue *issue);

#endif /* _HOMA_SCHED_SENDQ_H */
