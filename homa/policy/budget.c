// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/compiler.h>
#include <linux/math.h>
#include <linux/math64.h>
#include <linux/minmax.h>
#include <linux/time64.h>

#include "budget.h"
#include "rate.h"
#include "srpt.h"

#define HOMA_MIN_BUDGET_BURSTS	2

/* fq drops a flow's skbs beyond 100, and a stalled ring leaves most of them there. */
#define HOMA_MAX_BURSTS		64

/* A rate that proves too low first rises by 2^-5, and then by twice as much. */
#define HOMA_FINEST_RISE	5
#define HOMA_DAMPING_BURSTS	16

#define HOMA_CALM_BURSTS	128

static u64 time_for(const struct homa_budget *budget, u32 bytes)
{
	return div_u64((u64)bytes * NSEC_PER_MSEC, budget->rate);
}

static u32 queue_at(const struct homa_budget *budget, u64 time)
{
	return budget->idle_at > time ? homa_bytes_in(budget->rate, budget->idle_at - time) : 0;
}

static void set_rate(struct homa_budget *budget, u64 rate)
{
	budget->rate = clamp_t(u64, rate, 1, U32_MAX);
}

/* The device's queue should be what we expected. Completions count only whole bursts, so
 * just part of any difference is blamed on the rate, and less if it arose in few bursts.
 */
static void correct_rate(struct homa_budget *budget, u32 queued, u64 time)
{
	u64 span = time - budget->busy_since, rate = budget->rate, error;
	u32 expected = queue_at(budget, time);

	if (!rate) {
		set_rate(budget, homa_rate_of(budget->limit, span));
		return;
	}
	/* It is still busy with what it should have finished long ago. */
	if (queued && budget->wait != HOMA_BUDGET_FREE && budget->idle_at < time - span / 2) {
		set_rate(budget, homa_rate_of(queue_at(budget, budget->busy_since), span));
		return;
	}
	error = homa_rate_of(abs((s32)(expected - queued)),
			     2 * span + time_for(budget, HOMA_DAMPING_BURSTS * budget->burst));
	set_rate(budget, expected > queued ? rate + min(error, rate) : rate - min(error, rate / 2));
}

/* The pace held bytes back, though at most one burst was left, which may have gone too. */
static void speed_up(struct homa_budget *budget)
{
	u64 rate = budget->rate;

	set_rate(budget, rate + (rate >> (HOMA_FINEST_RISE - budget->dry_reports)) + 1);
	budget->dry_reports += budget->dry_reports < HOMA_FINEST_RISE;
}

/* The limit may be far more than is needed, as after a stall, since pacing keeps the queue
 * short. It shrinks all the same, because a link with prompt completions then needs no timer.
 */
static void stayed_busy(struct homa_budget *budget)
{
	budget->dry_reports = 0;
	if (!++budget->busy_reports)
		WRITE_ONCE(budget->limit, budget->limit - budget->limit / 4);
}

/* Rings report at different times, so bursts may have left by another without our knowing.
 * A queue far longer than expected therefore has to be seen twice.
 */
static bool believable(struct homa_budget *budget, const struct homa_completions *device)
{
	budget->surprised = !budget->surprised && budget->rate &&
			    device->queued > queue_at(budget, device->latest) + budget->burst;
	return !budget->surprised;
}

/* A burst should last long enough to be worth the timer or completion that sends it. While no
 * short message is there to wait behind it, it may last longer, which saves CPU at both ends.
 */
static u32 worthwhile(const struct homa_budget *budget, const struct homa_demand *demand)
{
	u32 time = budget->calm < HOMA_CALM_BURSTS ? demand->quantum / 4 : demand->quantum;

	return min_t(u32, homa_bytes_in(budget->rate, time), HOMA_MAX_BURST);
}

/* The limit has held bytes back. It is too low if the device then ran dry, unless lone
 * packets filled it, or if it cannot hold two bursts that are worth sending.
 */
static bool limit_is_too_low(const struct homa_budget *budget,
			     const struct homa_completions *device,
			     const struct homa_demand *demand, bool news)
{
	if (!device->queued)
		return !device->in_flight || !READ_ONCE(budget->yielded);
	return news && budget->limit < HOMA_MIN_BUDGET_BURSTS * worthwhile(budget, demand);
}

static void learn(struct homa_budget *budget, const struct homa_completions *device,
		  const struct homa_demand *demand)
{
	bool news = device->latest != budget->reported_at && believable(budget, device);

	budget->reported_at = device->latest;
	if (news && device->latest > budget->busy_since && budget->busy_since)
		correct_rate(budget, device->queued, device->latest);

	if (budget->wait == HOMA_BUDGET_FULL && limit_is_too_low(budget, device, demand, news)) {
		WRITE_ONCE(budget->limit, min_t(u32, 2 * budget->limit, HOMA_MAX_PRODUCT));
		budget->busy_reports = 0;
	} else if (news && budget->wait == HOMA_BUDGET_PACED && device->queued <= budget->burst) {
		speed_up(budget);
	} else if (device->queued && news) {
		stayed_busy(budget);
	}

	/* The operator sets a rate where completions come early, and so say nothing. */
	if (demand->fixed_rate) {
		budget->rate = demand->fixed_rate;
	} else if (!device->queued) {
		budget->idle_at = 0;
	} else if (news && budget->rate) {
		budget->busy_since = device->latest;
		budget->idle_at = device->latest + time_for(budget, device->queued);
	}
}

static void size_bursts(struct homa_budget *budget, const struct homa_demand *demand)
{
	u32 limit = max(budget->limit, HOMA_MIN_BUDGET_BURSTS * demand->mss);
	u32 bytes = clamp(worthwhile(budget, demand), limit / HOMA_MAX_BURSTS,
			  limit / HOMA_MIN_BUDGET_BURSTS);

	WRITE_ONCE(budget->limit, limit);
	budget->burst = max(rounddown(min_t(u32, bytes, HOMA_MAX_BURST), demand->mss), demand->mss);
}

/* Returns how much to send now, so that the device has one burst behind the one that is
 * leaving. If that is 0, ask again after a completion, or at *@wake if that is not 0.
 */
u32 homa_budget_burst(struct homa_budget *budget, const struct homa_completions *device,
		      const struct homa_demand *demand, u64 now, u64 *wake)
{
	struct homa_completions live = *device;
	u32 burst;

	budget->written_off = min(budget->written_off, device->in_flight);
	live.in_flight -= budget->written_off;
	live.queued = min(live.queued, live.in_flight);
	learn(budget, &live, demand);
	size_bursts(budget, demand);
	burst = budget->burst;

	*wake = 0;
	if (live.in_flight >= budget->limit) {
		budget->wait = HOMA_BUDGET_FULL;
		return 0;
	}
	if (budget->rate && (demand->fixed_rate || live.queued >= 2 * burst) &&
	    budget->idle_at > now + time_for(budget, burst)) {
		budget->wait = HOMA_BUDGET_PACED;
		*wake = budget->idle_at - time_for(budget, burst);
		return 0;
	}
	budget->wait = HOMA_BUDGET_FREE;
	budget->last_burst = now;
	if (!live.queued)
		budget->busy_since = now;
	budget->calm = READ_ONCE(budget->yielded) ? 0 : min(budget->calm + 1, HOMA_CALM_BURSTS);
	WRITE_ONCE(budget->yielded, 0);

	/* The rest goes as one if both halves would leave now anyway. */
	if (live.queued + demand->remaining <= min_t(u32, 2 * burst, HOMA_MAX_BURST))
		return roundup(demand->remaining, demand->mss);
	return burst;
}

void homa_budget_sent(struct homa_budget *budget, u32 bytes, u64 now)
{
	if (budget->rate)
		budget->idle_at = max(budget->idle_at, now) + time_for(budget, bytes);
}

/* Returns how much to count as in flight for @bytes that skip the queue. They are
 * weighted so that one full packet uses up the smallest budget. Between two bursts only
 * a limited amount counts, so a flood of short messages cannot starve the queue. This
 * needs no lock, because a lost update only lets a little more count.
 */
u32 homa_budget_yield(struct homa_budget *budget, u32 bytes)
{
	u32 yielded = READ_ONCE(budget->yielded);

	if (yielded >= HOMA_OLDEST_SHARE / 2 * READ_ONCE(budget->limit))
		return 0;
	WRITE_ONCE(budget->yielded, yielded + bytes);
	return HOMA_MIN_BUDGET_BURSTS * bytes;
}

/* Stop waiting for packets that something below us has held on to for too long. */
void homa_budget_write_off(struct homa_budget *budget, u32 in_flight, u64 now)
{
	u32 budgets = 1 + DIV_ROUND_CLOSEST(READ_ONCE(budget->yielded),
					    budget->limit);

	if (now < budget->last_burst + (u64)budgets * HOMA_STALL_MS * NSEC_PER_MSEC)
		return;
	budget->written_off = in_flight;
	WRITE_ONCE(budget->limit, max(budget->limit / 4, 1U));
	budget->rate = 0;
	budget->wait = HOMA_BUDGET_FREE;
}
