// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "alarm.h"
#include "compat.h"

void homa_alarms_init(struct homa_alarms *alarms, spinlock_t *lock,
		      enum hrtimer_restart (*expired)(struct hrtimer *))
{
	alarms->lock = lock;
	alarms->expires = U64_MAX;
	timerqueue_init_head(&alarms->queue);
	homa_hrtimer_setup(&alarms->timer, expired, HRTIMER_MODE_ABS_SOFT);
}

static void start_timer(struct homa_alarms *alarms, u64 when)
{
	lockdep_assert_held(alarms->lock);
	alarms->expires = when;
	hrtimer_start(&alarms->timer, when, HRTIMER_MODE_ABS_SOFT);
}

void __homa_alarm_cancel(struct homa_alarms *alarms, struct timerqueue_node *alarm)
{
	lockdep_assert_held(alarms->lock);
	if (alarm->expires == KTIME_MAX)
		return;
	timerqueue_del(&alarms->queue, alarm);
	WRITE_ONCE(alarm->expires, KTIME_MAX);
}

void __homa_alarm_set(struct homa_alarms *alarms, struct timerqueue_node *alarm, u64 when)
{
	lockdep_assert_held(alarms->lock);
	if (when >= alarm->expires)
		return;
	__homa_alarm_cancel(alarms, alarm);
	WRITE_ONCE(alarm->expires, when);
	timerqueue_add(&alarms->queue, alarm);
	if (when < alarms->expires)
		start_timer(alarms, when);
}

/* The caller has locked the alarm's owner. If the alarm is going off just now, the
 * handler takes that lock after us, so the check needs no lock of its own.
 */
void homa_alarm_set(struct homa_alarms *alarms, struct timerqueue_node *alarm, u64 when)
{
	if (when >= READ_ONCE(alarm->expires))
		return;
	spin_lock(alarms->lock);
	__homa_alarm_set(alarms, alarm, when);
	spin_unlock(alarms->lock);
}

/* The timer's handler calls this until it returns NULL, which also restarts the timer.
 * It returns an alarm that is due, if the handler has time for @more.
 */
struct timerqueue_node *homa_alarms_take(struct homa_alarms *alarms, u64 now, bool more)
{
	struct timerqueue_node *first;

	spin_lock(alarms->lock);
	first = timerqueue_getnext(&alarms->queue);
	if (!first) {
		alarms->expires = U64_MAX;
	} else if (more && first->expires <= now) {
		__homa_alarm_cancel(alarms, first);
	} else {
		start_timer(alarms, max(first->expires, ktime_get()));
		first = NULL;
	}
	spin_unlock(alarms->lock);
	return first;
}
