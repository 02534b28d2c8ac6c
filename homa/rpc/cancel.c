// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "cancel.h"
#include "table.h"
#include "way.h"

/* With an @error of 0, a client's RPC is reported only if something has to be handed back. */
void homa_rpc_abort(struct homa_rpc *rpc, int error, struct homa_actions *actions)
{
	/* Only RCU keeps an RPC that has ended, and its source may be gone. */
	if (rpc->state == HOMA_STATE_ENDED)
		return;
	homa_rpc_leave_doubt(rpc);
	if (homa_rpc_must_cancel(rpc))
		actions->answer.pkt.type = HOMA_ACK;
	if (error || homa_rpc_has_loan(rpc) || rpc->rx.sink.offer == HOMA_OFFER_MADE)
		homa_rpc_fail(rpc, error ?: -ECANCELED);
	else
		homa_rpc_end(rpc);
}

/* Drop an unanswered request if its deadline has passed, and return whether it had. Its client
 * says so too, so a server looks only when it has reason to, and needs no alarm for this.
 */
noinline bool homa_request_expire(struct homa_rpc *rpc, u64 now)
{
	lockdep_assert_held(&rpc->lock);
	if (!rpc->deadline || now < rpc->deadline ||
	    (rpc->state != HOMA_STATE_REQUEST_IN && rpc->state != HOMA_STATE_SERVING))
		return false;
	homa_rpc_finish(rpc, false);
	return true;
}

/* The alarm of an RPC with a deadline has gone off. A response that came in time is kept. */
void homa_rpc_check_deadline(struct homa_rpc *rpc, u64 now, struct homa_actions *actions)
{
	const struct homa_sink *sink = &rpc->rx.sink;

	if (!homa_rpc_live(rpc))
		return;
	if (now < rpc->deadline) {
		homa_rpc_set_alarm(rpc, rpc->deadline);
	} else if (!homa_is_client(rpc)) {
		homa_request_expire(rpc, now);
	} else if (!homa_sink_complete(sink) ||
		   (sink->state == HOMA_SINK_STALLED && !sink->offer)) {
		homa_count(rpc->hsk->hn, expired_rpcs);
		homa_rpc_abort(rpc, -ETIME, actions);
	}
}

/* A client's word that it has left may be lost, and a host that dies sends none. So while the
 * program keeps asking, we ask too. Returns false once the client has been silent for too long.
 */
static bool ask_after_caller(struct homa_rpc *rpc, u64 now, struct homa_actions *actions)
{
	struct homa_recovery *recovery = &rpc->recovery;
	u64 patience = homa_patience(rpc->hsk->hn), gap = homa_keepalive(patience);

	if (now < max(recovery->heard, recovery->quiet_since) + gap)
		return true;
	/* Only the time for which we have really been asking counts. */
	if (recovery->unanswered >= min_t(u64, div64_u64(patience, gap), U8_MAX))
		return false;
	recovery->quiet_since = now;
	recovery->unanswered++;
	actions->answer.pkt.type = HOMA_NEED_ACK;
	return true;
}

/* Returns 0 if the caller no longer waits. */
s64 homa_request_time_left(struct homa_rpc *rpc, u64 now, struct homa_actions *actions)
{
	if (!homa_rpc_live(rpc) || homa_request_expire(rpc, now))
		return 0;
	if (rpc->state == HOMA_STATE_SERVING && !ask_after_caller(rpc, now, actions)) {
		homa_count(rpc->hsk->hn, rpc_timeouts);
		homa_rpc_finish(rpc, false);
		return 0;
	}
	return rpc->deadline ? max_t(s64, rpc->deadline - now, 0) : HOMA_NO_DEADLINE;
}

/* Let a request that can still be answered in time be first. Of the others, the newest has the
 * best chance if a reader should have nothing else to do.
 */
noinline void __homa_requests_put_off_late(struct homa_sock *hsk)
{
	struct homa_inbox *inbox = &hsk->inbox;
	struct homa_rpc *rpc, *next;
	u64 now = ktime_get_ns();

	lockdep_assert_held(&hsk->lock);
	list_for_each_entry_safe(rpc, next, &inbox->ready, ready_node) {
		if (!rpc->deadline || homa_is_client(rpc) ||
		    !homa_service_is_late(&hsk->service, rpc->birth, rpc->deadline, now))
			return;
		list_move(&rpc->ready_node, &inbox->later);
		WRITE_ONCE(rpc->ready_list, &inbox->later);
		__homa_alarm_set(&hsk->alarms, &rpc->alarm, rpc->deadline);
	}
}
