/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A link's rate, as the rig's tbf sets it. A frame waits for its tokens and then takes no
 * time, so a lone one passes at once.
 */
#ifndef SIM_BUCKET_H
#define SIM_BUCKET_H

#include "config.h"
#include "events.h"

struct bucket {
	struct event refilled;
	double ps_per_byte;
	u64 depth_ps;
	u64 empty_at;
};

static inline struct bucket bucket_new(double mbps, void (*refilled)(struct event *event))
{
	return (struct bucket) {
		.refilled.fire = refilled,
		.ps_per_byte = 8e6 / mbps,
		.depth_ps = 8e6 / mbps * (config.mtu + 100),
	};
}

/* If this returns false, the event will fire once there are tokens for @bytes. */
static inline bool bucket_take(struct bucket *bucket, u32 bytes)
{
	u64 ready = max(bucket->empty_at, now_ps - bucket->depth_ps) +
		    (u64)(bytes * bucket->ps_per_byte);

	if (ready > now_ps) {
		event_set(&bucket->refilled, ready);
		return false;
	}
	bucket->empty_at = ready;
	return true;
}

#endif
