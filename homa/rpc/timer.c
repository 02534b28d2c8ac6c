// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The handler of a socket's timer. */
#include "cancel.h"
#include "events.h"
#include "loan.h"
#include "recovery.h"
#include "table.h"
#include "transmit.h"

#define HOMA_ALARMS_PER_RUN	64

/* Of the whole messages that wait for the pool, this many try for it in each heartbeat. */
#define HOMA_POOL_TRIES		64

static void check_rpc(struct homa_rpc *rpc, u64 now, struct homa_actions *actions)
{
	struct homa_sink *sink = &rpc->rx.sink;
	struct homa_sock *hsk = rpc->hsk;
	u64 linger_until = READ_ONCE(hsk->linger_until);
	u32 heartbeats = READ_ONCE(hsk->inbox.num_stalled) / HOMA_POOL_TRIES + 1;

	if (unlikely(rpc->owner.process))
		homa_rpc_check_owner(rpc, now, actions);
	if (unlikely(rpc->deadline))
		homa_rpc_check_deadline(rpc, now, actions);
	if (!homa_rpc_live(rpc))
		return;
	if (unlikely(linger_until)) {
		if (now >= linger_until) {
			homa_count(hsk->hn, unsent_responses);
			homa_rpc_end(rpc);
			return;
		}
		homa_rpc_set_alarm(rpc, linger_until);
	}
	if (unlikely(rpc->tx.owed))
		homa_rpc_send_owed(rpc, now, actions);
	if (sink->state == HOMA_SINK_STALLED && !sink->offer && homa_space_claim(&sink->space))
		homa_rpc_unstall(rpc, now, actions);
	if (sink->state == HOMA_SINK_STALLED && homa_sink_complete(sink))
		homa_rpc_set_alarm(rpc, now + heartbeats * homa_heartbeat(homa_patience(hsk->hn)));
	else
		homa_rpc_check_progress(rpc, now, actions);
}

/* This runs in softirq, and freeing the socket waits for it. */
enum hrtimer_restart homa_timer_expired(struct hrtimer *timer)
{
	struct homa_alarms *alarms = container_of(timer, struct homa_alarms, timer);
	int quota = HOMA_ALARMS_PER_RUN;
	struct timerqueue_node *alarm;
	u64 now = ktime_get_ns();

	rcu_read_lock();
	while ((alarm = homa_alarms_take(alarms, now, quota-- > 0))) {
		struct homa_rpc *rpc = container_of(alarm, struct homa_rpc, alarm);
		struct homa_actions actions = {};

		if (!refcount_inc_not_zero(&rpc->refs))
			continue;
		spin_lock(&rpc->lock);
		check_rpc(rpc, now, &actions);
		spin_unlock(&rpc->lock);
		homa_rpc_act(rpc, &actions, now);
		homa_rpc_put(rpc);
	}
	rcu_read_unlock();
	return HRTIMER_NORESTART;
}
