// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "../base/compat.h"
#include "../base/switches.h"
#include "sendq.h"

#define HOMA_FRAMING_BYTES	38

static enum hrtimer_restart homa_pacer_expired(struct hrtimer *timer)
{
	queue_work(homa_bh_wq, &container_of(timer, struct homa_sendq, pacer)->work);
	return HRTIMER_NORESTART;
}

/* A paused device or a netfilter queue can sit on our skbs indefinitely. */
static void homa_sendq_watchdog(struct work_struct *work)
{
	struct homa_sendq *sendq = container_of(work, struct homa_sendq, watchdog.work);

	spin_lock_bh(&sendq->lock);
	if (sendq->waiting) {
		homa_budget_write_off(&sendq->budget, atomic_read(&sendq->in_flight),
				      ktime_get_ns());
		queue_work(homa_bh_wq, &sendq->work);
	}
	spin_unlock_bh(&sendq->lock);
}

void homa_sendq_init(struct homa_sendq *sendq, work_func_t run)
{
	spin_lock_init(&sendq->lock);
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
}

static void enqueue(struct homa_sendq *sendq, struct homa_send_node *node, u64 unsent)
{
	lockdep_assert_held(&sendq->lock);
	if (!unsent || node->srpt.queued || node->claimed)
		return;
	node->unsent = unsent;
	node->srpt.remaining = homa_switch(no_sender_srpt) ? 0 : unsent;
	homa_srpt_add(&sendq->queue, &node->srpt);
}

/* The message may send something now, and has @unsent bytes to go in all. */
noinline void homa_sendq_offer(struct homa_sendq *sendq, struct homa_send_node *node, u64 unsent)
{
	spin_lock(&sendq->lock);
	enqueue(sendq, node, unsent);
	spin_unlock(&sendq->lock);
}

noinline void homa_sendq_remove(struct homa_sendq *sendq, struct homa_send_node *node)
{
	spin_lock(&sendq->lock);
	homa_srpt_remove(&sendq->queue, &node->srpt);
	spin_unlock(&sendq->lock);
}

/* Returns how many bytes the link can take now. If that is 0, the work will run again. */
static u32 room_on_link(struct homa_sendq *sendq, const struct homa_send_node *node, u64 now)
{
	struct homa_demand demand = { min_t(u64, node->unsent, SZ_1G), READ_ONCE(node->mss),
				      READ_ONCE(node->quantum), homa_fixed_rate(node->hn) };
	struct homa_completions device;
	u32 bytes;
	u64 wake;

	lockdep_assert_held(&sendq->lock);
	/* Pairs with the barrier in homa_sendq_complete(). */
	smp_store_mb(sendq->waiting, true);
	/* Pairs with the release there. */
	device.latest = atomic64_read_acquire(&sendq->last_completion);
	device.in_flight = atomic_read(&sendq->in_flight);
	device.queued = atomic_read(&sendq->issued) - READ_ONCE(sendq->retired);

	bytes = homa_budget_burst(&sendq->budget, &device, &demand, now, &wake);
	if (bytes) {
		WRITE_ONCE(sendq->waiting, false);
		return bytes;
	}
	if (wake)
		hrtimer_start(&sendq->pacer, wake, HRTIMER_MODE_ABS);
	schedule_delayed_work(&sendq->watchdog, msecs_to_jiffies(HOMA_STALL_MS));
	return 0;
}

static void claim(struct homa_sendq *sendq, struct homa_send_turn *turn)
{
	struct homa_srpt_node *next = homa_srpt_next(&sendq->queue);
	struct homa_send_node *node;

	lockdep_assert_held(&sendq->lock);
	RCU_LOCKDEP_WARN(!rcu_read_lock_held(), "the node needs RCU");
	turn->node = NULL;
	if (!next) {
		WRITE_ONCE(sendq->waiting, false);
		return;
	}
	node = container_of(next, struct homa_send_node, srpt);
	turn->time = ktime_get_ns();
	turn->bytes = room_on_link(sendq, node, turn->time);
	if (!turn->bytes)
		return;
	turn->node = node;
	node->claimed = true;
	homa_srpt_remove(&sendq->queue, next);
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

/* The message has sent @turn->bytes, with @overhead in each packet. @unsent is as for
 * homa_sendq_offer(), or 0 if it may send no more yet. With @more, this claims the next turn.
 */
void homa_sendq_pass(struct homa_sendq *sendq, struct homa_send_turn *turn, u32 overhead,
		     u64 unsent, bool more)
{
	struct homa_send_node *node = turn->node;
	u32 bytes = turn->bytes, packets = DIV_ROUND_UP(bytes, READ_ONCE(node->mss));

	spin_lock(&sendq->lock);
	homa_srpt_served(&sendq->queue, &node->srpt, bytes);
	node->claimed = false;
	enqueue(sendq, node, unsent);
	/* A measured rate is of payload, but the operator's is the wire's. */
	if (homa_fixed_rate(node->hn))
		bytes += packets * (overhead + HOMA_FRAMING_BYTES);
	homa_budget_sent(&sendq->budget, bytes, turn->time);
	turn->node = NULL;
	if (more)
		claim(sendq, turn);
	spin_unlock(&sendq->lock);
}

/* Count @bytes as in flight, until homa_sendq_complete() gets what this returns. */
struct homa_issue homa_sendq_issue(struct homa_sendq *sendq, u32 bytes, bool burst)
{
	atomic_add(bytes, &sendq->in_flight);
	return (struct homa_issue) { bytes, burst ? atomic_add_return(bytes, &sendq->issued) : 0,
				     burst };
}

/* This takes no lock, since a driver may hold its own. If two CPUs race, the queue only
 * looks longer until the next completion.
 */
void homa_sendq_complete(struct homa_sendq *sendq, const struct homa_issue *issue)
{
	atomic_sub(issue->bytes, &sendq->in_flight);
	if (issue->burst && (s32)(issue->issued - READ_ONCE(sendq->retired)) > 0) {
		WRITE_ONCE(sendq->retired, issue->issued);
		atomic64_set_release(&sendq->last_completion, ktime_get_ns());
	}
	/* Pairs with the barrier in room_on_link(), so that one of us sees the other. */
	smp_mb();
	if (READ_ONCE(sendq->waiting))
		queue_work(homa_bh_wq, &sendq->work);
}
