// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/compiler.h>
#include <linux/math.h>
#include <linux/minmax.h>

#include "rtt.h"

void homa_rtt_sample(struct homa_rtt *rtt, u64 sample)
{
	s32 ns = clamp_t(u64, sample, 1, HOMA_MAX_TIMEOUT);
	s32 error = ns - rtt->smoothed;

	if (!rtt->smoothed) {
		WRITE_ONCE(rtt->least, ns);
		WRITE_ONCE(rtt->deviation, ns / 4);
		WRITE_ONCE(rtt->smoothed, ns);
		return;
	}
	/* The minimum creeps up so that it can follow a longer route. */
	WRITE_ONCE(rtt->least, min_t(u32, ns, rtt->least + rtt->least / 256 + 1));
	WRITE_ONCE(rtt->deviation,
		   rtt->deviation - rtt->deviation / 4 + abs(error) / 4);
	WRITE_ONCE(rtt->smoothed, rtt->smoothed + error / 8);
}

/* For sizing windows, which must not grow with the queues that they cause. */
u32 homa_rtt_unloaded(const struct homa_rtt *rtt)
{
	return min(READ_ONCE(rtt->smoothed), 2 * READ_ONCE(rtt->least));
}

u32 homa_rtt_timeout(const struct homa_rtt *rtt)
{
	u64 smoothed = READ_ONCE(rtt->smoothed);
	u64 margin = 4ULL * READ_ONCE(rtt->deviation);

	if (!smoothed)
		return HOMA_FIRST_TIMEOUT;
	return clamp_t(u64, smoothed + max(smoothed, margin),
		       HOMA_MIN_TIMEOUT, HOMA_MAX_TIMEOUT);
}

/* Double @timeout for each try, but not beyond @limit. */
u64 homa_backoff(u64 timeout, unsigned int tries, u64 limit)
{
	return max(timeout, min(timeout << min(tries, 20U), limit));
}

u32 homa_reorder_allowance(const struct homa_rtt *rtt, u32 learned)
{
	return max(learned, homa_rtt_timeout(rtt) / 8);
}

/* A packet was overtaken by @lateness. Returns the new learned delay. */
u32 homa_reorder_late(const struct homa_rtt *rtt, u32 learned, u64 lateness)
{
	u64 wanted = max_t(u64, learned, lateness + lateness / 4);

	return min(wanted, 4ULL * homa_rtt_timeout(rtt));
}

/* A retransmission filled a gap, so the wait for it was wasted. */
u32 homa_reorder_lost(u32 learned)
{
	return learned - learned / 16;
}
