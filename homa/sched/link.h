/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A link is the two schedulers of one device, one for each direction. */
#ifndef _HOMA_SCHED_LINK_H
#define _HOMA_SCHED_LINK_H

#include "../net/ticket.h"
#include "grantq.h"
#include "sendq.h"

/* The table holds a reference until the device goes, and so does each scheduled message and
 * each ticket. Those may outlive the device and the namespace, so a link points to neither.
 * Its works and timers hold none: they are cancelled before it is freed, after a grace period.
 */
struct homa_link {
	struct hlist_node hash;
	int ifindex;
	refcount_t refs;
	struct rcu_work free_work;
	struct homa_grantq grantq ____cacheline_aligned_in_smp;
	struct homa_sendq sendq ____cacheline_aligned_in_smp;
};

int homa_links_start(void);
void homa_links_stop(void);
void homa_link_add(struct homa_net *hn, int ifindex, work_func_t send, work_func_t grant);
void homa_link_remove(struct homa_net *hn, int ifindex);
void homa_link_put(struct homa_link *link);
struct homa_ticket *homa_link_ticket(struct homa_link *link, u32 bytes, bool burst);
struct homa_ticket *homa_link_overtake(struct homa_link *link, u32 bytes);

/* Takes no reference. Returns NULL only for a device that is going away. */
static inline struct homa_link *homa_link_find(struct homa_net *hn, int ifindex)
{
	struct homa_link *link;

	hash_for_each_possible_rcu(hn->links, link, hash, ifindex, lockdep_rtnl_is_held())
		if (link->ifindex == ifindex)
			break;
	return link;
}

static inline struct homa_link *homa_link_hold(struct homa_link *link)
{
	return refcount_inc_not_zero(&link->refs) ? link : NULL;
}

#endif /* _HOMA_SCHED_LINK_H */
