/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* How many bytes to leave in the device's queues, where SRPT cannot reorder them: just
 * enough that the link stays busy. Completions clock that where they are prompt. Where a
 * device holds them back, we send between them at the rate that they have shown.
 * Rates are in bytes per millisecond, and times in ns.
 */
#ifndef _HOMA_POLICY_BUDGET_H
#define _HOMA_POLICY_BUDGET_H

#include <linux/types.h>

/* The most payload in one skb: it fits an IP packet and MAX_SKB_FRAGS. */
#define HOMA_MAX_BURST		64000

/* A device that takes longer than this over a full budget is taken to be stuck. It bounds
 * a fault, so it is not measured: at 1 Mbit/s, the smallest budget takes this long.
 */
#define HOMA_STALL_MS		25

enum homa_budget_wait { HOMA_BUDGET_FREE, HOMA_BUDGET_FULL, HOMA_BUDGET_PACED };

/* All zeros is the initial state. */
struct homa_budget {
	u64 idle_at;		/* when the device should have sent all that it has */
	u64 last_burst;
	u64 reported_at;	/* the last completion that we have looked at */
	u64 busy_since;		/* that, or the later burst that found the device idle */
	u32 rate;		/* at which the device sends our bursts; 0 if unknown */
	u32 limit;		/* on the bytes that are not known to have left */
	u32 burst;
	u32 yielded;		/* since @last_burst */
	u32 written_off;
	u8 busy_reports;	/* since @limit changed */
	u8 dry_reports;		/* in a row, while pacing */
	u8 calm;		/* bursts since a lone packet last passed them */
	u8 wait;
	bool surprised;		/* by the last report */
};

/* What the device has told us. Bursts older than one that has left are not @queued: they
 * wait for another ring's completions, or are stuck.
 */
struct homa_completions {
	u64 latest;
	u32 in_flight;
	u32 queued;
};

/* The message whose turn it is */
struct homa_demand {
	u32 remaining;
	u32 mss;
	u32 quantum;
	u32 fixed_rate;		/* the operator's, or 0 */
};

u32 homa_budget_burst(struct homa_budget *budget, const struct homa_completions *device,
		      const struct homa_demand *demand, u64 now, u64 *wake);
void homa_budget_sent(struct homa_budget *budget, u32 bytes, u64 now);
u32 homa_budget_yield(struct homa_budget *budget, u32 bytes);
void homa_budget_write_off(struct homa_budget *budget, u32 in_flight, u64 now);

#endif /* _HOMA_POLICY_BUDGET_H */
