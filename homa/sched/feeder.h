/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Feeds bursts to a device as fast as it finishes with them. Its owner's lock covers @budget. */
#ifndef _HOMA_SCHED_FEEDER_H
#define _HOMA_SCHED_FEEDER_H

#include <linux/atomic.h>

#include "../policy/budget.h"

struct homa_feeder {
	struct homa_budget budget;
	int waiting;			/* for a completion, which takes no lock */
	atomic_t in_flight;
	atomic_t issued;		/* counts the bytes of bursts, and wraps */
	u32 retired;			/* its value at the newest burst that has left */
	atomic64_t last_completion;	/* of a burst */
};

/* Bytes that the device has */
struct homa_issue {
	u32 bytes;
	u32 issued;
	bool burst;
};

u32 homa_feeder_room(struct homa_feeder *feeder, const struct homa_demand *demand, u64 now,
		     u64 *wake);
bool homa_feeder_write_off(struct homa_feeder *feeder, u64 now);
struct homa_issue homa_feeder_issue(struct homa_feeder *feeder, u32 bytes, bool burst);
bool homa_feeder_complete(struct homa_feeder *feeder, const struct homa_issue *issue, u64 now);

#endif /* _HOMA_SCHED_FEEDER_H */
