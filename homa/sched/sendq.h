/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A link's send queue: which tenant and which of its messages sends the next burst, how much
 * of it, and when.
 */
#ifndef _HOMA_SCHED_SENDQ_H
#define _HOMA_SCHED_SENDQ_H

#include <linux/hrtimer.h>

#include "../base/namespace.h"
#include "../policy/fair.h"
#include "../policy/straggle.h"
#include "strand.h"

/* One tenant's outgoing messages on one link */
struct homa_send_share {
	struct homa_claim claim;
	struct homa_srpt queue;
	struct list_head apart;		/* its strands that are awake, of each kind */
	struct list_head paced;
	struct homa_send_node *scout;	/* in @queue; it goes next */
	u64 stuck_at;			/* when a guest's burst was last written off, or 0 */
	bool paced_next;		/* they take turns with @queue */

	/* For skip.c, which reads these without the lock */
	u32 lone_queued;		/* one-packet messages that could not skip the queue */
	bool leads;			/* by those alone */
	atomic_t unpaid;		/* the cost of those that did, until it is charged */
	atomic_t skipped;		/* and that which the device has */
};

struct homa_sendq {
	spinlock_t lock;		/* a leaf; also for the shares and the nodes */
	struct homa_net *hn;		/* the device's, under RCU; see link.h */
	struct net_device __rcu *dev;
	struct homa_fair fair;
	struct homa_feeder feeder;
	struct homa_strands strands;
	struct homa_stragglers stragglers;
	u32 straggler;			/* the latest such flow; only ever exchanged */
	struct homa_send_share *suspect;	/* had the last of @feeder's bursts, as a guest */
	u32 last_flow;			/* that had one of those */
	unsigned long qdisc_seen;	/* in jiffies */
	struct work_struct work;	/* runs the queue */
	struct delayed_work watchdog;
	struct hrtimer pacer;
	u64 pacer_expires;
};

/* An outgoing message's place in the queue. Its owner sets @srpt.birth, and @flow to @lone. */
struct homa_send_node {
	struct homa_srpt_node srpt;
	struct homa_send_share *share;	/* these two count only while it is queued */
	struct homa_strand *strand;
	u32 unsent;			/* up to a limit */
	u32 flow;			/* a hash of what a qdisc may classify by; odd */
	u32 quantum;			/* these two change without a lock */
	u16 mss;
	bool guest;			/* it passes through a container's devices first */
	bool delayed;			/* and through a queue there */
	bool lone;			/* it is one packet */
	bool claimed;			/* a CPU took it off the queue for one burst */
};

/* What a message has to send, and on whose account. That may change while it is sent. */
struct homa_send_offer {
	u64 unsent;			/* in all, or 0 if it may send no more yet */
	struct homa_send_share *share;
	const struct homa_terms *terms;
	u64 *pace;			/* its socket's; see homa_pace() */
	u64 pacing_rate;		/* likewise; 0 for none */
	u8 deference;			/* the lowest goes first, whatever its size */
};

/* A message's turn to send. Only RCU keeps its @node in being. */
struct homa_send_turn {
	struct homa_send_node *node;	/* NULL if it is nobody's turn */
	struct homa_send_share *share;
	struct homa_strand *strand;	/* if that is apart; the turn is one of its users */
	u64 time;
	u32 bytes;
	bool contested;			/* tenants are taking turns */
	bool shaped;			/* something other than the link has held it back */
};

void homa_send_share_init(struct homa_send_share *share);
void homa_sendq_init(struct homa_sendq *sendq, work_func_t run);
void homa_sendq_destroy(struct homa_sendq *sendq);
void homa_sendq_offer(struct homa_sendq *sendq, struct homa_send_node *node,
		      const struct homa_send_offer *offer);
void homa_sendq_remove(struct homa_sendq *sendq, struct homa_send_node *node);
void homa_sendq_claim(struct homa_sendq *sendq, struct homa_send_turn *turn);
void homa_sendq_pass(struct homa_sendq *sendq, struct homa_send_turn *turn, u32 overhead,
		     const struct homa_send_offer *offer, bool more);
void homa_sendq_forfeit(struct homa_sendq *sendq, struct homa_send_turn *turn);
void __homa_sendq_charge(struct homa_sendq *sendq, struct homa_send_share *share, u32 cost,
			 bool lone, u64 now);

#endif /* _HOMA_SCHED_SENDQ_H */
