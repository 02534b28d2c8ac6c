// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Packets that are no part of a message. Each handler runs with the RPC locked,
 * and leaves what is to be sent in a struct homa_answer.
 */
#include "../object/watch.h"
#include "input.h"
#include "once.h"
#include "output.h"
#include "timer.h"
#include "transmit.h"

/* Retransmissions skip the queue, so one request for them is kept short. */
#define HOMA_MAX_RESEND		SZ_256K

#define HOMA_MAX_PING_NS	(2 * NSEC_PER_SEC)

struct homa_answer {
	struct homa_burst burst;	/* its type is 0 if there is no packet */
	struct homa_link *transmit;
	bool push;			/* the message may begin */
	bool announce;			/* its START_MSG was lost */
};

static void take_ack(const struct homa_arrival *in, u64 id, u16 port)
{
	struct homa_rpc *rpc;

	if (homa_is_server_id(id))
		return;
	rpc = homa_rpc_find(in->hn, id ^ 1, &in->flow.daddr);
	if (!rpc || rpc->flow.sport != port || !homa_input_reaches(in, rpc))
		return;
	spin_lock(&rpc->lock);
	homa_rpc_heard(rpc, in->now);
	homa_rpc_end(rpc);
	spin_unlock(&rpc->lock);
}

void homa_control_take_acks(const struct homa_arrival *in)
{
	unsigned int i;

	for (i = 0; i < in->pkt.num_acks; i++)
		take_ack(in, in->pkt.acks[i].id, in->pkt.acks[i].port);
}

/* A ping's id holds the low bits of the time at which it left. */
static void handle_ack(const struct homa_arrival *in)
{
	u32 rtt = lower_32_bits(in->now - in->pkt.id);
	struct homa_peer *peer;

	homa_control_take_acks(in);
	if (upper_32_bits(in->pkt.id) != HOMA_PING_STREAM) {
		take_ack(in, in->pkt.id, in->pkt.dport);
		return;
	}
	peer = homa_peer_find(in->hn, &in->flow.daddr);
	if (peer && rtt < HOMA_MAX_PING_NS &&
	    in->now < READ_ONCE(peer->ping_sent) + HOMA_MAX_PING_NS)
		homa_peer_sample(peer, &peer->rtt, rtt);
}

static void handle_cutoffs(const struct homa_arrival *in)
{
	struct homa_peer *peer = homa_peer_find(in->hn, &in->flow.daddr);
	unsigned int i;

	if (!peer || !in->hsk)
		return;
	for (i = 0; i < HOMA_PRIORITIES; i++)
		WRITE_ONCE(peer->cutoffs[i], in->pkt.cutoffs[i]);
	WRITE_ONCE(peer->cutoff_version, in->pkt.cutoff_version);
}

/* Tell a client where its request stands. Only an unmarked one may lack a @peer. */
static enum homa_counter answer_client(const struct homa_arrival *in,
				       struct homa_peer *peer)
{
	struct homa_packet reply = { .type = HOMA_RPC_UNKNOWN, .id = in->pkt.id ^ 1 };
	bool greets = homa_sender_greets(&in->pkt), served = homa_input_is_served(in);

	if (in->pkt.marked && homa_once_judge(in, peer, &reply))
		return HOMA_C_no_memory_drops;
	if (reply.flags & HOMA_FLAG_FINISHED) {
		/* Another CPU may have taken it since we looked. */
		if (homa_rpc_find(in->hn, reply.id, &in->flow.daddr))
			return HOMA_C_unknown_rpcs;
	} else if (!served) {
		if (!greets && (in->pkt.type != HOMA_GRANT || !in->hsk))
			return HOMA_C_no_socket_drops;
	} else if ((!greets || in->pkt.incarnation.high) &&
		   !homa_receive_has_room(in->hsk, peer)) {
		reply.type = HOMA_BUSY;
		reply.flags = greets ? HOMA_FLAG_UNSERVED : 0;
	}
	homa_send_answer(in->hn, in->hsk, &in->flow, peer, &reply);
	if (!served && greets)
		return HOMA_C_no_socket_drops;
	/* A greeting is no fault of anyone's. */
	if (greets && !in->pkt.incarnation.high && in->pkt.type == HOMA_RESEND)
		return HOMA_ACCEPTED;
	return HOMA_C_unknown_rpcs;
}

static enum homa_counter answer_server(const struct homa_arrival *in)
{
	struct homa_packet reply = { .type = HOMA_RPC_UNKNOWN, .id = in->pkt.id ^ 1 };
	struct homa_peer *peer = homa_peer_find(in->hn, &in->flow.daddr);

	if (!in->hsk && !homa_sender_greets(&in->pkt))
		return HOMA_C_no_socket_drops;
	if (in->pkt.type != HOMA_RESEND) {
		reply.type = HOMA_ACK;
		if (peer)
			reply.num_acks = homa_peer_take_acks(peer, reply.acks);
	}
	homa_send_answer(in->hn, in->hsk, &in->flow, peer, &reply);
	return in->pkt.type == HOMA_NEED_ACK ? HOMA_ACCEPTED : HOMA_C_unknown_rpcs;
}

/* Answer a packet for an RPC that we do not have, so that its sender lets go
 * or starts again. Returns the reason to count it under.
 */
enum homa_counter homa_control_unknown(const struct homa_arrival *in)
{
	enum homa_counter verdict;
	struct homa_peer *peer;
	u8 type = in->pkt.type;

	if (type == HOMA_BUSY || type == HOMA_RPC_UNKNOWN)
		return HOMA_C_unknown_rpcs;
	if (homa_is_server_id(in->pkt.id))
		return answer_server(in);
	if (type == HOMA_NEED_ACK)
		return HOMA_C_unknown_rpcs;
	if (!in->pkt.marked)
		return answer_client(in, homa_peer_find(in->hn, &in->flow.daddr));

	/* The answer names an incarnation, which only a record has. */
	peer = homa_peer_get(in->hn, &in->flow.daddr, in->now);
	if (!peer)
		return HOMA_C_no_memory_drops;
	verdict = answer_client(in, peer);
	homa_peer_put(peer);
	return verdict;
}

static void heard_from_peer(struct homa_rpc *rpc, u64 now)
{
	homa_rpc_heard(rpc, now);
	rpc->contacted = true;
	rpc->held_back = false;
	rpc->may_restart = false;
	homa_timer_update(rpc);
}

static void handle_busy(struct homa_rpc *rpc, const struct homa_arrival *in)
{
	if (homa_is_client(rpc) && !rpc->rx.length && in->pkt.flags & HOMA_FLAG_UNSERVED) {
		homa_rpc_heard(rpc, in->now);
		homa_timer_hold_back(rpc);
	} else {
		heard_from_peer(rpc, in->now);
	}
}

static void handle_grant(struct homa_rpc *rpc, const struct homa_arrival *in,
			 struct homa_answer *answer)
{
	if (!rpc->tx.message.length)
		return;
	heard_from_peer(rpc, in->now);
	homa_peer_learn(rpc->peer, &in->pkt);
	rpc->tx.priority = in->pkt.priority;
	answer->transmit = homa_tx_grant(rpc, in->pkt.offset);
}

static void handle_resend(struct homa_rpc *rpc, const struct homa_arrival *in,
			  struct homa_answer *answer)
{
	const struct homa_packet *pkt = &in->pkt;
	struct homa_tx *tx = &rpc->tx;
	u32 end = min_t(u64, (u64)pkt->offset + pkt->length, tx->message.length);
	u32 start = pkt->offset;

	answer->burst.pkt.type = HOMA_BUSY;
	if (!tx->message.length) {
		rpc->probed = true;
		return;
	}
	if (!homa_is_client(rpc))
		homa_rpc_heard(rpc, in->now);
	else if (!rpc->rx.length && pkt->offset == tx->message.length)
		homa_timer_probe_now(rpc);	/* it may have begun to respond */
	answer->announce = tx->announced && pkt->length == HOMA_RESEND_ALL;
	if (pkt->length && pkt->length != HOMA_RESEND_ALL)
		answer->transmit = homa_tx_grant(rpc, end);

	/* A request for our latest bytes may have crossed them on the wire. */
	end = min(end, tx->sent);
	if (start >= end ||
	    (end == tx->sent &&
	     in->now < tx->last_sent + homa_rtt_unloaded(&rpc->peer->rtt)))
		return;
	if (homa_is_client(rpc) && rpc->rx.length)
		return;
	if (homa_is_client(rpc) && !homa_once_may_repeat(rpc, in)) {
		answer->burst.pkt.type = 0;
		return;
	}

	/* So may a probe that took longer. If the rest was lost, the last packet
	 * will show that.
	 */
	if (pkt->length == HOMA_RESEND_ALL && end - start > tx->mss &&
	    in->now < tx->last_sent + homa_rtt_timeout(&rpc->peer->rtt))
		start = end - tx->mss;
	homa_tx_repeat(rpc, start, min_t(u32, end - start, HOMA_MAX_RESEND), HOMA_REPEAT,
		       &answer->burst);
	answer->burst.pkt.priority = pkt->priority;
}

static void handle_rpc_unknown(struct homa_rpc *rpc,
			       const struct homa_arrival *in,
			       struct homa_answer *answer)
{
	struct homa_tx *tx = &rpc->tx;
	u32 length;

	if (!homa_is_client(rpc)) {
		homa_rpc_heard(rpc, in->now);
		homa_rpc_end(rpc);
		return;
	}
	if (homa_rx_complete(&rpc->rx) || !homa_once_may_repeat(rpc, in))
		return;
	if (rpc->rx.length || !rpc->may_restart || (!tx->sent && !tx->announced))
		return;

	/* The server asks for the rest once it knows of the request. */
	rpc->may_restart = false;
	rpc->contacted = false;
	rpc->held_back = false;
	rpc->quiet_since = in->now;
	answer->announce = tx->announced;
	length = min3(tx->sent, tx->unsched, (u32)HOMA_MAX_RESEND);
	if (length)
		homa_tx_repeat(rpc, 0, length, HOMA_RESTART, &answer->burst);
	homa_watch_leave(rpc, true);
	homa_timer_update(rpc);
}

/* Nothing of the request has been sent, so whoever answers may have it. */
static void handle_greeting(struct homa_rpc *rpc, const struct homa_arrival *in,
			    struct homa_answer *answer)
{
	if (in->pkt.type == HOMA_BUSY)
		handle_busy(rpc, in);
	if (in->pkt.type != HOMA_RPC_UNKNOWN)
		return;
	homa_peer_learn(rpc->peer, &in->pkt);
	homa_once_bind(rpc, in);
	heard_from_peer(rpc, in->now);
	if (in->pkt.flags & HOMA_FLAG_UNSERVED) {
		homa_rpc_fail(rpc, -ENOTCONN);
	} else if (!(in->pkt.flags & HOMA_FLAG_FINISHED) || homa_once_may_repeat(rpc, in)) {
		WRITE_ONCE(rpc->flow.ecn, in->pkt.marked);
		homa_tx_open(rpc, in->now);
		answer->push = true;
	}
}

/* A response that is partly in a private pool may have to be fetched again. */
static bool may_need_again(const struct homa_rpc *rpc)
{
	return (rpc->rx.copying || rpc->rx.begun) && !rpc->hsk->mapping.shared;
}

static void handle_need_ack(struct homa_rpc *rpc, struct homa_packet *reply)
{
	if (!homa_is_client(rpc))
		return;
	if (homa_rx_complete(&rpc->rx) && !may_need_again(rpc)) {
		reply->type = HOMA_ACK;
		reply->num_acks = homa_peer_take_acks(rpc->peer, reply->acks);
	} else if (rpc->rx.length) {
		reply->type = HOMA_BUSY;
	} else {
		reply->type = HOMA_RESEND;
		reply->length = HOMA_RESEND_ALL;
		reply->priority = homa_top_priority(rpc->hsk->hn);
	}
}

static void handle_for_rpc(struct homa_rpc *rpc, const struct homa_arrival *in,
			   struct homa_answer *answer)
{
	if (unlikely(!rpc->server.known)) {
		handle_greeting(rpc, in, answer);
		return;
	}
	if (homa_is_client(rpc) && !homa_once_check_sender(rpc, &in->pkt))
		return;
	switch (in->pkt.type) {
	case HOMA_GRANT:
		handle_grant(rpc, in, answer);
		break;
	case HOMA_RESEND:
		handle_resend(rpc, in, answer);
		break;
	case HOMA_RPC_UNKNOWN:
		handle_rpc_unknown(rpc, in, answer);
		break;
	case HOMA_BUSY:
		handle_busy(rpc, in);
		break;
	case HOMA_NEED_ACK:
		handle_need_ack(rpc, &answer->burst.pkt);
		break;
	}
}

enum homa_counter homa_control(struct homa_arrival *in)
{
	struct homa_answer answer = {};
	struct homa_rpc *rpc = in->rpc;

	if (in->pkt.type == HOMA_ACK) {
		handle_ack(in);
		return HOMA_ACCEPTED;
	}
	if (in->pkt.type == HOMA_CUTOFFS) {
		handle_cutoffs(in);
		return HOMA_ACCEPTED;
	}
	if (!rpc)
		return homa_control_unknown(in);

	spin_lock(&rpc->lock);
	if (unlikely(!homa_rpc_live(rpc))) {
		spin_unlock(&rpc->lock);
		return homa_control_unknown(in);
	}
	homa_rpc_hold(rpc);
	handle_for_rpc(rpc, in, &answer);
	spin_unlock(&rpc->lock);

	if (answer.announce)
		homa_tx_announce(rpc);
	if (answer.push)
		homa_tx_push(rpc, NULL, in->now);
	if (answer.burst.pkt.type == HOMA_DATA)
		homa_send_burst(rpc, &answer.burst, NULL, NULL);
	else if (answer.burst.pkt.type)
		homa_send_answer_about(rpc, &answer.burst.pkt);
	if (answer.transmit)
		homa_transmit(answer.transmit);
	homa_rpc_put(rpc);
	return HOMA_ACCEPTED;
}
