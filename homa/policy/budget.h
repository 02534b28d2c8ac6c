/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* How many bytes to leave in the device's queues, where SRPT cannot reorder
 * them: just enough that the link stays busy between transmit completions.
 */
#ifndef _HOMA_BUDGET_H
#define _HOMA_BUDGET_H

#include <linux/types.h>

/* The most payload in one skb: it fits an IP packet and MAX_SKB_FRAGS. */
#define HOMA_MAX_BURST		64000

/* The longest that a device may take to send a full budget. */
#define HOMA_STALL_MS		25

/* All zeros is the initial state. */
struct homa_budget {
	u64 shrink_at;
	u64 last_burst;
	u32 limit;
	u32 yielded;		/* since @last_burst */
	u32 written_off;
	bool waited;
};

u32 homa_budget_burst(struct homa_budget *budget, u32 in_flight, u32 mss,
		      u32 remaining, u64 now);
u32 homa_budget_yield(struct homa_budget *budget, u32 bytes);
void homa_budget_write_off(struct homa_budget *budget, u32 in_flight, u64 now);

#endif /* _HOMA_BUDGET_H */
