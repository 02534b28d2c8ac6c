/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Simulated time. It is in picoseconds, since a short frame lasts only a few ns. */
#ifndef SIM_EVENTS_H
#define SIM_EVENTS_H

#define PS_PER_NS	1000

/* All zeros but @fire is an event that is not pending. */
struct event {
	void (*fire)(struct event *event);
	unsigned int slot;
};

extern u64 now_ps;

static inline u64 ktime_get_ns(void)
{
	return now_ps / PS_PER_NS;
}

/* An event that is already pending moves to the new time. */
void event_set(struct event *event, u64 when_ps);

/* Returns when no event is pending. */
void events_run(void);

#endif
