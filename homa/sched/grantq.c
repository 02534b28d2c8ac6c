// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "../base/compat.h"
#include "../base/switches.h"
#include "../base/tenant.h"
#include "grantq.h"

/* One in eight one-packet messages is sampled, so that most never take the lock. */
#define HOMA_SAMPLE_BITS	3

/* Roughly what a packet takes of a link besides its payload */
#define HOMA_PACKET_OVERHEAD	96

/* Unless its arrivals show otherwise, a tenant's senders stay restrained for this long. */
#define HOMA_RESTRAINT_NS	NSEC_PER_SEC

static enum hrtimer_restart homa_grant_timer_expired(struct hrtimer *timer)
{
	queue_work(homa_bh_wq, &container_of(timer, struct homa_grantq, timer)->work);
	return HRTIMER_NORESTART;
}

void homa_grantq_init(struct homa_grantq *grantq, struct homa_grant_share *common, work_func_t run)
{
	spin_lock_init(&grantq->lock);
	grantq->common = common;
	homa_hrtimer_setup(&grantq->timer, homa_grant_timer_expired, HRTIMER_MODE_ABS);
	homa_cutoffs_init(&grantq->cutoffs, get_random_u32());
	INIT_WORK(&grantq->work, run);
}

/* No message is left, so the work cannot start the timer again. */
void homa_grantq_destroy(struct homa_grantq *grantq)
{
	hrtimer_cancel(&grantq->timer);
	cancel_work_sync(&grantq->work);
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
void homa_grantq_sample(struct homa_grantq *grantq, const struct homa_packet *first, u32 mss,
			u64 now)
{
	const struct homa_net *hn = READ_ONCE(grantq->hn);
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

/* Under a policy, this hears of all DATA. What no grant has paid for is charged now. */
noinline void homa_grantq_arrival(struct homa_grantq *grantq, const struct homa_grant_place *place,
				  const struct homa_packet *pkt, u32 rtt, u64 now)
{
	struct homa_grant_share *share = place->share;
	u32 cost = pkt->length, packets = 1;
	bool restrained;

	if (pkt->length == pkt->message_length) {
		cost = homa_run_up(&share->unpaid, homa_cost_of(pkt->length));
		if (!cost)
			return;
		packets = cost / homa_cost_of(pkt->length);
	}
	spin_lock(&grantq->lock);
	homa_fair_agree(&grantq->divider.fair, &share->portion.claim, place->terms);
	homa_divide_gauge(&grantq->divider, &grantq->intake.rate, rtt);
	homa_divide_arrival(&grantq->divider, &grantq->intake, &share->portion,
			    cost + packets * HOMA_PACKET_OVERHEAD,
			    pkt->retransmit || pkt->offset < pkt->incoming ? cost : 0, now);
	if (pkt->offset < max_t(u32, pkt->incoming, HOMA_FIRST_WINDOW))
		homa_divide_short(&grantq->divider, &grantq->intake, &share->portion, cost, now);
	restrained = homa_divide_restrains(&grantq->divider, &grantq->intake, &share->portion, now);
	WRITE_ONCE(share->restrained_until, restrained ? now + HOMA_RESTRAINT_NS : 0);
	if (share->restrained_until > grantq->restrained_until)
		WRITE_ONCE(grantq->restrained_until, now + 2 * HOMA_RESTRAINT_NS);
	spin_unlock(&grantq->lock);
}

static struct homa_portion *portion_of(const struct homa_grant_node *node)
{
	return container_of(node->ranking, struct homa_portion, ranking);
}

static void remove_node(struct homa_grantq *grantq, struct homa_grant_node *node)
{
	homa_grant_remove(&grantq->intake.grants, node);
	homa_divide_note(&grantq->divider, portion_of(node));
}

static noinline unsigned int divide(struct homa_grantq *grantq, struct homa_grant *grants)
{
	struct homa_moment at = homa_moment(ktime_get_ns());
	unsigned int count;
	u64 wake;

	/* The policy may be new since its messages were last planned. */
	homa_divide_note(&grantq->divider, &grantq->common->portion);
	count = homa_divide_plan(&grantq->divider, &grantq->intake, &at, grants, &wake);
	/* Arrivals keep putting this time off, and going off early is cheaper than following. */
	if (wake && (wake < grantq->timer_expires || grantq->timer_expires <= at.now)) {
		grantq->timer_expires = wake;
		hrtimer_start(&grantq->timer, wake, HRTIMER_MODE_ABS);
	}
	return count;
}

static void plan(struct homa_grantq *grantq, struct homa_grant_batch *batch)
{
	lockdep_assert_held(&grantq->lock);
	RCU_LOCKDEP_WARN(!rcu_read_lock_held(), "the batch needs RCU");
	if (static_branch_unlikely(&homa_policed))
		batch->count = divide(grantq, batch->grants);
	else
		batch->count = homa_intake_plan(&grantq->intake, &grantq->common->portion.ranking,
						batch->grants);
}

void homa_grantq_plan(struct homa_grantq *grantq, struct homa_grant_batch *batch)
{
	spin_lock(&grantq->lock);
	plan(grantq, batch);
	spin_unlock(&grantq->lock);
}

void homa_grantq_update(struct homa_grantq *grantq, struct homa_grant_node *node,
			const struct homa_grant_place *place, struct homa_progress *progress,
			u64 now, struct homa_grant_batch *batch)
{
	struct homa_portion *portion = &place->share->portion;
	const struct homa_net *hn = READ_ONCE(grantq->hn);

	spin_lock(&grantq->lock);
	if (unlikely(node->ranking != &portion->ranking || node->deference != place->deference ||
		     node->shaped != place->shaped)) {
		remove_node(grantq, node);
		node->ranking = &portion->ranking;
		node->deference = place->deference;
		node->shaped = place->shaped;
	}
	grantq->intake.grants.max_outstanding = homa_setting(hn, max_incoming);
	grantq->intake.grants.ignore_size = homa_switch(no_receiver_srpt);
	progress->withheld = portion->claim.state == HOMA_CLAIM_NAPPING;
	homa_intake_update(&grantq->intake, node, progress, now);
	if (static_branch_unlikely(&homa_policed)) {
		homa_fair_agree(&grantq->divider.fair, &portion->claim, place->terms);
		homa_divide_note(&grantq->divider, portion);
	}
	plan(grantq, batch);
	spin_unlock(&grantq->lock);
}

/* The message is leaving early. Its caller cannot send grants, so the work does that. */
noinline void homa_grantq_remove(struct homa_grantq *grantq, struct homa_grant_node *node)
{
	spin_lock(&grantq->lock);
	if (node->active)
		queue_work(homa_bh_wq, &grantq->work);
	remove_node(grantq, node);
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
		remove_node(grantq, node);
	plan(grantq, batch);
	spin_unlock(&grantq->lock);
}
