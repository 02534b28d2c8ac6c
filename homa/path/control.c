// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Every packet but DATA. Each handler runs with the RPC locked, and leaves what
 * is to be sent in a struct homa_answer.
 */
#include "input.h"
#include "output.h"
#include "timer.h"
#include "transmit.h"

/* Retransmissions skip the queue, so one request for them is kept short. */
#define HOMA_MAX_RESEND		SZ_256K

#define HOMA_MAX_PING_NS	(2 * NSEC_PER_SEC)

struct homa_answer {
	struct homa_burst burst;	/* its type is 0 if there is no packet */
	struct homa_link *transmit;
};

static void take_ack(const struct homa_arrival *in, u64 id, u16 port)
{
	struct homa_sock *hsk = in->hsk;
	struct homa_rpc *rpc;

	if (port != in->pkt.dport)
		hsk = homa_sock_find(in->hn, port);
	if (!hsk || homa_is_server_id(id))
		return;
	rpc = homa_rpc_find(hsk, id ^ 1, &in->flow.daddr);
	if (!rpc)
		return;
	spin_lock(&rpc->lock);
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

	if (!peer)
		return;
	for (i = 0; i < HOMA_PRIORITIES; i++)
		WRITE_ONCE(peer->cutoffs[i], in->pkt.cutoffs[i]);
	WRITE_ONCE(peer->cutoff_version, in->pkt.cutoff_version);
}

/* Tell a client where its request stands, when we have no RPC for it. */
static void judge_request(const struct homa_arrival *in, struct homa_peer *peer,
			  struct homa_packet *reply)
{
	if (peer && in->pkt.marked && homa_peer_took_request(peer, in->pkt.id)) {
		/* Another CPU may have taken it since we looked. */
		if (homa_rpc_find(in->hsk, reply->id, &in->flow.daddr))
			reply->type = HOMA_BUSY;
		else
			reply->flags = HOMA_FLAG_FINISHED;
	} else if (!homa_rpc_has_room(in->hsk, peer)) {
		reply->type = HOMA_BUSY;
	}
}

/* Answer a packet for an RPC that we do not have, so that its sender lets go
 * or starts again. Returns the reason to count it under.
 */
enum homa_counter homa_control_unknown(const struct homa_arrival *in)
{
	struct homa_packet reply = { .type = HOMA_RPC_UNKNOWN, .id = in->pkt.id ^ 1 };
	struct homa_peer *peer = homa_peer_find(in->hn, &in->flow.daddr);
	u8 type = in->pkt.type;

	if (type == HOMA_BUSY || type == HOMA_RPC_UNKNOWN)
		return HOMA_C_unknown_rpcs;
	if (homa_is_server_id(reply.id)) {
		if (type == HOMA_NEED_ACK)
			return HOMA_C_unknown_rpcs;
		if (type != HOMA_GRANT && !READ_ONCE(in->hsk->is_server))
			return HOMA_C_no_socket_drops;
		judge_request(in, peer, &reply);
	} else if (type != HOMA_RESEND) {
		reply.type = HOMA_ACK;
		if (peer)
			reply.num_acks = homa_peer_take_acks(peer, reply.acks);
	}
	homa_send_answer(in->hsk, &in->flow, peer, &reply);
	return type == HOMA_NEED_ACK ? HOMA_ACCEPTED : HOMA_C_unknown_rpcs;
}

static void heard_from_peer(struct homa_rpc *rpc, u64 now)
{
	homa_rpc_heard(rpc, now);
	rpc->contacted = true;
	rpc->may_restart = false;
}

/* A request may go out again only to a server that would know a repeat. */
static bool check_safe_to_repeat(struct homa_rpc *rpc,
				 const struct homa_arrival *in)
{
	const struct homa_packet *pkt = &in->pkt;
	u64 memory_age = (u64)pkt->memory_age_ms * NSEC_PER_MSEC;

	if (!homa_is_client(rpc) || !pkt->marked)
		return true;
	if (!(pkt->flags & HOMA_FLAG_FINISHED) &&
	    rpc->birth + memory_age >= in->now)
		return true;
	homa_count(in->hn, rpc_resets);
	homa_rpc_fail(rpc, -ECONNRESET);
	return false;
}

static void handle_grant(struct homa_rpc *rpc, const struct homa_arrival *in,
			 struct homa_answer *answer)
{
	if (!rpc->tx.message.length)
		return;
	heard_from_peer(rpc, in->now);
	rpc->tx.priority = in->pkt.priority;
	answer->transmit = homa_tx_grant(rpc, in->pkt.offset);
}

static void handle_resend(struct homa_rpc *rpc, const struct homa_arrival *in,
			  struct homa_answer *answer)
{
	const struct homa_packet *pkt = &in->pkt;
	struct homa_tx *tx = &rpc->tx;
	u32 end = min_t(u64, (u64)pkt->offset + pkt->length, tx->message.length);

	answer->burst.pkt.type = HOMA_BUSY;
	if (!tx->message.length)
		return;
	if (!homa_is_client(rpc))
		homa_rpc_heard(rpc, in->now);
	if (pkt->length && pkt->length != HOMA_RESEND_ALL)
		answer->transmit = homa_tx_grant(rpc, end);

	/* A request for our latest bytes may have crossed them on the wire. */
	end = min(end, tx->sent);
	if (pkt->offset >= end ||
	    (end == tx->sent &&
	     in->now < tx->last_sent + homa_rtt_unloaded(&rpc->peer->rtt)))
		return;
	if (homa_is_client(rpc) && rpc->rx.length)
		return;
	if (!check_safe_to_repeat(rpc, in)) {
		answer->burst.pkt.type = 0;
		return;
	}
	homa_tx_repeat(rpc, pkt->offset,
		       min_t(u32, end - pkt->offset, HOMA_MAX_RESEND),
		       HOMA_REPEAT, &answer->burst);
	answer->burst.pkt.priority = pkt->priority;
}

static void handle_rpc_unknown(struct homa_rpc *rpc,
			       const struct homa_arrival *in,
			       struct homa_answer *answer)
{
	struct homa_tx *tx = &rpc->tx;

	if (!homa_is_client(rpc)) {
		homa_rpc_end(rpc);
		return;
	}
	if (homa_rx_complete(&rpc->rx) || !check_safe_to_repeat(rpc, in))
		return;
	if (rpc->rx.length || !rpc->may_restart || !tx->sent)
		return;

	/* The server asks for the rest once it knows of the request. */
	rpc->may_restart = false;
	rpc->contacted = false;
	rpc->quiet_since = in->now;
	homa_tx_repeat(rpc, 0, min3(tx->sent, tx->unsched, (u32)HOMA_MAX_RESEND),
		       HOMA_RESTART, &answer->burst);
	homa_timer_update(rpc);
}

static void handle_need_ack(struct homa_rpc *rpc, struct homa_packet *reply)
{
	if (!homa_is_client(rpc))
		return;
	if (homa_rx_complete(&rpc->rx)) {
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
		heard_from_peer(rpc, in->now);
		break;
	case HOMA_NEED_ACK:
		handle_need_ack(rpc, &answer->burst.pkt);
		break;
	}
}

enum homa_counter homa_control(struct homa_arrival *in)
{
	struct homa_answer answer = { .burst.pkt.id = in->pkt.id ^ 1 };
	struct homa_rpc *rpc;

	if (in->pkt.type == HOMA_ACK) {
		handle_ack(in);
		return HOMA_ACCEPTED;
	}
	if (in->pkt.type == HOMA_CUTOFFS) {
		handle_cutoffs(in);
		return HOMA_ACCEPTED;
	}
	rpc = homa_input_find(in);
	if (IS_ERR_OR_NULL(rpc))
		return rpc ? HOMA_C_unknown_rpcs : homa_control_unknown(in);

	spin_lock(&rpc->lock);
	if (!homa_input_admit(rpc, &in->pkt)) {
		spin_unlock(&rpc->lock);
		return homa_control_unknown(in);
	}
	homa_rpc_hold(rpc);
	handle_for_rpc(rpc, in, &answer);
	spin_unlock(&rpc->lock);

	if (answer.burst.pkt.type == HOMA_DATA)
		homa_send_burst(rpc, &answer.burst, NULL, NULL);
	else if (answer.burst.pkt.type)
		homa_send_answer(rpc->hsk, &rpc->flow, rpc->peer,
				 &answer.burst.pkt);
	if (answer.transmit)
		homa_transmit(answer.transmit);
	homa_rpc_put(rpc);
	return HOMA_ACCEPTED;
}
