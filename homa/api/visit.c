// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "../rpc/ack.h"
#include "../rpc/cancel.h"
#include "../rpc/granting.h"
#include "../rpc/loan.h"
#include "../rpc/recovery.h"
#include "../rpc/table.h"
#include "../rpc/trace.h"
#include "../rpc/transmit.h"
#include "../rpc/watch.h"
#include "api.h"
#include "visit.h"

/* A reader has made room, so the paused message may go on. */
static void resume(struct homa_rpc *rpc, u64 now, struct homa_grant_batch *grants)
{
	rpc->rx.sink.state = HOMA_SINK_FLOWING;
	rpc->rx.sink.resumed = true;
	WRITE_ONCE(rpc->hsk->inbox.invited, 1);
	homa_granting_update(rpc, 0, false, now, grants);
	homa_rpc_progress(rpc, now);
}

/* Returns true, for the caller to pass on. */
static bool report(struct homa_reader *reader, struct homa_rpc *rpc, enum homa_event_kind kind,
		   int error)
{
	struct homa_event *event = &reader->event;

	event->id = rpc->key.id;
	event->completion_cookie = rpc->cookie;
	event->length = kind == HOMA_EVENT_SENT ? rpc->tx.source.length : rpc->rx.sink.length;
	event->kind = kind;
	event->error = -error;
	homa_address_write(rpc, &event->peer);
	if (error)
		homa_error(rpc->hsk, error, "the RPC failed");
	return true;
}

/* The RPC is over, and has no message for us. */
static noinline bool report_end(struct homa_reader *reader, struct homa_rpc *rpc, int error)
{
	enum homa_event_kind kind = HOMA_EVENT_POOL;

	if (rpc->piecemeal || (!homa_is_client(rpc) && rpc->tx.source.length))
		kind = HOMA_EVENT_SENT;
	else if (rpc->rx.sink.buffer || rpc->rx.sink.offer)
		kind = HOMA_EVENT_PLACED;
	report(reader, rpc, kind, error);
	homa_rpc_end(rpc);
	return true;
}

static bool deliver(struct homa_reader *reader, struct homa_rpc *rpc)
{
	struct homa_sink *sink = &rpc->rx.sink;
	struct homa_buffer *buffer = sink->buffer;
	struct homa_sock *hsk = rpc->hsk;

	spin_lock(&hsk->lock);
	__homa_rpc_unlist(rpc);
	if (!buffer)
		__homa_space_lend(&sink->space, reader->borrower, reader->event.bpage_offsets);
	spin_unlock(&hsk->lock);
	trace_homa_rpc_deliver(rpc);
	homa_add(hsk->hn, HOMA_C_received_msg_bytes, sink->length);
	homa_rpc_count_received(rpc, sink->length);
	if (homa_is_client(rpc)) {
		homa_rpc_end(rpc);
		homa_watch_retry_held(rpc);
	} else {
		homa_rpc_set_state(rpc, HOMA_STATE_SERVING);
		homa_rpc_wait_for(rpc, HOMA_WAIT_REPLY, ktime_get_ns());
		homa_charge_unread(&hsk->charges, -(int)sizeof(*rpc));
		if (buffer) {
			homa_rpc_disown(rpc);
			sink->buffer = NULL;
			kfree(buffer);
		}
	}
	return report(reader, rpc, buffer ? HOMA_EVENT_PLACED : HOMA_EVENT_POOL, 0);
}

/* A reader that knows nothing of offers turns them down, so that no call hangs. */
static bool offer(struct homa_reader *reader, struct homa_rpc *rpc, struct homa_actions *actions)
{
	if (reader->pool_only) {
		homa_rpc_refuse(rpc, actions);
		return homa_is_client(rpc) && report(reader, rpc, HOMA_EVENT_POOL, -EMSGSIZE);
	}
	homa_rpc_own(rpc);
	rpc->rx.sink.offer = HOMA_OFFER_MADE;
	homa_sink_read_head(&rpc->rx.sink, reader->event.head);
	return report(reader, rpc, HOMA_EVENT_OFFER, 0);
}

/* Returns true if there is an event. @error is that of the caller's copying. */
static bool conclude(struct homa_reader *reader, struct homa_rpc *rpc, int error)
{
	struct homa_sink *sink = &rpc->rx.sink;

	lockdep_assert_held(&rpc->lock);
	if (unlikely(rpc->state == HOMA_STATE_ENDED))
		return homa_rpc_is_private(rpc) && report(reader, rpc, HOMA_EVENT_POOL, -EINVAL);
	if (unlikely(rpc->owner.process)) {
		if (!homa_may_take_owned(reader, rpc))
			goto later;
		if (error)
			homa_rpc_fail(rpc, error);
		if (homa_rpc_is_draining(rpc) || homa_source_is_being_fed(&rpc->tx.source))
			goto later;
	}
	if (unlikely(reader->busy))
		goto later;
	if (sink->copying)
		return false;
	if (unlikely(error || rpc->state == HOMA_STATE_STOPPED))
		return report_end(reader, rpc, rpc->error ?: error);
	/* A stalled message has all its packets still queued. */
	if (homa_sink_complete(sink) && !sink->queued_truesize && !homa_rpc_was_read(rpc))
		return deliver(reader, rpc);
later:
	homa_rpc_notify(rpc);
	return false;
}

/* Add a chunk to a lent message. Returns true if that was the end of a piecemeal one. */
static bool feed(struct homa_reader *reader, struct homa_rpc *rpc, struct homa_chunk *chunk,
		 struct homa_actions *actions)
{
	struct homa_source *source = &rpc->tx.source;

	source->stock->feeding = false;
	if (IS_ERR(chunk)) {
		homa_rpc_fail(rpc, PTR_ERR(chunk));
		return false;
	}
	if (!homa_rpc_live(rpc)) {
		homa_chunk_put(&rpc->hsk->charges, chunk);
		return false;
	}
	homa_source_feed(source, chunk);
	actions->transmit = homa_rpc_allow(rpc, 0);
	if (!rpc->piecemeal || source->stock->filled < source->length)
		return false;
	rpc->piecemeal = false;
	if (!rpc->rx.sink.buffer)
		homa_rpc_disown(rpc);
	return report(reader, rpc, HOMA_EVENT_SENT, 0);
}

/* The end of a visit that may have packets to send. @chunk may be NULL. */
static noinline bool conclude_and_act(struct homa_reader *reader, struct homa_rpc *rpc,
				      struct homa_chunk *chunk, bool copied, int error)
{
	struct homa_sink *sink = &rpc->rx.sink;
	struct homa_actions actions = {};
	u64 now = ktime_get_ns();
	bool event;

	homa_sending_begin();
	spin_lock(&rpc->lock);
	if (copied)
		sink->copying = false;
	if (sink->state == HOMA_SINK_PAUSED && !sink->copying && homa_rpc_live(rpc))
		resume(rpc, now, &actions.grants);
	if (homa_rpc_live(rpc) && homa_sink_can_offer(sink) && !reader->busy)
		event = offer(reader, rpc, &actions);
	else
		event = (chunk && feed(reader, rpc, chunk, &actions)) ||
			conclude(reader, rpc, error);
	spin_unlock(&rpc->lock);
	homa_rpc_act(rpc, &actions, now);
	homa_sending_end();
	return event;
}

/* Do what the RPC needs of a reader, and return true if that brings an event. The caller holds
 * a reference.
 */
homa_fast_path bool homa_visit(struct homa_reader *reader, struct homa_rpc *rpc)
{
	struct homa_source *source = &rpc->tx.source;
	struct homa_sink *sink = &rpc->rx.sink;
	bool copying, feeding = false, event;
	struct homa_copy copy;
	int err = 0;

	spin_lock_bh(&rpc->lock);
	if (unlikely(rpc->deadline))
		homa_request_expire(rpc, ktime_get_ns());
	WRITE_ONCE(rpc->attention, false);
	if (unlikely(rpc->owner.process)) {
		if (!homa_may_take_owned(reader, rpc)) {
			homa_rpc_notify(rpc);
			spin_unlock_bh(&rpc->lock);
			return false;
		}
		feeding = homa_rpc_live(rpc) && homa_source_is_hungry(source);
		if (feeding)
			source->stock->feeding = true;
	}
	/* Recovery fetches a forgotten message as it would any lost bytes. */
	if (unlikely(homa_sink_restart(sink, reader->view))) {
		rpc->recovery.heard = ktime_get_ns();
		homa_rpc_progress(rpc, 0);
	}
	copying = homa_sink_take(sink, &copy);
	spin_unlock_bh(&rpc->lock);

	if (copying)
		err = homa_sink_copy(sink, &copy, reader->view);
	if (likely(copying && copy.whole)) {
		spin_lock_bh(&rpc->lock);
		sink->copying = false;
		event = conclude(reader, rpc, err);
		spin_unlock_bh(&rpc->lock);
	} else {
		struct homa_chunk *chunk = feeding ? homa_source_next_chunk(source) : NULL;

		event = conclude_and_act(reader, rpc, chunk, copying, err);
	}
	if (event && homa_is_client(rpc) && !reader->event.error &&
	    reader->event.kind <= HOMA_EVENT_PLACED)
		homa_rpc_acknowledge(rpc, reader->batch);
	return event;
}
