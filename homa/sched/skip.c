// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "../base/tenant.h"
#include "skip.h"

/* Retransmissions may run this far ahead of a cap, and new bytes then wait for longer. */
#define HOMA_REPEAT_OVERDRAFT	SZ_128K

/* A tenant with a cap or windows is held to them exactly, so it takes the lock each time. */
static noinline bool is_open(struct homa_sendq *sendq, const struct homa_send_offer *offer,
			     u32 cost, u64 now)
{
	struct homa_send_share *share = offer->share;
	struct homa_moment at = homa_moment(now);
	bool open;

	spin_lock(&sendq->lock);
	homa_fair_agree(&sendq->fair, &share->claim, offer->terms);
	open = !homa_claim_opens(&share->claim, &at);
	if (open)
		__homa_sendq_charge(sendq, share, cost, true, now);
	spin_unlock(&sendq->lock);
	return open;
}

/* Returns true, and charges for it, if a one-packet message may skip the queue. If *@sampled is
 * not 0, the packet needs a ticket that stands for that much of the tenant's skipped bytes. Those
 * limit what a flood can put in the device's queue, where it would delay every tenant.
 */
noinline bool homa_skip_allowed(struct homa_sendq *sendq, const struct homa_send_offer *offer,
				u64 now, u32 *sampled)
{
	u32 most = max_t(u32, READ_ONCE(sendq->feeder.budget.limit) / 4, HOMA_SETTLE_BYTES);
	bool exact = offer->terms->rate || offer->terms->period_us;
	struct homa_send_share *share = offer->share;
	u32 cost = homa_cost_of(offer->unsent);

	*sampled = 0;
	if (READ_ONCE(share->lone_queued) || atomic_read(&share->skipped) > 2 * most ||
	    (READ_ONCE(share->leads) && READ_ONCE(sendq->feeder.waiting)) ||
	    (exact && !is_open(sendq, offer, cost, now)))
		return false;
	*sampled = homa_run_up(&share->unpaid, cost);
	if (*sampled && !exact) {
		spin_lock(&sendq->lock);
		homa_fair_agree(&sendq->fair, &share->claim, offer->terms);
		__homa_sendq_charge(sendq, share, *sampled, true, now);
		spin_unlock(&sendq->lock);
	}
	return true;
}

/* Returns when a retransmission may go, or 0 for now. It is charged unless it never will. */
u64 homa_skip_repeat(struct homa_sendq *sendq, const struct homa_send_offer *offer, bool can_wait,
		     u64 now)
{
	struct homa_claim *claim = &offer->share->claim;
	struct homa_moment at = homa_moment(now);
	u64 opens;

	spin_lock(&sendq->lock);
	homa_fair_agree(&sendq->fair, claim, offer->terms);
	opens = homa_claim_opens(claim, &at);
	if (claim->terms.rate && !homa_terms_closed_for(&claim->terms, at.wall_time) &&
	    claim->paid_until <= homa_pace(now, claim->terms.rate, HOMA_REPEAT_OVERDRAFT, now))
		opens = 0;
	if (!opens || can_wait)
		__homa_sendq_charge(sendq, offer->share, homa_cost_of(offer->unsent), false, now);
	spin_unlock(&sendq->lock);
	return opens;
}
