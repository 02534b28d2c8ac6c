// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "alarm.h"

void homa_alarm_init(struct homa_rpc *rpc)
{
	timerqueue_init(&rpc->alarm);
	rpc->alarm.expires = KTIME_MAX;
}

static void start_timer(struct homa_sock *hsk, u64 when)
{
	hsk->timer_expires = when;
	hrtimer_start(&hsk->timer, when, HRTIMER_MODE_ABS_SOFT);
}

void __homa_alarm_cancel(struct homa_rpc *rpc)
{
	if (rpc->alarm.expires == KTIME_MAX)
		return;
	timerqueue_del(&rpc->hsk->alarms, &rpc->alarm);
	WRITE_ONCE(rpc->alarm.expires, KTIME_MAX);
}

void __homa_alarm_set(struct homa_rpc *rpc, u64 when)
{
	struct homa_sock *hsk = rpc->hsk;

	if (when >= rpc->alarm.expires)
		return;
	__homa_alarm_cancel(rpc);
	WRITE_ONCE(rpc->alarm.expires, when);
	timerqueue_add(&hsk->alarms, &rpc->alarm);
	if (when < hsk->timer_expires)
		start_timer(hsk, when);
}

/* The RPC is locked and live. */
void homa_alarm_set(struct homa_rpc *rpc, u64 when)
{
	/* If it is going off just now, the handler locks the RPC after us. */
	if (when >= READ_ONCE(rpc->alarm.expires))
		return;
	spin_lock(&rpc->hsk->lock);
	__homa_alarm_set(rpc, when);
	spin_unlock(&rpc->hsk->lock);
}

/* For the timer's handler: a reference to an RPC that is due, or NULL. */
struct homa_rpc *homa_alarm_take(struct homa_sock *hsk, u64 now)
{
	struct timerqueue_node *first;
	struct homa_rpc *rpc = NULL;

	spin_lock(&hsk->lock);
	first = timerqueue_getnext(&hsk->alarms);
	if (first && first->expires <= now) {
		rpc = homa_rpc_hold(container_of(first, struct homa_rpc, alarm));
		__homa_alarm_cancel(rpc);
	}
	spin_unlock(&hsk->lock);
	return rpc;
}

/* For the timer's handler, when it is done. */
void homa_alarm_rearm(struct homa_sock *hsk)
{
	struct timerqueue_node *first;

	spin_lock(&hsk->lock);
	first = timerqueue_getnext(&hsk->alarms);
	if (first)
		start_timer(hsk, max(first->expires, ktime_get()));
	else
		hsk->timer_expires = U64_MAX;
	spin_unlock(&hsk->lock);
}
