// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "../base/compat.h"
#include "../base/switches.h"
#include "grantq.h"

/* One in eight one-packet messages is sampled, so that most never take the lock. */
#define HOMA_SAMPLE_BITS	3

void homa_grantq_init(struct homa_grantq *grantq, work_func_t run)
{
	spin_lock_init(&grantq->lock);
	homa_cutoffs_init(&grantq->cutoffs, get_random_u32());
	INIT_WORK(&grantq->work, run);
}

static noinline void update_cutoffs(struct homa_grantq *grantq, const struct homa_net *hn, u32 mss)
{
	int levels = homa_setting(hn, num_priorities), i;
	u32 fixed[HOMA_PRIORITIES], any = 0;

	lockdep_assert_held(&grantq->lock);
	for (i = 0; i < HOMA_PRIORITIES; i++) {
		fixed[i] = homa_setting(hn, unsched_cutoffs[i]);
		any |= fixed[i];
	}
	if (any)
		homa_cutoffs_fix(&grantq->cutoffs, levels, fixed);
	else
		homa_cutoffs_compute(&grantq->cutoffs, levels, mss);
	grantq->intake.grants.top_priority = grantq->cutoffs.top_scheduled;
}

/* Count a new message, of which @first has arrived, toward the choice of cutoffs. If
 * more of it follows, time that.
 */
void homa_grantq_sample(struct homa_grantq *grantq, const struct homa_net *hn,
			const struct homa_packet *first, u32 mss, u64 now)
{
	/* Pairs with the release in homa_sysctl_handler(). */
	int generation = smp_load_acquire(&hn->settings.generation);
	bool stale = generation != READ_ONCE(grantq->generation);
	bool one_packet = first->length == first->message_length;

	if (one_packet && !stale && hash_64(first->id ^ 1, HOMA_SAMPLE_BITS))
		return;
	spin_lock(&grantq->lock);
	if (stale)
		WRITE_ONCE(grantq->generation, generation);
	if (homa_cutoffs_sample(&grantq->cutoffs, first->message_length, first->incoming,
				one_packet ? BIT(HOMA_SAMPLE_BITS) : 1) || stale)
		update_cutoffs(grantq, hn, mss);
	if (first->message_length > mss)
		homa_rate_train_begins(&grantq->intake.rate, first, now);
	spin_unlock(&grantq->lock);
}

noinline void homa_grantq_time(struct homa_grantq *grantq, const struct homa_packet *pkt, u32 rtt,
			       u64 now)
{
	spin_lock(&grantq->lock);
	homa_rate_train_arrival(&grantq->intake.rate, pkt, rtt, now);
	spin_unlock(&grantq->lock);
}

/* Fill in a CUTOFFS packet. */
noinline void homa_grantq_cutoffs(struct homa_grantq *grantq, struct homa_packet *pkt)
{
	spin_lock(&grantq->lock);
	memcpy(pkt->cutoffs, grantq->cutoffs.largest, sizeof(pkt->cutoffs));
	pkt->cutoff_version = grantq->cutoffs.version;
	spin_unlock(&grantq->lock);
}

static void plan(struct homa_grantq *grantq, struct homa_grant_batch *batch)
{
	lockdep_assert_held(&grantq->lock);
	RCU_LOCKDEP_WARN(!rcu_read_lock_held(), "the batch needs RCU");
	batch->count = homa_intake_plan(&grantq->intake, batch->grants);
}

void homa_grantq_plan(struct homa_grantq *grantq, struct homa_grant_batch *batch)
{
	spin_lock(&grantq->lock);
	plan(grantq, batch);
	spin_unlock(&grantq->lock);
}

void homa_grantq_update(struct homa_grantq *grantq, const struct homa_net *hn,
			struct homa_grant_node *node, struct homa_progress *progress, u64 now,
			struct homa_grant_batch *batch)
{
	spin_lock(&grantq->lock);
	grantq->intake.grants.max_outstanding = homa_setting(hn, max_incoming);
	grantq->intake.grants.ignore_size = homa_switch(no_receiver_srpt);
	homa_intake_update(&grantq->intake, node, progress, now);
	plan(grantq, batch);
	spin_unlock(&grantq->lock);
}

/* The message is leaving early. Its caller cannot send grants, so the work does that. */
noinline void homa_grantq_remove(struct homa_grantq *grantq, struct homa_grant_node *node)
{
	spin_lock(&grantq->lock);
	if (node->active)
		queue_work(homa_bh_wq, &grantq->work);
	homa_grant_remove(&grantq->intake.grants, node);
	spin_unlock(&grantq->lock);
}

/* Returns how many round trips' worth of other messages may be ahead in the switch. */
u32 homa_grantq_backlog(struct homa_grantq *grantq, const struct homa_grant_node *node)
{
	struct homa_grants *grants = &grantq->intake.grants;
	u32 backlog = 0;

	spin_lock(&grantq->lock);
	if (node->active)
		backlog = DIV_ROUND_UP(grants->outstanding - node->outstanding, grants->pipe);
	spin_unlock(&grantq->lock);
	return min_t(u32, backlog, HOMA_MAX_GRANTS);
}

/* The message's granted bytes are overdue, so another may get its share. While other bytes
 * arrive, these are probably just queued in the switch. But if they are overdue @again, it
 * takes a full link to excuse them, or a trickle could keep the link from filling.
 */
void homa_grantq_overdue(struct homa_grantq *grantq, struct homa_grant_node *node,
			 const struct homa_rtt *rtt, bool again, u64 now,
			 struct homa_grant_batch *batch)
{
	struct homa_intake *intake = &grantq->intake;

	spin_lock(&grantq->lock);
	if (!homa_grantq_is_busy(grantq, rtt, now) ||
	    (again && !homa_rate_saturated(&intake->rate, homa_sample_interval(rtt), now)))
		homa_grant_remove(&intake->grants, node);
	plan(grantq, batch);
	spin_unlock(&grantq->lock);
}
