// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "feeder.h"

/* Returns how many bytes the device can take now. If that is 0, ask again after a completion,
 * or at *@wake if that is not 0.
 */
u32 homa_feeder_room(struct homa_feeder *feeder, const struct homa_demand *demand, u64 now,
		     u64 *wake)
{
	struct homa_completions device;
	u32 bytes;

	/* Pairs with the barrier in homa_feeder_complete(). */
	smp_store_mb(feeder->waiting, true);
	/* Pairs with the release there. */
	device.latest = atomic64_read_acquire(&feeder->last_completion);
	device.in_flight = atomic_read(&feeder->in_flight);
	device.queued = atomic_read(&feeder->issued) - READ_ONCE(feeder->retired);

	bytes = homa_budget_burst(&feeder->budget, &device, demand, now, wake);
	if (bytes)
		WRITE_ONCE(feeder->waiting, false);
	return bytes;
}

/* A paused device or a netfilter queue can sit on our skbs indefinitely. Returns true if we now
 * stop waiting for them.
 */
bool homa_feeder_write_off(struct homa_feeder *feeder, u64 now)
{
	if (feeder->budget.wait == HOMA_BUDGET_FREE)
		return false;
	homa_budget_write_off(&feeder->budget, atomic_read(&feeder->in_flight), now);
	return feeder->budget.wait == HOMA_BUDGET_FREE;
}

/* Count @bytes as in flight, until homa_feeder_complete() gets what this returns. */
struct homa_issue homa_feeder_issue(struct homa_feeder *feeder, u32 bytes, bool burst)
{
	atomic_add(bytes, &feeder->in_flight);
	return (struct homa_issue) { bytes, burst ? atomic_add_return(bytes, &feeder->issued) : 0,
				     burst };
}

/* Returns true if the owner waits for this. It takes no lock, since a driver may hold its own.
 * If two CPUs race, the queue only looks longer until the next completion.
 */
bool homa_feeder_complete(struct homa_feeder *feeder, const struct homa_issue *issue, u64 now)
{
	atomic_sub(issue->bytes, &feeder->in_flight);
	if (issue->burst && (s32)(issue->issued - READ_ONCE(feeder->retired)) > 0) {
		WRITE_ONCE(feeder->retired, issue->issued);
		atomic64_set_release(&feeder->last_completion, now);
	}
	/* Pairs with the barrier in homa_feeder_room(), so that one of us sees the other. */
	smp_mb();
	return READ_ONCE(feeder->waiting);
}
