/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The schedulers of one device, one for each direction. */
#ifndef _HOMA_LINK_H
#define _HOMA_LINK_H

#include <linux/hrtimer.h>
#include <linux/refcount.h>
#include <linux/workqueue.h>

#include "../policy/budget.h"
#include "../policy/cutoffs.h"
#include "../policy/grant.h"
#include "../policy/srpt.h"
#include "net.h"

struct homa_link_tx {
	spinlock_t lock;		/* a leaf; also for the queued nodes */
	struct homa_srpt queue;
	struct homa_budget budget;
	u64 idle_at;			/* when pacing by link_mbps */
	bool waiting;			/* for a completion, which takes no lock */
	atomic_t in_flight;
	struct work_struct work;
	struct delayed_work watchdog;
	struct hrtimer pacer;
};

struct homa_link_rx {
	spinlock_t lock;		/* a leaf; also for the scheduled nodes */
	struct homa_grants grants;
	struct homa_rate rate;
	struct homa_cutoffs cutoffs;
	u64 last_arrival;		/* of a multi-packet message; no lock */
	int generation;			/* of the settings behind @cutoffs */
	struct work_struct work;
};

/* References: the table's, until the device goes; one for each scheduled
 * message; and one for each burst in flight. Those may outlive the device and
 * the namespace, so a link points to neither. Its work and timer hold no
 * reference: they are cancelled before it is freed, after a grace period.
 */
struct homa_link {
	int ifindex;
	refcount_t refs;
	struct rcu_work free_work;
	struct homa_link_rx rx ____cacheline_aligned_in_smp;
	struct homa_link_tx tx ____cacheline_aligned_in_smp;
};

int homa_links_start(void);
void homa_links_stop(void);
void homa_links_exit(struct homa_net *hn);

struct homa_link *homa_link_add(struct homa_net *hn, int ifindex);
void homa_link_forget(struct homa_net *hn, int ifindex);
void homa_link_release(struct homa_link *link);

static inline unsigned int homa_link_slot(unsigned int ifindex)
{
	return ifindex % HOMA_LINK_HINTS;
}

/* Under RCU; takes no reference. NULL if memory is short. */
static inline struct homa_link *homa_link_find(struct homa_net *hn, int ifindex)
{
	struct homa_link *link;

	link = rcu_dereference(hn->link_hints[homa_link_slot(ifindex)]);
	if (likely(link && link->ifindex == ifindex))
		return link;
	return xa_load(&hn->links, ifindex) ?: homa_link_add(hn, ifindex);
}

/* Any context. */
static inline void homa_link_put(struct homa_link *link)
{
	if (link && refcount_dec_and_test(&link->refs))
		homa_link_release(link);
}

static inline struct homa_link *homa_link_hold(struct homa_link *link)
{
	return link && refcount_inc_not_zero(&link->refs) ? link : NULL;
}

/* Supplied by the paths, which run the schedulers. */
void homa_transmit_init(struct homa_link_tx *tx);
void homa_granting_init(struct homa_link_rx *rx);

#endif /* _HOMA_LINK_H */
