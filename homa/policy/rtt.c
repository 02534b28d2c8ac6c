// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/math.h>
#include <linux/minmax.h>

#include "rtt.h"

void homa_rtt_sample(struct homa_rtt *rtt, u64 sample)
{
	s32 ns = clamp_t(u64, sample, 1, HOMA_MAX_TIMEOUT);
	s32 error = ns - rtt->smoothed;

	/* A first sample may have waited for ARP, so a much better one starts afresh. */
	if (!rtt->smoothed || ns < rtt->least / 2) {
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

/* Sending one packet took @cost. Interrupts and cold caches inflate that, so the quantum
 * falls at once and rises slowly. This needs no lock, since a lost update is harmless.
 */
void homa_rtt_packet_cost(struct homa_rtt *rtt, u64 cost)
{
	u32 old = READ_ONCE(rtt->quantum);

	WRITE_ONCE(rtt->quantum, min_t(u64, HOMA_QUANTUM_PACKETS * cost,
				       old ? old + old / 8 + 1 : HOMA_FIRST_TIMEOUT));
}

/* Windows are sized from this, so that they do not grow with the queues they cause. */
u32 homa_rtt_unloaded(const struct homa_rtt *rtt)
{
	return min(READ_ONCE(rtt->smoothed), 2 * READ_ONCE(rtt->least));
}

/* Without priorities, pings wait in the very queue that windows are meant to empty. Only a
 * delay that is more than that queue explains, such as interrupt moderation, counts.
 */
u32 homa_rtt_unqueued(const struct homa_rtt *rtt)
{
	u32 least = READ_ONCE(rtt->least);

	return min(max(READ_ONCE(rtt->smoothed) / 3, least), 2 * least);
}

u32 homa_rtt_timeout(const struct homa_rtt *rtt)
{
	u64 smoothed = READ_ONCE(rtt->smoothed);
	u64 margin = 4ULL * READ_ONCE(rtt->deviation);

	if (!smoothed)
		return HOMA_FIRST_TIMEOUT;
	return clamp_t(u64, smoothed + max(smoothed, margin), homa_rtt_quantum(rtt),
		       HOMA_MAX_TIMEOUT);
}
