// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/compiler.h>
#include <linux/math.h>
#include <linux/minmax.h>
#include <linux/sizes.h>
#include <linux/time64.h>

#include "budget.h"
#include "srpt.h"

#define HOMA_MIN_BUDGET_PACKETS	4
#define HOMA_MAX_BUDGET		SZ_4M
#define HOMA_SHRINK_NS		(5 * NSEC_PER_MSEC)

/* Returns how much to send now, or 0 to wait for a completion. Two bursts fill
 * the limit, so a burst lasts about as long as a completion takes to be seen:
 * two packets on a slow link, and the most that an skb holds on a fast one.
 * A message's @remaining bytes go as one, if both halves would leave now anyway.
 */
u32 homa_budget_burst(struct homa_budget *budget, u32 in_flight, u32 mss,
		      u32 remaining, u64 now)
{
	u32 limit = budget->limit;

	budget->written_off = min(budget->written_off, in_flight);
	in_flight -= budget->written_off;

	if (!in_flight) {
		/* The device ran dry. If we were waiting, the limit was too low. */
		if (budget->waited)
			limit = min_t(u32, 2 * limit, HOMA_MAX_BUDGET);
		budget->shrink_at = now + HOMA_SHRINK_NS;
	} else if (now >= budget->shrink_at) {
		limit -= limit / 4;
		budget->shrink_at = now + HOMA_SHRINK_NS;
	}
	limit = max(limit, HOMA_MIN_BUDGET_PACKETS * mss);
	WRITE_ONCE(budget->limit, limit);
	budget->waited = in_flight >= limit;
	if (budget->waited)
		return 0;
	budget->last_burst = now;
	WRITE_ONCE(budget->yielded, 0);
	if (remaining > limit - in_flight)
		limit /= 2;
	return min_t(u32, limit, HOMA_MAX_BURST);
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
	return HOMA_MIN_BUDGET_PACKETS * bytes;
}

/* Stop waiting for packets that something below us has held on to for too long. */
void homa_budget_write_off(struct homa_budget *budget, u32 in_flight, u64 now)
{
	u32 budgets = 1 + DIV_ROUND_CLOSEST(READ_ONCE(budget->yielded),
					    budget->limit);

	if (now < budget->last_burst + (u64)budgets * HOMA_STALL_MS * NSEC_PER_MSEC)
		return;
	budget->written_off = in_flight;
	budget->waited = false;
}
