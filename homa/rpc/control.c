// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Handlers for the packets that carry no part of a message. */
#include "ack.h"
#include "events.h"
#include "once.h"
#include "ping.h"
#include "recovery.h"
#include "table.h"
#include "transmit.h"
#include "way.h"

/* Tell a client where its request stands. Only a plain packet may lack a @peer. */
static enum homa_counter answer_client(const struct homa_arrival *in, struct homa_peer *peer)
{
	const struct homa_packet *pkt = &in->wire.pkt;
	struct homa_packet reply = { .type = HOMA_RPC_UNKNOWN, .id = pkt->id ^ 1 };
	bool greets = homa_sender_greets(pkt), served = in->served;
	bool greeting = greets && !pkt->incarnation.high;

	if (pkt->extended && homa_report_request(in, peer, &reply))
		return HOMA_C_no_memory_drops;
	if (reply.flags & HOMA_FLAG_FINISHED) {
		struct homa_rpc *rpc = homa_rpc_find(in->wire.hn, reply.id, &in->wire.flow.daddr);

		/* Another CPU may have taken the request since we looked. */
		if (rpc && READ_ONCE(rpc->state) < HOMA_STATE_STOPPED)
			return HOMA_C_unknown_rpcs;
	} else if (!served) {
		if (!greets && (pkt->type != HOMA_GRANT || !in->hsk))
			return HOMA_C_no_socket_drops;
	} else if (homa_sock_refuses(in->hsk, pkt->message_length)) {
		reply.flags = HOMA_FLAG_LARGE;
	} else if (!greeting && !(homa_request_has_pool(in->hsk) &&
				  homa_request_within_limits(in->hsk, peer) &&
				  homa_request_has_memory(in->hsk))) {
		reply.type = HOMA_BUSY;
		reply.flags = greets ? HOMA_FLAG_UNSERVED : 0;
	}
	homa_send_answer(in->wire.hn, in->hsk, &in->wire.flow, peer, &reply);
	if (!served && greets)
		return HOMA_C_no_socket_drops;
	return greeting && pkt->type == HOMA_RESEND ? HOMA_ACCEPTED : HOMA_C_unknown_rpcs;
}

/* NAT delivers to the host what it cannot match to a container. Its server must not hear from
 * us that the RPC is over.
 */
static bool is_astray(const struct homa_arrival *in)
{
	const struct homa_packet *pkt = &in->wire.pkt;

	return (in->wire.flow.udp_dport || pkt->flags & HOMA_FLAG_MASKED) &&
	       homa_version_knows_nat(pkt->version) && !homa_is_ping(pkt) &&
	       !homa_once_issued(&in->wire.hn->once, pkt->id);
}

static enum homa_counter answer_server(const struct homa_arrival *in)
{
	const struct homa_packet *pkt = &in->wire.pkt;
	struct homa_packet reply = { .type = HOMA_RPC_UNKNOWN, .id = pkt->id ^ 1 };
	struct homa_peer *peer = homa_arrival_find_peer(in);

	if (is_astray(in))
		return HOMA_C_unknown_rpcs;
	if (!in->hsk && !homa_sender_greets(pkt))
		return HOMA_C_no_socket_drops;
	if (pkt->type == HOMA_NEED_ACK && pkt->flags & HOMA_FLAG_TWICE && homa_is_ping(pkt) &&
	    in->hsk && peer) {
		homa_ping_answer_twice(in, peer);
		return HOMA_ACCEPTED;
	}
	if (pkt->type != HOMA_RESEND)
		homa_acks_flush(peer, &reply);
	homa_send_answer(in->wire.hn, in->hsk, &in->wire.flow, peer, &reply);
	return pkt->type == HOMA_NEED_ACK ? HOMA_ACCEPTED : HOMA_C_unknown_rpcs;
}

/* Answer a packet for an RPC that we do not have, so that its sender lets go or starts again. */
noinline enum homa_counter homa_control_unknown(const struct homa_arrival *in)
{
	const struct homa_packet *pkt = &in->wire.pkt;
	enum homa_counter verdict;
	struct homa_peer *peer;

	if (pkt->type == HOMA_BUSY || pkt->type == HOMA_RPC_UNKNOWN)
		return HOMA_C_unknown_rpcs;
	if (homa_is_server_id(pkt->id))
		return answer_server(in);
	if (pkt->type == HOMA_NEED_ACK)
		return HOMA_C_unknown_rpcs;
	if (!pkt->extended)
		return answer_client(in, homa_arrival_find_peer(in));

	/* The answer names an incarnation, so the client needs a record. */
	peer = homa_arrival_get_peer(in);
	if (!peer)
		return HOMA_C_no_memory_drops;
	verdict = answer_client(in, peer);
	homa_peer_put(peer);
	return verdict;
}

static void handle_cutoffs(const struct homa_arrival *in)
{
	struct homa_peer *peer = homa_arrival_find_peer(in);
	unsigned int i;

	if (!peer || !in->hsk)
		return;
	for (i = 0; i < HOMA_PRIORITIES; i++)
		WRITE_ONCE(peer->cutoffs[i], in->wire.pkt.cutoffs[i]);
	WRITE_ONCE(peer->cutoff_version, in->wire.pkt.cutoff_version);
}

static void handle_busy(struct homa_rpc *rpc, const struct homa_arrival *in)
{
	u8 flags = homa_is_client(rpc) && !rpc->rx.sink.length ? in->wire.pkt.flags : 0;

	if (flags & HOMA_FLAG_UNSERVED) {
		homa_rpc_hold_back(rpc, in->now);
		return;
	}
	if (flags & HOMA_FLAG_DEFER)
		homa_rpc_unpromise(rpc);
	rpc->recovery.being_served = flags & HOMA_FLAG_SERVING;
	homa_rpc_contacted(rpc, in->now);
}

static void handle_grant(struct homa_rpc *rpc, const struct homa_arrival *in,
			 struct homa_actions *actions)
{
	if (!rpc->tx.source.length)
		return;
	homa_rpc_contacted(rpc, in->now);
	homa_peer_learn(rpc->peer, &in->wire.pkt);
	rpc->tx.priority = in->wire.pkt.priority;
	homa_rpc_note_progress(rpc, &in->wire.pkt);
	actions->transmit = homa_rpc_allow(rpc, in->wire.pkt.offset);
}

static void handle_rpc_unknown(struct homa_rpc *rpc, const struct homa_arrival *in,
			       struct homa_actions *actions)
{
	if (homa_is_client(rpc) && rpc->state != HOMA_STATE_GREETING) {
		homa_rpc_restart(rpc, in, actions);
		return;
	}
	homa_recovery_heard(&rpc->recovery, in->now);
	if (!homa_is_client(rpc)) {
		homa_rpc_finish(rpc, false);
	} else if (homa_rpc_greeted(rpc, in)) {
		homa_rpc_time_answer(rpc, rpc->birth, in->now);
		WRITE_ONCE(rpc->flow.ecn, in->wire.pkt.extended);
		homa_rpc_contacted(rpc, in->now);
		homa_rpc_open(rpc, in->now, &actions->answer);
		actions->push = rpc->tx.link;
	}
}

static void handle_need_ack(struct homa_rpc *rpc, struct homa_packet *reply, u64 now)
{
	if (homa_sink_complete(&rpc->rx.sink) && !homa_sink_may_restart(&rpc->rx.sink)) {
		homa_acks_flush(rpc->peer, reply);
	} else if (rpc->state == HOMA_STATE_RESPONSE_IN) {
		reply->type = HOMA_BUSY;
	} else {
		reply->type = HOMA_RESEND;
		reply->length = HOMA_RESEND_ALL;
		reply->priority = homa_top_priority(rpc->hsk->hn);
		homa_rpc_expect_response(rpc, now);
	}
}

static void handle_for_rpc(struct homa_rpc *rpc, const struct homa_arrival *in,
			   struct homa_actions *actions)
{
	u8 type = in->wire.pkt.type;

	lockdep_assert_held(&rpc->lock);
	if (homa_is_client(rpc) && !homa_rpc_check_sender(rpc, &in->wire.pkt))
		return;
	homa_rpc_heed_way(rpc, in);
	if (type == HOMA_RPC_UNKNOWN)
		handle_rpc_unknown(rpc, in, actions);
	else if (type == HOMA_BUSY)
		handle_busy(rpc, in);
	else if (rpc->state == HOMA_STATE_GREETING)
		return;		/* only those two can answer a greeting */
	else if (type == HOMA_GRANT)
		handle_grant(rpc, in, actions);
	else if (type == HOMA_RESEND)
		homa_rpc_resend(rpc, in, actions);
	else if (type == HOMA_NEED_ACK && homa_is_client(rpc))
		handle_need_ack(rpc, &actions->answer.pkt, in->now);
}

static enum homa_counter control_rpc(struct homa_rpc *rpc, const struct homa_arrival *in)
{
	struct homa_actions actions = {};

	spin_lock(&rpc->lock);
	if (unlikely(!homa_rpc_live(rpc))) {
		spin_unlock(&rpc->lock);
		return homa_control_unknown(in);
	}
	handle_for_rpc(homa_rpc_hold(rpc), in, &actions);
	spin_unlock(&rpc->lock);
	homa_rpc_act(rpc, &actions, in->now);
	homa_rpc_put(rpc);
	return HOMA_ACCEPTED;
}

noinline enum homa_counter homa_control(struct homa_arrival *in)
{
	if (in->wire.pkt.type == HOMA_ACK)
		homa_acks_receive(in);
	else if (in->wire.pkt.type == HOMA_CUTOFFS)
		handle_cutoffs(in);
	else
		return in->rpc ? control_rpc(in->rpc, in) : homa_control_unknown(in);
	return HOMA_ACCEPTED;
}
