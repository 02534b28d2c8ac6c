// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "rpc.h"

/* This much of a message is worth waking a reader to copy. */
#define HOMA_COPY_TRUESIZE	SZ_128K

/* We look for the last skbs of a zero-copy message at gaps between these. */
#define HOMA_LEAST_DRAIN_NS	(8 * NSEC_PER_USEC)
#define HOMA_MOST_DRAIN_NS	(10 * NSEC_PER_MSEC)

#define TO(state) BIT(HOMA_STATE_##state)

/* The states that may follow each one. A server's RPC stops only if it has an owner to tell. */
static const u16 homa_transitions[] = {
	[HOMA_STATE_NEW]	 = TO(GREETING) | TO(CALLING) | TO(REQUEST_IN),
	[HOMA_STATE_GREETING]	 = TO(CALLING) | TO(STOPPED) | TO(ENDED),
	[HOMA_STATE_CALLING]	 = TO(RESPONSE_IN) | TO(STOPPED) | TO(ENDED),
	[HOMA_STATE_RESPONSE_IN] = TO(STOPPED) | TO(ENDED),
	[HOMA_STATE_REQUEST_IN]	 = TO(SERVING) | TO(STOPPED) | TO(ENDED),
	[HOMA_STATE_SERVING]	 = TO(RESPONDING) | TO(ENDED),
	[HOMA_STATE_RESPONDING]	 = TO(STOPPED) | TO(ENDED),
	[HOMA_STATE_STOPPED]	 = TO(ENDED),
	[HOMA_STATE_ENDED]	 = 0,
};

void homa_rpc_set_state(struct homa_rpc *rpc, enum homa_rpc_state state)
{
	lockdep_assert_held(&rpc->lock);
	WARN_ON_ONCE(!(homa_transitions[rpc->state] & BIT(state)));
	WRITE_ONCE(rpc->state, state);
}

/* Recovery chooses its timer by this, and homactl shows it. */
enum homa_wait_reason homa_rpc_waits_for(const struct homa_rpc *rpc)
{
	const struct homa_sink *sink = &rpc->rx.sink;
	const struct homa_tx *tx = &rpc->tx;

	lockdep_assert_held(&rpc->lock);
	if (rpc->state == HOMA_STATE_STOPPED)
		return HOMA_WAIT_READ;
	if (tx->sent < tx->granted)
		return HOMA_WAIT_LINK;
	if (tx->sent < tx->source.length)
		return HOMA_WAIT_GRANT;
	if (!sink->length)
		return HOMA_WAIT_RESPONSE;
	if (sink->state != HOMA_SINK_FLOWING)
		return homa_sink_lacks_head(sink) ? HOMA_WAIT_DATA : HOMA_WAIT_POOL;
	if (sink->received < rpc->rx.expected.granted)
		return HOMA_WAIT_DATA;
	if (sink->received < sink->length)
		return HOMA_WAIT_SCHEDULER;
	if (rpc->state == HOMA_STATE_RESPONDING)
		return HOMA_WAIT_ACK;
	return rpc->state == HOMA_STATE_SERVING ? HOMA_WAIT_REPLY : HOMA_WAIT_READ;
}

/* We have @resent bytes, or the peer has @repaired a loss with some. */
noinline void homa_rpc_count_loss(struct homa_rpc *rpc, u32 resent, u32 repaired)
{
	struct homa_trouble *trouble = homa_peer_trouble(rpc->peer);

	atomic64_add(resent, &rpc->hsk->loss.out);
	atomic64_add(repaired, &rpc->hsk->loss.in);
	if (!trouble)
		return;
	atomic64_add(resent, &trouble->loss.out);
	atomic64_add(repaired, &trouble->loss.in);
}

/* Whether the RPC's last event has to wait, because it would say that a buffer is free while
 * skbs still point into it. A response is no proof that they have left: it may be forged.
 */
bool homa_rpc_is_draining(const struct homa_rpc *rpc)
{
	lockdep_assert_held(&rpc->lock);
	if (homa_source_is_idle(&rpc->tx.source) || !homa_source_is_zerocopy(&rpc->tx.source))
		return false;
	return rpc->state == HOMA_STATE_STOPPED ||
	       (rpc->state == HOMA_STATE_RESPONSE_IN && homa_sink_complete(&rpc->rx.sink));
}

static noinline struct list_head *list_for_owned(struct homa_rpc *rpc)
{
	struct homa_inbox *inbox = &rpc->hsk->inbox;
	struct homa_sink *sink = &rpc->rx.sink;
	u64 now;

	if (rpc->state == HOMA_STATE_ENDED || sink->copying)
		return NULL;
	if (homa_rpc_is_draining(rpc)) {
		now = ktime_get_ns();
		homa_rpc_set_alarm(rpc, now + clamp_t(u64, (now - rpc->tx.last_sent) / 4,
						      HOMA_LEAST_DRAIN_NS, HOMA_MOST_DRAIN_NS));
		return NULL;
	}
	if (rpc->state == HOMA_STATE_STOPPED)
		return &inbox->owned;
	if (homa_source_is_hungry(&rpc->tx.source))
		return &inbox->chores;
	if (homa_rpc_was_read(rpc))
		return NULL;
	if (sink->state == HOMA_SINK_STALLED)
		return homa_sink_can_offer(sink) ? &inbox->owned : NULL;
	if (homa_sink_complete(sink))
		return &inbox->owned;
	if (sink->state == HOMA_SINK_PAUSED ||
	    (sink->buffer && sink->queued_truesize >= HOMA_COPY_TRUESIZE))
		return &inbox->chores;
	return NULL;
}

/* A reader that is woken may be unable to take an owned RPC, and then all have to be. */
static noinline void wake_owner(struct homa_sock *hsk, bool chore)
{
	bool all = READ_ONCE(hsk->inbox.wake_all);

	if (all)
		hsk->inet.sk.sk_state_change(&hsk->inet.sk);
	if (chore && wq_has_sleeper(&hsk->inbox.callers))
		wake_up_interruptible_nr(&hsk->inbox.callers, !all);
}

/* Returns the list on which a reader should find the RPC, if any. */
static struct list_head *list_for(struct homa_rpc *rpc)
{
	struct homa_inbox *inbox = &rpc->hsk->inbox;
	struct homa_sink *sink = &rpc->rx.sink;

	if (unlikely(rpc->owner.process))
		return list_for_owned(rpc);
	/* A reader that is copying looks again when it is done. */
	if (rpc->state == HOMA_STATE_ENDED || homa_rpc_was_read(rpc) || sink->copying)
		return NULL;
	if (rpc->state == HOMA_STATE_STOPPED || sink->state == HOMA_SINK_PAUSED)
		return &inbox->ready;
	if (sink->state == HOMA_SINK_STALLED)
		return homa_sink_can_offer(sink) ? &inbox->ready : NULL;
	if (homa_sink_complete(sink))
		return &inbox->ready;
	/* With several copies of the pool, copying early would mean copying twice. */
	if (sink->queued_truesize >= HOMA_COPY_TRUESIZE && !READ_ONCE(inbox->mapping.forked))
		return &inbox->later;
	return NULL;
}

/* Wake a reader if there is work for one, or if the RPC that it waits for has ended. */
void homa_rpc_notify(struct homa_rpc *rpc)
{
	struct list_head *list = list_for(rpc);
	struct homa_sock *hsk = rpc->hsk;

	lockdep_assert_held(&rpc->lock);
	if (homa_rpc_is_private(rpc) && (list || rpc->state == HOMA_STATE_ENDED)) {
		WRITE_ONCE(rpc->attention, true);
		/* A waiter that brings the news itself is awake, unless it was interrupted. */
		if (rpc->waiter && (rpc->waiter != current || in_serving_softirq()))
			wake_up_process(rpc->waiter);
		return;
	}
	/* If a reader is taking it off the list just now, that reader locks it next. */
	if (!list || READ_ONCE(rpc->ready_list) == list)
		return;

	spin_lock(&hsk->lock);
	__homa_rpc_unlist(rpc);
	/* A message that was paused has waited on this list before, so it goes first. */
	if (rpc->rx.sink.resumed && !rpc->owner.process)
		list_add(&rpc->ready_node, list);
	else
		list_add_tail(&rpc->ready_node, list);
	WRITE_ONCE(rpc->ready_list, list);
	spin_unlock(&hsk->lock);
	hsk->inet.sk.sk_data_ready(&hsk->inet.sk);
	if (unlikely(rpc->owner.process))
		wake_owner(hsk, list == &hsk->inbox.chores);
}

/* The socket is draining or shut down. An RPC is finished once no reader is needed for it. */
noinline void __homa_rpc_update_drain(struct homa_rpc *rpc)
{
	bool unfinished = rpc->state != HOMA_STATE_ENDED && !rpc->private &&
			  (rpc->state != HOMA_STATE_RESPONDING || rpc->owner.process);
	struct homa_sock *hsk = rpc->hsk;

	lockdep_assert_held(&rpc->lock);
	if (unfinished && !rpc->unfinished)
		atomic_inc(&hsk->unfinished);
	if (!unfinished && rpc->unfinished)
		homa_sock_finish_one(hsk);
	rpc->unfinished = unfinished;
}
