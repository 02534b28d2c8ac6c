// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "cancel.h"
#include "granting.h"
#include "loan.h"
#include "table.h"
#include "watch.h"

/* A stalled message now has pool space, or a buffer. */
void homa_rpc_unstall(struct homa_rpc *rpc, u64 now, struct homa_actions *actions)
{
	struct homa_sink *sink = &rpc->rx.sink;

	lockdep_assert_held(&rpc->lock);
	sink->state = HOMA_SINK_FLOWING;
	homa_watch_leave(rpc, true);
	homa_recovery_progress(&rpc->recovery, now);
	homa_rpc_wait_for(rpc, homa_rpc_waits_for(rpc), now);
	if (homa_sink_complete(sink))
		homa_space_filled(&sink->space);
	else
		homa_granting_update(rpc, 0, false, now, &actions->grants);
	homa_rpc_notify(rpc);
}

/* The alarm of an owned RPC has gone off. The socket may outlive the owner, in its relatives. */
void homa_rpc_check_owner(struct homa_rpc *rpc, u64 now, struct homa_actions *actions)
{
	lockdep_assert_held(&rpc->lock);
	if (homa_owner_is_gone(&rpc->owner)) {
		if (homa_is_client(rpc) && homa_rpc_must_cancel(rpc))
			actions->answer.pkt.type = HOMA_ACK;
		homa_rpc_end(rpc);
		return;
	}
	homa_rpc_notify(rpc);
	homa_rpc_watch_owner(rpc, now);
}

/* On success the RPC takes *@buffer. One that is too short refuses the message. */
int homa_rpc_accept(struct homa_rpc *rpc, struct homa_buffer **buffer, u64 cookie,
		    struct homa_actions *actions)
{
	struct homa_sink *sink = &rpc->rx.sink;
	u64 now = ktime_get_ns();

	if (!homa_rpc_live(rpc))
		return homa_error(rpc->hsk, -ECONNRESET, "that RPC has failed");
	if (sink->offer != HOMA_OFFER_MADE)
		return homa_error(rpc->hsk, -EINVAL, "that message is not on offer");
	if ((*buffer)->length < sink->length) {
		homa_rpc_refuse(rpc, actions);
		return homa_error(rpc->hsk, -EMSGSIZE, "the buffer is too short");
	}
	swap(sink->buffer, *buffer);
	sink->offer = HOMA_OFFER_NONE;
	if (!homa_is_client(rpc))
		rpc->cookie = cookie;
	homa_rpc_unstall(rpc, now, actions);
	homa_rpc_set_alarm(rpc, now + homa_rtt_timeout(&rpc->peer->delays.network));
	return 0;
}

/* Give up an RPC, and tell the other end. Another implementation's client is not told, since
 * it would send the request again.
 */
void homa_rpc_refuse(struct homa_rpc *rpc, struct homa_actions *actions)
{
	struct homa_packet *pkt = &actions->answer.pkt;
	struct homa_peer *peer = rpc->peer;

	if (!homa_rpc_live(rpc)) {
		/* An offer that is turned down has no further event, even if it had failed. */
		if (rpc->rx.sink.offer && !homa_rpc_has_loan(rpc))
			homa_rpc_end(rpc);
		return;
	}
	if (homa_is_client(rpc)) {
		pkt->type = HOMA_ACK;
	} else if (rpc->server.version) {
		pkt->type = HOMA_RPC_UNKNOWN;
		pkt->flags = HOMA_FLAG_FINISHED;
	}
	if (rpc->rx.sink.offer)
		homa_count(rpc->hsk->hn, oversize_refusals);
	if (rpc->state == HOMA_STATE_REQUEST_IN) {
		pkt->flags |= HOMA_FLAG_LARGE;
		spin_lock(&peer->lock);
		homa_once_too_long(&peer->as_server, rpc->key.id);
		spin_unlock(&peer->lock);
	}
	if (homa_rpc_has_loan(rpc))
		homa_rpc_fail(rpc, -ECANCELED);
	else
		homa_rpc_end(rpc);
}
