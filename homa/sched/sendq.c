// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "../base/compat.h"
#include "../base/switches.h"
#include "../base/tenant.h"
#include "../net/qdisc.h"
#include "sendq.h"

#define HOMA_FRAMING_BYTES	38
#define HOMA_STALL_NS		(HOMA_STALL_MS * NSEC_PER_MSEC)

static enum hrtimer_restart homa_pacer_expired(struct hrtimer *timer)
{
	queue_work(homa_bh_wq, &container_of(timer, struct homa_sendq, pacer)->work);
	return HRTIMER_NORESTART;
}

static void homa_sendq_watchdog(struct work_struct *work)
{
	struct homa_sendq *sendq = container_of(work, struct homa_sendq, watchdog.work);
	u64 now = ktime_get_ns();

	spin_lock_bh(&sendq->lock);
	if (sendq->feeder.waiting) {
		if (homa_feeder_write_off(&sendq->feeder, now) && sendq->suspect)
			sendq->suspect->stuck_at = now;
		queue_work(homa_bh_wq, &sendq->work);
	}
	spin_unlock_bh(&sendq->lock);
}

void homa_send_share_init(struct homa_send_share *share)
{
	homa_claim_init(&share->claim);
	INIT_LIST_HEAD(&share->apart);
	INIT_LIST_HEAD(&share->paced);
}

void homa_sendq_init(struct homa_sendq *sendq, work_func_t run)
{
	spin_lock_init(&sendq->lock);
	homa_strands_init(&sendq->strands);
	INIT_WORK(&sendq->work, run);
	INIT_DELAYED_WORK(&sendq->watchdog, homa_sendq_watchdog);
	homa_hrtimer_setup(&sendq->pacer, homa_pacer_expired, HRTIMER_MODE_ABS);
}

/* The queue is empty, so the work cannot start either timer again. */
void homa_sendq_destroy(struct homa_sendq *sendq)
{
	hrtimer_cancel(&sendq->pacer);
	cancel_delayed_work_sync(&sendq->watchdog);
	cancel_work_sync(&sendq->work);
	homa_strands_free(&sendq->strands);
}

static void note_share(struct homa_sendq *sendq, struct homa_send_share *share)
{
	homa_fair_want(&sendq->fair, &share->claim,
		       homa_srpt_shortest(&share->queue) || !list_empty(&share->apart) ||
		       !list_empty(&share->paced));
}

/* Give the strand its turns, if it is awake and has messages, or else take them away. */
static noinline void note_strand(struct homa_sendq *sendq, struct homa_strand *strand, u64 now)
{
	struct homa_send_share *share = strand->share;

	if (!homa_srpt_shortest(&strand->queue))
		homa_strand_rest(&sendq->strands, strand);
	else if (!strand->napping)
		list_move_tail(&strand->node, homa_strand_is_apart(strand, now) ? &share->apart :
										  &share->paced);
	note_share(sendq, share);
}

/* A container can keep its own packets for ever, and then they never straggle. It could do so with
 * one new flow after another, so all that its tenant has in containers go apart. A queue of its
 * own is reason enough.
 */
static bool may_be_stuck(const struct homa_send_node *node, u64 now)
{
	u64 stuck_at = node->share->stuck_at;

	return node->guest && (node->delayed || (stuck_at && now < stuck_at + HOMA_APART_NS));
}

/* Returns false if @strand is NULL. */
static bool join_strand(struct homa_sendq *sendq, struct homa_send_node *node,
			struct homa_strand *strand, u64 now)
{
	node->strand = strand;
	if (!strand)
		return false;
	atomic_inc(&strand->users);
	homa_srpt_add(&strand->queue, &node->srpt);
	note_strand(sendq, strand, now);
	return true;
}

static noinline struct homa_strand *choose_strand(struct homa_sendq *sendq,
						  const struct homa_send_node *node,
						  const struct homa_send_offer *offer, u64 now)
{
	bool straggled = READ_ONCE(sendq->straggler) == node->flow || may_be_stuck(node, now);
	struct homa_strand *strand;

	strand = homa_strand_find(&sendq->strands, offer->share,
				  offer->pacing_rate ? (unsigned long)offer->pace : node->flow,
				  straggled || offer->pacing_rate, now);
	if (strand && straggled) {
		WRITE_ONCE(strand->straggled_at, now);
		cmpxchg(&sendq->straggler, node->flow, 0);
	}
	return strand && (offer->pacing_rate || homa_strand_is_apart(strand, now)) ? strand : NULL;
}

static void enqueue(struct homa_sendq *sendq, struct homa_send_node *node,
		    const struct homa_send_offer *offer)
{
	struct homa_send_share *share = offer->share;

	lockdep_assert_held(&sendq->lock);
	if (!offer->unsent || node->srpt.queued || node->claimed)
		return;
	homa_fair_agree(&sendq->fair, &share->claim, offer->terms);
	node->share = share;
	node->strand = NULL;
	node->unsent = min_t(u64, offer->unsent, SZ_1G);
	node->srpt.remaining = (u64)offer->deference << HOMA_DEFERENCE_SHIFT |
			       (homa_switch(no_sender_srpt) ? 0 : offer->unsent);
	if (unlikely(offer->pacing_rate || !RB_EMPTY_ROOT(&sendq->strands.by_key) ||
		     READ_ONCE(sendq->straggler) == node->flow)) {
		u64 now = ktime_get_ns();

		if (join_strand(sendq, node, choose_strand(sendq, node, offer, now), now))
			return;
	}
	if (unlikely(node->lone))
		WRITE_ONCE(share->lone_queued, share->lone_queued + 1);
	homa_srpt_add(&share->queue, &node->srpt);
	homa_fair_want(&sendq->fair, &share->claim, true);
}

static void dequeue(struct homa_sendq *sendq, struct homa_send_node *node)
{
	struct homa_send_share *share = node->share;

	lockdep_assert_held(&sendq->lock);
	if (!node->srpt.queued)
		return;
	if (unlikely(node->strand)) {
		homa_srpt_remove(&node->strand->queue, &node->srpt);
		note_strand(sendq, node->strand, ktime_get_ns());
		homa_strand_put(node->strand);
		return;
	}
	if (unlikely(node->lone))
		WRITE_ONCE(share->lone_queued, share->lone_queued - 1);
	if (share->scout == node)
		share->scout = NULL;
	homa_srpt_remove(&share->queue, &node->srpt);
	note_share(sendq, share);
}

/* The message may send something now. If it is queued already, only a new tenant moves it. */
noinline void homa_sendq_offer(struct homa_sendq *sendq, struct homa_send_node *node,
			       const struct homa_send_offer *offer)
{
	spin_lock(&sendq->lock);
	if (node->share != offer->share)
		dequeue(sendq, node);
	homa_fair_agree(&sendq->fair, &offer->share->claim, offer->terms);
	enqueue(sendq, node, offer);
	/* A slow class shows only when another flow passes it, and a long message seldom goes. */
	if (unlikely(sendq->stragglers.classful) && node->srpt.queued && !node->strand &&
	    node->flow != sendq->last_flow)
		node->share->scout = node;
	spin_unlock(&sendq->lock);
}

noinline void homa_sendq_remove(struct homa_sendq *sendq, struct homa_send_node *node)
{
	spin_lock(&sendq->lock);
	dequeue(sendq, node);
	spin_unlock(&sendq->lock);
}

static struct homa_send_node *whose_turn(const struct homa_srpt *queue)
{
	return container_of(homa_srpt_next(queue), struct homa_send_node, srpt);
}

static struct homa_strand *next_strand(struct homa_send_share *share)
{
	struct list_head *list = &share->apart;

	if (likely(list_empty(list)) && (share->paced_next || !homa_srpt_shortest(&share->queue)))
		list = &share->paced;
	return list_first_entry_or_null(list, struct homa_strand, node);
}

/* Returns how much the strand may send by its own budget. If that is 0, it naps. */
static noinline u32 room_apart(struct homa_sendq *sendq, struct homa_strand *strand,
			       const struct homa_demand *demand, u64 now)
{
	u32 bytes;
	u64 wake;

	homa_feeder_write_off(&strand->feeder, now);
	bytes = homa_feeder_room(&strand->feeder, demand, now, &wake);
	if (!bytes) {
		homa_strand_nap(&sendq->strands, strand, wake ?: now + HOMA_STALL_NS, now);
		note_share(sendq, strand->share);
	}
	return bytes;
}

/* Returns true if the strand now naps for its socket's rate, which may yet be raised. */
static noinline bool keep_pace(struct homa_sendq *sendq, struct homa_strand *strand, u64 now)
{
	u64 paid_until = strand->key & 1 ? 0 : READ_ONCE(*(u64 *)strand->key);

	if (paid_until <= now)
		return false;
	homa_strand_nap(&sendq->strands, strand, min(paid_until, now + HOMA_STALL_NS), now);
	note_share(sendq, strand->share);
	return true;
}

/* Move a message that is in its share's own queue. Returns false without memory. */
static noinline bool set_apart(struct homa_sendq *sendq, struct homa_send_node *node, u64 now)
{
	struct homa_strand *strand;

	strand = homa_strand_find(&sendq->strands, node->share, node->flow, true, now);
	if (!strand)
		return false;
	WRITE_ONCE(strand->straggled_at, now);
	dequeue(sendq, node);
	return join_strand(sendq, node, strand, now);
}

static void take_turn(struct homa_sendq *sendq, struct homa_send_turn *turn,
		      struct homa_send_node *node)
{
	struct homa_send_share *share = node->share;
	struct homa_strand *strand = node->strand;
	u64 held_at = max(share->claim.capped_at, strand ? strand->napped_at : 0);

	turn->node = node;
	turn->share = share;
	turn->contested = !turn->strand &&
			  turn->time < homa_fair_rival_seen(&sendq->fair, &share->claim) +
				       HOMA_STALL_NS;
	turn->shaped = held_at && turn->time < held_at + HOMA_STALL_NS;
	if (turn->strand) {
		atomic_inc(&strand->users);
	} else {
		sendq->suspect = node->guest ? share : NULL;
		sendq->last_flow = node->flow;
	}
	share->paced_next = !strand;
	node->claimed = true;
	/* Its strand may be gone by the end of the turn, so that hears of it now. */
	if (unlikely(strand))
		homa_srpt_served(&strand->queue, &node->srpt, turn->bytes);
	dequeue(sendq, node);
}

/* Returns false if the link is full. Nothing goes then, not even a later tenant's strand that
 * is apart, or being apart would be a way around the weights.
 */
static bool try_share(struct homa_sendq *sendq, struct homa_send_share *share,
		      struct homa_send_turn *turn, u64 *wake)
{
	struct homa_strand *strand = next_strand(share);
	struct homa_send_node *node;
	struct homa_demand demand;

	if (unlikely(strand) && keep_pace(sendq, strand, turn->time))
		return true;
	node = strand ? whose_turn(&strand->queue) : share->scout ?: whose_turn(&share->queue);
	if (unlikely(may_be_stuck(node, turn->time)) && !strand &&
	    set_apart(sendq, node, turn->time))
		return true;
	demand = (struct homa_demand) { node->unsent, READ_ONCE(node->mss),
					READ_ONCE(node->quantum),
					homa_fixed_rate(READ_ONCE(sendq->hn)) };
	turn->strand = strand && !list_empty(&share->apart) ? strand : NULL;
	turn->bytes = turn->strand ? room_apart(sendq, strand, &demand, turn->time) :
				     homa_feeder_room(&sendq->feeder, &demand, turn->time, wake);
	if (turn->bytes)
		take_turn(sendq, turn, node);
	return turn->bytes || turn->strand;
}

static void watch_qdisc(struct homa_sendq *sendq)
{
	struct net_device *dev = rcu_dereference(sendq->dev);

	if (likely(jiffies - sendq->qdisc_seen < msecs_to_jiffies(HOMA_STALL_MS)))
		return;
	sendq->qdisc_seen = jiffies;
	WRITE_ONCE(sendq->stragglers.classful, dev && homa_device_has_classes(dev));
}

static void claim(struct homa_sendq *sendq, struct homa_send_turn *turn)
{
	struct homa_strand *strand;
	struct homa_moment at;
	struct homa_claim *next;
	bool room = true;
	u64 wake = 0;

	lockdep_assert_held(&sendq->lock);
	RCU_LOCKDEP_WARN(!rcu_read_lock_held(), "the node needs RCU");
	turn->node = NULL;
	at = homa_moment(ktime_get_ns());
	turn->time = at.now;
	while (unlikely(strand = homa_strands_wake(&sendq->strands, at.now)))
		note_strand(sendq, strand, at.now);
	while (room && (next = homa_fair_next(&sendq->fair, NULL, &at))) {
		room = try_share(sendq, container_of(next, struct homa_send_share, claim), turn,
				 &wake);
		if (turn->node)
			return;
	}
	if (room) {
		WRITE_ONCE(sendq->feeder.waiting, false);
	} else {
		watch_qdisc(sendq);
		schedule_delayed_work(&sendq->watchdog, msecs_to_jiffies(HOMA_STALL_MS));
	}
	wake = homa_earlier(wake, homa_earlier(homa_fair_wake_time(&sendq->fair),
					       homa_strands_wake_time(&sendq->strands)));
	if (wake && wake != sendq->pacer_expires) {
		sendq->pacer_expires = wake;
		hrtimer_start(&sendq->pacer, wake, HRTIMER_MODE_ABS);
	}
}

/* Find the message that may send now, if any. It stays off the queue until homa_sendq_pass(),
 * so that its bursts leave in order.
 */
void homa_sendq_claim(struct homa_sendq *sendq, struct homa_send_turn *turn)
{
	spin_lock(&sendq->lock);
	claim(sendq, turn);
	spin_unlock(&sendq->lock);
}

void __homa_sendq_charge(struct homa_sendq *sendq, struct homa_send_share *share, u32 cost,
			 bool lone, u64 now)
{
	struct homa_claim *claim = &share->claim;
	u32 pipe = sendq->feeder.budget.limit;

	lockdep_assert_held(&sendq->lock);
	homa_fair_charge(&sendq->fair, claim, cost, pipe, now);
	if (lone)
		homa_fair_count_short(&sendq->fair, claim, cost);
	WRITE_ONCE(share->leads, homa_fair_leads(&sendq->fair, claim, claim->short_service, pipe));
}

/* The message has sent @turn->bytes, with @overhead in each packet. With @more, this claims
 * the next turn.
 */
void homa_sendq_pass(struct homa_sendq *sendq, struct homa_send_turn *turn, u32 overhead,
		     const struct homa_send_offer *offer, bool more)
{
	struct homa_send_node *node = turn->node;
	u32 bytes = turn->bytes, packets = DIV_ROUND_UP(bytes, READ_ONCE(node->mss));
	struct homa_feeder *feeder = turn->strand ? &turn->strand->feeder : &sendq->feeder;

	spin_lock(&sendq->lock);
	if (likely(!node->strand))
		homa_srpt_served(&turn->share->queue, &node->srpt, bytes);
	node->claimed = false;
	if (static_branch_unlikely(&homa_policed) && bytes)
		__homa_sendq_charge(sendq, turn->share, node->lone ? homa_cost_of(bytes) : bytes,
				    node->lone, turn->time);
	if (unlikely(offer->pacing_rate))
		WRITE_ONCE(*offer->pace, homa_pace(READ_ONCE(*offer->pace), offer->pacing_rate,
						   bytes, turn->time));
	enqueue(sendq, node, offer);
	/* A measured rate is of payload, but the operator's is the wire's. */
	if (homa_fixed_rate(READ_ONCE(sendq->hn)))
		bytes += packets * (overhead + HOMA_FRAMING_BYTES);
	homa_budget_sent(&feeder->budget, bytes, turn->time);
	if (unlikely(turn->strand))
		homa_strand_put(turn->strand);
	turn->node = NULL;
	if (more)
		claim(sendq, turn);
	spin_unlock(&sendq->lock);
}

/* The message whose turn it was has been freed. */
void homa_sendq_forfeit(struct homa_sendq *sendq, struct homa_send_turn *turn)
{
	if (turn->strand)
		homa_strand_put(turn->strand);
	turn->node = NULL;
	queue_work(homa_bh_wq, &sendq->work);
}
