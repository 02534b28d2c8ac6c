// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The handler for DATA, and for START_MSG, which is like DATA without a payload. */
#include "../net/gso.h"
#include "ack.h"
#include "events.h"
#include "granting.h"
#include "once.h"
#include "ping.h"
#include "recovery.h"
#include "spray.h"
#include "table.h"
#include "trace.h"
#include "transmit.h"
#include "way.h"

#define HOMA_MIN_MSS		256

/* Set @in->rpc to a new server RPC. It is in the table before its id counts as taken, so that
 * no other CPU can find the id taken and the RPC missing, and conclude that it has finished.
 */
static enum homa_counter accept_request(struct homa_arrival *in)
{
	struct homa_peer *peer = homa_arrival_get_peer(in);
	struct homa_rpc *rpc;
	int err;

	rpc = peer ? homa_rpc_alloc(in->hsk, peer, &in->wire.flow, in->now, GFP_ATOMIC) : NULL;
	if (!rpc)
		return HOMA_C_no_memory_drops;
	rpc->key.id = in->wire.pkt.id ^ 1;
	rpc->key.client = in->wire.flow.daddr;
	if (unlikely(in->wire.pkt.time_left))
		rpc->deadline = in->now + homa_time_decode(in->wire.pkt.time_left);
	homa_rpc_choose_lane(rpc);

	spin_lock(&rpc->lock);
	err = homa_rpc_add(rpc, HOMA_STATE_REQUEST_IN);
	if (err) {
		spin_unlock(&rpc->lock);
		homa_rpc_put(rpc);
		/* Another packet of the request may have won a race with this one. */
		in->rpc = err == -EEXIST ? homa_arrival_find_rpc(in) : NULL;
		if (!IS_ERR_OR_NULL(in->rpc) && in->rpc->hsk == in->hsk)
			return HOMA_ACCEPTED;
		/* When it comes again, the packet will find another socket. */
		if (err == -EEXIST || err == -ESHUTDOWN)
			return HOMA_C_packet_discards;
		return err == -ENOSPC ? HOMA_C_rpc_limit_drops : HOMA_C_no_memory_drops;
	}
	err = homa_rpc_take_request(rpc, in);
	if (err)
		homa_rpc_end(rpc);
	spin_unlock(&rpc->lock);
	in->rpc = rpc;
	if (!err)
		return HOMA_ACCEPTED;
	return err == -EEXIST ? HOMA_C_repeated_requests : HOMA_C_no_memory_drops;
}

static enum homa_counter admit_request(struct homa_arrival *in)
{
	const struct homa_packet *pkt = &in->wire.pkt;
	enum homa_counter verdict = HOMA_C_queue_limit_drops;
	bool no_room;

	if (homa_sock_refuses(in->hsk, pkt->message_length)) {
		homa_control_unknown(in);
		return HOMA_C_oversize_refusals;
	}
	if (!homa_request_has_pool(in->hsk))
		return HOMA_C_dropped_data_no_bufs;
	if (homa_request_has_memory(in->hsk))
		verdict = accept_request(in);

	/* Say at once that we have no room, or the client would ask only much later. */
	no_room = verdict == HOMA_C_queue_limit_drops || verdict == HOMA_C_rpc_limit_drops;
	if (verdict == HOMA_C_repeated_requests ||
	    (no_room && !pkt->offset && homa_sender_greets(pkt)))
		homa_control_unknown(in);
	return verdict;
}

/* Returns true if the sender should be told our cutoffs. */
static bool begin_message(struct homa_rpc *rpc, const struct homa_arrival *in,
			  struct homa_link *link)
{
	int mss = READ_ONCE(in->wire.skb->dev->mtu) - homa_flow_overhead(&in->wire.flow);
	const struct homa_packet *pkt = &in->wire.pkt;
	struct homa_net *hn = in->wire.hn;
	struct homa_rx *rx = &rpc->rx;

	rx->expected.granted = pkt->incoming;
	rx->expected.priority = homa_top_priority(hn);
	rx->expected.mss = clamp(mss, HOMA_MIN_MSS, HOMA_MAX_BURST);
	homa_peer_learn(rpc->peer, pkt);
	if (homa_is_client(rpc)) {
		homa_count(hn, responses_received);
		homa_rpc_set_state(rpc, HOMA_STATE_RESPONSE_IN);
		if (rpc->tx.source.stock)
			homa_source_trim(&rpc->tx.source, rpc->tx.source.length);
		homa_rpc_renew_lease(rpc, in->now);
		homa_rpc_time_response(rpc, in);
		homa_peer_heed_limit(rpc->peer, rpc->flow.dport, pkt->unsched_limit);
	} else {
		homa_count(hn, requests_received);
	}

	if (!homa_sink_begin(&rx->sink, pkt->message_length, pkt->length == pkt->message_length,
			     rpc->private)) {
		homa_count(hn, buffer_alloc_failures);
		trace_homa_rpc_stall(rpc);
	}
	/* If the head of an offer does not come unasked, recovery will ask for it. */
	if (unlikely(rx->sink.offer))
		rx->expected.granted = max(pkt->incoming, homa_sink_head_length(&rx->sink));
	homa_recovery_progress(&rpc->recovery, in->now);
	return homa_granting_begin(rpc, link, pkt, in->now);
}

static enum homa_counter add_data(struct homa_rpc *rpc, const struct homa_arrival *in)
{
	const struct homa_packet *pkt = &in->wire.pkt;
	u64 end = pkt->offset + pkt->length;
	struct homa_rx *rx = &rpc->rx;
	enum homa_counter verdict;
	bool asked_for;
	u32 mss = 0;

	if (unlikely(pkt->offset != rx->sink.ranges.end))
		homa_rpc_note_disorder(rpc, in);
	/* Grants that end on the sender's packet boundaries leave no runts. */
	if (end < rx->sink.length && end != rx->expected.granted && !pkt->retransmit)
		mss = clamp_t(u32, homa_segment_size(in->wire.skb), HOMA_MIN_MSS, HOMA_MAX_BURST);
	asked_for = pkt->offset < rx->expected.granted &&
		    (rx->sink.resumed || (rx->link && pkt->offset >= rx->node.unsched));

	verdict = homa_sink_add(&rx->sink, in->wire.skb, pkt->offset, rpc->waiter, asked_for,
				in->now);
	/* If we lack the memory for new bytes, that is no reason for the sender to time out. */
	if (verdict != HOMA_C_packet_discards && verdict != HOMA_C_gap_limit_drops)
		homa_recovery_heard(&rpc->recovery, in->now);
	if (verdict != HOMA_ACCEPTED)
		return verdict;

	homa_recovery_data(&rpc->recovery, pkt->retransmit, in->now);
	rx->expected.mss = mss ?: rx->expected.mss;
	rx->expected.granted = max(rx->expected.granted, end);
	if (pkt->unsched_limit && !homa_is_client(rpc))
		rx->reply_limit = pkt->unsched_limit;
	if (homa_sink_complete(&rx->sink)) {
		trace_homa_rpc_complete(rpc);
		homa_rpc_unpromise(rpc);
	}
	return HOMA_ACCEPTED;
}

static enum homa_counter receive(struct homa_rpc *rpc, const struct homa_arrival *in,
				 struct homa_link *link, struct homa_grant_batch *grants,
				 bool *send_cutoffs)
{
	const struct homa_packet *pkt = &in->wire.pkt;
	enum homa_counter verdict = HOMA_ACCEPTED;
	struct homa_sink *sink = &rpc->rx.sink;
	u64 before = sink->received;

	lockdep_assert_held(&rpc->lock);
	if (!sink->length)
		*send_cutoffs = begin_message(rpc, in, link);
	if (pkt->message_length != sink->length)
		verdict = HOMA_C_packet_discards;
	else if (pkt->type == HOMA_DATA)
		verdict = add_data(rpc, in);
	else
		homa_recovery_heard(&rpc->recovery, in->now);
	if (unlikely(pkt->retransmit))
		homa_rpc_count_loss(rpc, 0, sink->received - before);
	else
		rpc->rx.shaped = pkt->flags & HOMA_FLAG_SHAPED;
	if (static_branch_unlikely(&homa_policed) && pkt->type == HOMA_DATA)
		homa_granting_arrival(rpc, rpc->rx.link ?: link, pkt, in->now);
	if (verdict == HOMA_ACCEPTED && homa_rate_times(&link->grantq.intake.rate, pkt, before))
		homa_grantq_time(&link->grantq, pkt, homa_rtt_unloaded(&rpc->peer->delays.network),
				 in->now);
	if (rpc->rx.link && (sink->received != before || sink->state == HOMA_SINK_PAUSED ||
			     pkt->type == HOMA_START_MSG))
		homa_granting_update(rpc, sink->received - before, in->wire.congested, in->now,
				     grants);
	/* A message that is whole waits only for its reader, which takes no timer. */
	if (verdict == HOMA_ACCEPTED && homa_sink_complete(sink) &&
	    sink->state == HOMA_SINK_FLOWING) {
		homa_watch_leave(rpc, false);
		homa_rpc_wait_for(rpc, HOMA_WAIT_READ, in->now);
	} else {
		homa_rpc_rearm(rpc);
	}
	homa_rpc_notify(rpc);
	return verdict;
}

/* A response that has nowhere to go fails its RPC. The server then gets an ack. */
static bool refuse_response(struct homa_rpc *rpc, u64 length)
{
	struct homa_sink *sink = &rpc->rx.sink;

	if (sink->length || !homa_is_client(rpc) ||
	    !(sink->buffer ? length > sink->buffer->length : homa_sock_refuses(rpc->hsk, length)))
		return false;
	sink->length = length;
	homa_rpc_fail(rpc, -EMSGSIZE);
	return true;
}

enum homa_counter homa_receive(struct homa_arrival *in)
{
	struct homa_link *link = homa_arrival_link(in);
	struct homa_grant_batch grants __uninitialized;
	enum homa_counter verdict;
	bool send_cutoffs = false;
	struct homa_rpc *rpc;

	homa_acks_receive(in);
	if (in->wire.congested)
		homa_count(in->wire.hn, ecn_marks);
	if (unlikely(!link))
		return HOMA_C_packet_discards;
	if (!in->rpc) {
		if (homa_is_server_id(in->wire.pkt.id) || !in->served)
			return homa_control_unknown(in);
		verdict = admit_request(in);
		if (verdict != HOMA_ACCEPTED)
			return verdict;
	}

	rpc = in->rpc;
	spin_lock(&rpc->lock);
	if (unlikely(!homa_rpc_live(rpc))) {
		spin_unlock(&rpc->lock);
		return homa_control_unknown(in);
	}
	/* No response can begin until all of its request has been sent. */
	if (unlikely(!homa_rpc_check_sender(rpc, &in->wire.pkt) ||
		     (homa_is_client(rpc) && rpc->tx.sent != rpc->tx.source.length))) {
		spin_unlock(&rpc->lock);
		return HOMA_C_packet_discards;
	}
	if (unlikely(refuse_response(rpc, in->wire.pkt.message_length))) {
		spin_unlock(&rpc->lock);
		homa_control_unknown(in);
		return HOMA_C_oversize_refusals;
	}
	homa_rpc_heed_way(rpc, in);
	grants.count = 0;
	verdict = receive(rpc, in, link, &grants, &send_cutoffs);
	spin_unlock(&rpc->lock);

	if (!rpc->rx.sink.space.one_packet) {
		WRITE_ONCE(link->grantq.last_arrival, in->now);
		homa_rpc_ping_sender(rpc, link, in->now);
	} else if (static_branch_unlikely(&homa_policed) && !link->loopback &&
		   !READ_ONCE(link->grantq.divider.full_rate)) {
		/* It takes a round trip to tell a flood of these. */
		homa_rpc_ping(rpc, in->now);
	}
	if (grants.count)
		homa_send_grants(&grants, in->now);
	if (send_cutoffs) {
		struct homa_packet pkt = { .type = HOMA_CUTOFFS };

		homa_grantq_cutoffs(&link->grantq, &pkt);
		homa_rpc_send_control(rpc, &pkt);
	}
	return verdict;
}
