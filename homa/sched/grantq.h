/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A link's receiving side: which messages are granted, the rate at which they arrive, and
 * the cutoffs that give unscheduled bytes their priorities.
 */
#ifndef _HOMA_SCHED_GRANTQ_H
#define _HOMA_SCHED_GRANTQ_H

#include <linux/hrtimer.h>

#include "../base/namespace.h"
#include "../policy/cutoffs.h"
#include "../policy/divide.h"

/* One tenant's incoming messages on one link */
struct homa_grant_share {
	struct homa_portion portion;
	atomic_t unpaid;		/* for one-packet messages; needs no lock */
	u64 restrained_until;		/* likewise for readers */
};

/* On whose account a message comes, and how. That may change while it arrives. */
struct homa_grant_place {
	struct homa_grant_share *share;
	const struct homa_terms *terms;
	u8 deference;
	bool shaped;
};

struct homa_grantq {
	spinlock_t lock;		/* a leaf; also for the shares and the nodes */
	struct homa_net *hn;		/* the device's, under RCU; see link.h */
	struct homa_grant_share *common;	/* the only one, while there is no policy */
	struct homa_cutoffs cutoffs;
	int generation;			/* of the settings behind @cutoffs */
	u64 restrained_until;		/* the latest of any share, or later; read unlocked */
	struct work_struct work;	/* passes on the share of a message that left */
	struct hrtimer timer;		/* runs that for a tenant that has had to wait */
	u64 timer_expires;
	struct homa_intake intake ____cacheline_aligned_in_smp;
	struct homa_divider divider;
	u64 last_arrival;		/* of part of a long message; needs no lock */
};

/* Grants that were decided under the lock, and are sent after it. Only RCU keeps their
 * nodes in being, so both must happen in one read-side section.
 */
struct homa_grant_batch {
	unsigned int count;
	struct homa_grant grants[HOMA_MAX_GRANTS];
};

/* Whether parts of long messages are arriving */
static inline bool homa_grantq_is_busy(const struct homa_grantq *grantq, const struct homa_rtt *rtt,
				       u64 now)
{
	return now < READ_ONCE(grantq->last_arrival) + homa_rtt_timeout(rtt) / 4;
}

void homa_grantq_init(struct homa_grantq *grantq, struct homa_grant_share *common, work_func_t run);
void homa_grantq_destroy(struct homa_grantq *grantq);
void homa_grantq_sample(struct homa_grantq *grantq, const struct homa_packet *first, u32 mss,
			u64 now);
void homa_grantq_arrival(struct homa_grantq *grantq, const struct homa_grant_place *place,
			 const struct homa_packet *pkt, u32 rtt, u64 now);
void homa_grantq_time(struct homa_grantq *grantq, const struct homa_packet *pkt, u32 rtt, u64 now);
void homa_grantq_cutoffs(struct homa_grantq *grantq, struct homa_packet *pkt);
void homa_grantq_plan(struct homa_grantq *grantq, struct homa_grant_batch *batch);
void homa_grantq_update(struct homa_grantq *grantq, struct homa_grant_node *node,
			const struct homa_grant_place *place, struct homa_progress *progress,
			u64 now, struct homa_grant_batch *batch);
void homa_grantq_remove(struct homa_grantq *grantq, struct homa_grant_node *node);
u32 homa_grantq_backlog(struct homa_grantq *grantq, const struct homa_grant_node *node);
void homa_grantq_overdue(struct homa_grantq *grantq, struct homa_grant_node *node,
			 const struct homa_rtt *rtt, bool again, u64 now,
			 struct homa_grant_batch *batch);

#endif /* _HOMA_SCHED_GRANTQ_H */
