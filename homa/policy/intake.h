/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What a link takes in: its grants, and the measurements that size them. The owner's lock
 * covers it, but the inline functions need none.
 */
#ifndef _HOMA_POLICY_INTAKE_H
#define _HOMA_POLICY_INTAKE_H

#include "grant.h"
#include "overtaking.h"

/* All zeros is the initial state. */
struct homa_intake {
	struct homa_grants grants;
	struct homa_rate rate;
	struct homa_overtaking overtaking;
	u64 contended_until;
	u64 shared_until;		/* likewise, but ECN marks and shaping count too */
	u64 slack_at;
	u32 slack;		/* see adjust_slack() */
};

/* News of a scheduled message */
struct homa_progress {
	struct homa_window window;
	u64 received;
	u32 bytes;			/* that have just arrived */
	u32 interval;			/* for a sample, or 0 if that is unknown */
	bool wants_grants;
	bool withheld;			/* its tenant's cap or windows keep grants from it */
	bool congested;			/* cleared if the queue is probably our own */
};

/* Whether several senders have lately had grants at once */
static inline bool homa_intake_is_contended(const struct homa_intake *intake, u64 now)
{
	return now < READ_ONCE(intake->contended_until);
}

/* Returns true if the caller should now check whether priorities work. */
static inline bool homa_intake_check_due(struct homa_intake *intake, const struct homa_rtt *rtt,
					 u64 now)
{
	return homa_intake_is_contended(intake, now) &&
	       homa_overtaking_due(&intake->overtaking, rtt, now);
}

/* Describe the path from a peer. @fixed_rate is the operator's, or 0. */
static inline struct homa_path homa_intake_path(const struct homa_intake *intake, u32 fixed_rate,
						const struct homa_rtt *rtt, u32 mss, u64 now)
{
	bool crowded = homa_overtaking_is_absent(&intake->overtaking) &&
		       homa_intake_is_contended(intake, now);

	return (struct homa_path) {
		.rate = fixed_rate ?: READ_ONCE(intake->rate.best),
		.rtt = crowded ? homa_rtt_unqueued(rtt) : homa_rtt_unloaded(rtt),
		.slack = READ_ONCE(intake->slack),
		.quantum = homa_rtt_quantum(rtt),
		.mss = mss,
		.crowded = crowded,
		.lone = now >= READ_ONCE(intake->shared_until),
	};
}

static inline void homa_intake_note_idle(struct homa_intake *intake)
{
	if (!intake->grants.num_active)
		homa_rate_pause(&intake->rate);
}

void homa_intake_update(struct homa_intake *intake, struct homa_grant_node *node,
			struct homa_progress *progress, u64 now);
unsigned int homa_intake_plan(struct homa_intake *intake, struct homa_ranking *ranking,
			      struct homa_grant plan[HOMA_MAX_GRANTS]);

#endif /* _HOMA_POLICY_INTAKE_H */
