/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Many deadlines on one hrtimer: each RPC has an alarm, and each socket a timer.
 *
 * An alarm only ever moves earlier, and the timer is not reprogrammed when one is
 * cancelled. Going off early is harmless, and cheaper than keeping either exact.
 */
#ifndef _HOMA_BASE_ALARM_H
#define _HOMA_BASE_ALARM_H

#include <linux/hrtimer.h>
#include <linux/timerqueue.h>

struct homa_alarms {
	spinlock_t *lock;		/* the socket's; for the rest, and the alarms */
	struct timerqueue_head queue;
	struct hrtimer timer;
	u64 expires;			/* U64_MAX while the timer is idle */
};

static inline void homa_alarm_init(struct timerqueue_node *alarm)
{
	timerqueue_init(alarm);
	alarm->expires = KTIME_MAX;
}

void homa_alarms_init(struct homa_alarms *alarms, spinlock_t *lock,
		      enum hrtimer_restart (*expired)(struct hrtimer *));
void homa_alarm_set(struct homa_alarms *alarms, struct timerqueue_node *alarm, u64 when);
void __homa_alarm_set(struct homa_alarms *alarms, struct timerqueue_node *alarm, u64 when);
void __homa_alarm_cancel(struct homa_alarms *alarms, struct timerqueue_node *alarm);
struct timerqueue_node *homa_alarms_take(struct homa_alarms *alarms, u64 now, bool more);

#endif /* _HOMA_BASE_ALARM_H */
