/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Divides a link's grants among tenants. Granting in fair order is not enough: a tenant whose
 * window is full lets the others go next, and their bytes then queue in front of its own. So
 * a tenant that leads gets nothing while the others keep the link full. Times are in ns.
 */
#ifndef _HOMA_POLICY_DIVIDE_H
#define _HOMA_POLICY_DIVIDE_H

#include "fair.h"
#include "intake.h"

/* One tenant's incoming messages on one link */
struct homa_portion {
	struct homa_claim claim;
	struct homa_ranking ranking;
};

/* All zeros is the initial state. */
struct homa_divider {
	struct homa_fair fair;
	u64 full_until;		/* what has arrived would fill the link for this long */
	u64 saturated_at;	/* when that last reached its limit */
	u64 flooded_until;	/* likewise for the bytes that came without grants */
	u64 flooded_at;
	u64 excused_until;	/* those that lag have left the link idle, so nobody waits */
	u32 full_rate;		/* in bytes per millisecond; 0 if unknown */
	u8 excuses;		/* since the last time that they caught up */
};

static inline void homa_divide_note(struct homa_divider *divider, struct homa_portion *portion)
{
	homa_fair_want(&divider->fair, &portion->claim, homa_ranking_wants(&portion->ranking));
}

void homa_divide_gauge(struct homa_divider *divider, const struct homa_rate *rate, u32 rtt);
void homa_divide_arrival(struct homa_divider *divider, const struct homa_intake *intake,
			 struct homa_portion *portion, u32 bytes, u32 cost, u64 now);
void homa_divide_short(struct homa_divider *divider, const struct homa_intake *intake,
		       struct homa_portion *portion, u32 cost, u64 now);
unsigned int homa_divide_plan(struct homa_divider *divider, struct homa_intake *intake,
			      const struct homa_moment *at,
			      struct homa_grant plan[HOMA_MAX_GRANTS], u64 *wake);
bool homa_divide_restrains(const struct homa_divider *divider, const struct homa_intake *intake,
			   const struct homa_portion *portion, u64 now);

#endif /* _HOMA_POLICY_DIVIDE_H */
