// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "rpc.h"

/* This much of a message is worth waking a reader to copy. */
#define HOMA_COPY_TRUESIZE	SZ_128K

#define TO(state) BIT(HOMA_STATE_##state)

/* The states that may follow each one. A server has nobody to tell, so it never fails. */
static const u16 homa_transitions[] = {
	[HOMA_STATE_NEW]	 = TO(GREETING) | TO(CALLING) | TO(REQUEST_IN),
	[HOMA_STATE_GREETING]	 = TO(CALLING) | TO(FAILED) | TO(ENDED),
	[HOMA_STATE_CALLING]	 = TO(RESPONSE_IN) | TO(FAILED) | TO(ENDED),
	[HOMA_STATE_RESPONSE_IN] = TO(FAILED) | TO(ENDED),
	[HOMA_STATE_REQUEST_IN]	 = TO(SERVING) | TO(ENDED),
	[HOMA_STATE_SERVING]	 = TO(RESPONDING) | TO(ENDED),
	[HOMA_STATE_RESPONDING]	 = TO(ENDED),
	[HOMA_STATE_FAILED]	 = TO(ENDED),
	[HOMA_STATE_ENDED]	 = 0,
};

void homa_rpc_set_state(struct homa_rpc *rpc, enum homa_rpc_state state)
{
	lockdep_assert_held(&rpc->lock);
	WARN_ON_ONCE(!(homa_transitions[rpc->state] & BIT(state)));
	rpc->state = state;
}

/* Recovery chooses its timer by this, and homactl shows it. */
enum homa_wait_reason homa_rpc_waits_for(const struct homa_rpc *rpc)
{
	const struct homa_sink *sink = &rpc->rx.sink;
	const struct homa_tx *tx = &rpc->tx;

	lockdep_assert_held(&rpc->lock);
	if (rpc->error)
		return HOMA_WAIT_READ;
	if (tx->sent < tx->granted)
		return HOMA_WAIT_LINK;
	if (tx->sent < tx->source.length)
		return HOMA_WAIT_GRANT;
	if (!sink->length)
		return HOMA_WAIT_RESPONSE;
	if (sink->state != HOMA_SINK_FLOWING)
		return HOMA_WAIT_POOL;
	if (sink->received < rpc->rx.expected.granted)
		return HOMA_WAIT_DATA;
	if (sink->received < sink->length)
		return HOMA_WAIT_SCHEDULER;
	if (rpc->state == HOMA_STATE_RESPONDING)
		return HOMA_WAIT_ACK;
	return rpc->state == HOMA_STATE_SERVING ? HOMA_WAIT_REPLY : HOMA_WAIT_READ;
}

/* Returns the list on which a reader should find the RPC, if any. */
static struct list_head *list_for(struct homa_rpc *rpc)
{
	struct homa_inbox *inbox = &rpc->hsk->inbox;
	struct homa_sink *sink = &rpc->rx.sink;

	/* A reader that is copying looks again when it is done. */
	if (rpc->state == HOMA_STATE_ENDED || homa_rpc_was_read(rpc) || sink->copying)
		return NULL;
	if (rpc->state == HOMA_STATE_FAILED || sink->state == HOMA_SINK_PAUSED)
		return &inbox->ready;
	if (sink->state == HOMA_SINK_STALLED)
		return NULL;
	if (homa_sink_complete(sink))
		return &inbox->ready;
	/* With several copies of the pool, copying early would mean copying twice. */
	if (sink->queued_truesize >= HOMA_COPY_TRUESIZE && !READ_ONCE(inbox->mapping.forked))
		return &inbox->partial;
	return NULL;
}

/* Wake a reader if there is work for one, or if the RPC that it waits for has ended. */
void homa_rpc_notify(struct homa_rpc *rpc)
{
	struct list_head *list = list_for(rpc);
	struct homa_sock *hsk = rpc->hsk;

	lockdep_assert_held(&rpc->lock);
	if (rpc->private && (list || rpc->state == HOMA_STATE_ENDED)) {
		WRITE_ONCE(rpc->attention, true);
		if (rpc->waiter)
			wake_up_process(rpc->waiter);
		return;
	}
	/* If a reader is taking it off the list just now, that reader locks it next. */
	if (!list || READ_ONCE(rpc->ready_list) == list)
		return;

	spin_lock(&hsk->lock);
	__homa_rpc_unlist(rpc);
	/* A message that was paused has waited on this list before, so it goes first. */
	if (rpc->rx.sink.resumed)
		list_add(&rpc->ready_node, list);
	else
		list_add_tail(&rpc->ready_node, list);
	WRITE_ONCE(rpc->ready_list, list);
	spin_unlock(&hsk->lock);
	hsk->inet.sk.sk_data_ready(&hsk->inet.sk);
}
