/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Weighted fair sharing of one direction of a link. Each tenant's *service* is its bytes over
 * its weight, and the one with the least goes first. One that its cap or its windows hold
 * back naps, and leaves the link to the others. Times are in ns.
 */
#ifndef _HOMA_POLICY_FAIR_H
#define _HOMA_POLICY_FAIR_H

#include <linux/rbtree.h>
#include <linux/timerqueue.h>

#include "terms.h"

enum homa_claim_state { HOMA_CLAIM_IDLE, HOMA_CLAIM_READY, HOMA_CLAIM_NAPPING };

struct homa_claim {
	u64 service;		/* this wraps */
	u64 short_service;	/* for just the bytes that would rather not wait for a turn */
	u64 paid_until;		/* by its cap */
	u64 capped_at;		/* when that last made it nap */
	u8 state;
	struct rb_node by_service;
	struct timerqueue_node nap;
	struct homa_terms terms;
};

/* All zeros is the initial state. */
struct homa_fair {
	struct rb_root_cached ready;
	struct timerqueue_head napping;
	u64 most;		/* service that any has had */
	u64 least;		/* that any counts as having had */
	u64 credit;		/* as service, of the greatest weight since terms last changed */
	u32 top_weight;
	const struct homa_claim *latest;	/* to be charged */
	u64 latest_at;
	u64 other_at;		/* when another than that was charged */
};

struct homa_moment {
	u64 now;
	u64 wall_time;
};

/* Returns the earlier of two times, where 0 stands for never. */
static inline u64 homa_earlier(u64 a, u64 b)
{
	return min_not_zero(a, b);
}

void homa_claim_init(struct homa_claim *claim);
u64 homa_claim_opens(const struct homa_claim *claim, const struct homa_moment *at);
void homa_fair_want(struct homa_fair *fair, struct homa_claim *claim, bool wants);
void homa_fair_agree(struct homa_fair *fair, struct homa_claim *claim,
		     const struct homa_terms *terms);
void homa_fair_charge(struct homa_fair *fair, struct homa_claim *claim, u32 bytes, u32 pipe,
		      u64 now);
void homa_fair_count_short(struct homa_fair *fair, struct homa_claim *claim, u32 bytes);
struct homa_claim *homa_fair_next(struct homa_fair *fair, struct homa_claim *after,
				  const struct homa_moment *at);
u64 homa_fair_wake_time(struct homa_fair *fair);
bool homa_fair_leads(const struct homa_fair *fair, const struct homa_claim *claim, u64 service,
		     u32 bytes);
bool homa_fair_is_heavy(const struct homa_fair *fair, const struct homa_claim *claim);
u64 homa_fair_rival_seen(const struct homa_fair *fair, const struct homa_claim *claim);

#endif /* _HOMA_POLICY_FAIR_H */
