// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "once.h"
#include "output.h"
#include "spray.h"
#include "tenant.h"

/* A GRANT or a RESEND may tell us what its sender needs no more. */
void homa_rpc_note_progress(struct homa_rpc *rpc, const struct homa_packet *pkt)
{
	lockdep_assert_held(&rpc->lock);
	if (homa_is_large(rpc->tx.source.length))
		homa_source_trim(&rpc->tx.source, min(pkt->progress, rpc->tx.sent));
}

/* The message has bytes that it may send. */
void homa_rpc_enqueue(struct homa_rpc *rpc)
{
	struct homa_tx *tx = &rpc->tx;
	struct homa_send_offer offer;

	lockdep_assert_held(&rpc->lock);
	rcu_read_lock();
	offer = homa_rpc_offer(rpc, tx->link, tx->source.length - tx->sent);
	homa_sendq_offer(&tx->link->sendq, &tx->node, &offer);
	rcu_read_unlock();
}

/* Allow the bytes up to @offset to be sent. Returns the link to run, if any are new. */
noinline struct homa_link *homa_rpc_allow(struct homa_rpc *rpc, u64 offset)
{
	struct homa_tx *tx = &rpc->tx;

	if (!homa_rpc_live(rpc))
		return NULL;
	offset = homa_source_allow(&tx->source, offset);
	if (rpc->owner.process)
		homa_rpc_notify(rpc);
	if (offset <= tx->granted)
		return NULL;
	tx->granted = offset;
	if (rpc->wait != HOMA_WAIT_LINK)
		homa_rpc_wait_for(rpc, HOMA_WAIT_LINK, ktime_get_ns());
	homa_rpc_enqueue(rpc);
	return tx->link;
}

static u8 priority_at(const struct homa_rpc *rpc, u64 offset)
{
	int levels = homa_setting(rpc->hsk->hn, num_priorities);
	const struct homa_tx *tx = &rpc->tx;

	if (offset >= tx->unsched)
		return tx->priority;
	/* A byte that only announces its message is a control packet in all but name. */
	if (tx->unsched == 1)
		return levels - 1;
	if (!READ_ONCE(rpc->peer->cutoff_version))
		return max(levels - (tx->link && !tx->node.lone ? 2 : 1), 0);
	return homa_cutoffs_priority(rpc->peer->cutoffs, levels, tx->source.length);
}

/* The source must still have these bytes, and homa_rpc_send_burst() must follow. */
void homa_rpc_describe(struct homa_rpc *rpc, u64 offset, u32 length, enum homa_attempt attempt,
		       struct homa_burst *burst)
{
	const struct homa_tx *tx = &rpc->tx;

	lockdep_assert_held(&rpc->lock);
	burst->pkt = (struct homa_packet) {
		.type = HOMA_DATA,
		.id = rpc->key.id,
		.incarnation = rpc->server.incarnation,
		.cutoff_version = READ_ONCE(rpc->peer->cutoff_version),
		.priority = priority_at(rpc, offset),
		.retransmit = attempt != HOMA_FIRST_ATTEMPT,
		.offset = offset,
		.length = length,
		.message_length = tx->source.length,
		.incoming = tx->unsched,
		.unsched_limit = tx->unsched_limit,
	};
	if (!offset)
		burst->pkt.acks[0] = tx->ack;
	if (unlikely(rpc->deadline) && homa_is_client(rpc))
		burst->pkt.time_left = homa_time_encode(rpc->deadline - ktime_get_ns());
	if (attempt != HOMA_FIRST_ATTEMPT)
		homa_rpc_count_loss(rpc, length, 0);
	homa_cursor_open(&burst->cursor, &tx->source, offset);
	burst->label = homa_rpc_burst_label(rpc, offset, length, attempt);
}

/* A tenant could begin a message on loopback, which is free, and then change its route. */
static bool evades_policy(const struct homa_rpc *rpc, const struct homa_route *route)
{
	return homa_rpc_rule(rpc) && rpc->tx.link && rpc->tx.link->loopback &&
	       !(route->dst->dev->flags & IFF_LOOPBACK);
}

/* The caller holds a reference, which keeps the message's pages. @route may be NULL. */
homa_fast_path void homa_rpc_send_burst(struct homa_rpc *rpc, struct homa_burst *burst,
					const struct homa_route *route, struct homa_ticket *ticket)
{
	struct homa_route found;

	lockdep_assert_not_held(&rpc->lock);
	if (!route && !homa_rpc_route(rpc, burst->label, &found)) {
		WRITE_ONCE(rpc->tx.node.mss, found.mss);
		route = &found;
	}
	if (route && !evades_policy(rpc, route)) {
		homa_output_data(&rpc->hsk->outlet, &rpc->flow, route, &burst->pkt, &burst->cursor,
				 ticket, rpc->tx.link ? rpc->tx.cpu : -1);
	} else {
		homa_count(rpc->hsk->hn, send_errors);
		if (ticket)
			homa_ticket_return(ticket);
	}
	homa_cursor_close(&burst->cursor);
}

/* Send a control packet about an RPC, which may have ended. */
noinline void homa_rpc_send_control(struct homa_rpc *rpc, struct homa_packet *pkt)
{
	lockdep_assert_not_held(&rpc->lock);
	homa_rpc_sign(rpc, pkt);
	homa_add_memory_age(rpc->hsk->hn, rpc->peer, pkt);
	homa_output_control(&rpc->hsk->outlet, &rpc->flow, homa_rpc_steady_label(rpc), pkt);
}

/* Answer a probe. @peer may be NULL, and so may @hsk, if the port is closed. */
void homa_send_answer(struct homa_net *hn, struct homa_sock *hsk, const struct homa_flow *flow,
		      struct homa_peer *peer, struct homa_packet *pkt)
{
	struct homa_outlet closed = { .hn = hn };

	homa_add_memory_age(hn, peer, pkt);
	homa_output_control(hsk ? &hsk->outlet : &closed, flow, homa_flow_answer_label(flow, peer),
			    pkt);
}
