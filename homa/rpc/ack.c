// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "ack.h"
#include "output.h"
#include "ping.h"
#include "table.h"

/* A response this long is acked at once, to free the server's memory. */
#define HOMA_PROMPT_ACK_BYTES	SZ_64K

/* Make @pkt an ACK, and move pending acks of @peer, if there is one, into it. */
void homa_acks_flush(struct homa_peer *peer, struct homa_packet *pkt)
{
	pkt->type = HOMA_ACK;
	if (!peer)
		return;
	spin_lock(&peer->lock);
	for (pkt->num_acks = 0; pkt->num_acks < HOMA_ACK_SLOTS; pkt->num_acks++) {
		pkt->acks[pkt->num_acks] = homa_acks_take(&peer->acks);
		if (!pkt->acks[pkt->num_acks].id)
			break;
	}
	spin_unlock(&peer->lock);
}

static noinline void send_acks(struct homa_rpc *rpc)
{
	struct homa_packet pkt = {};

	homa_sending_begin();
	homa_acks_flush(rpc->peer, &pkt);
	homa_rpc_send_control(rpc, &pkt);
	homa_sending_end();
}

/* The application has read the response. One that reads a @batch is likely to send one next,
 * so more of its acks may wait for that, if they hold little of the server's memory.
 */
void homa_rpc_acknowledge(struct homa_rpc *rpc, bool batch)
{
	struct homa_ack ack = { rpc->key.id, rpc->flow.dport };
	struct homa_peer *peer = rpc->peer;
	u64 length = rpc->rx.sink.length;
	bool pending = false;

	if (length < HOMA_PROMPT_ACK_BYTES) {
		spin_lock_bh(&peer->lock);
		pending = homa_acks_add(&peer->acks, ack, batch && length <= PAGE_SIZE);
		spin_unlock_bh(&peer->lock);
	}
	if (!pending)
		send_acks(rpc);
}

/* The request is held back, and the server may lack room for want of the ack that it carries. */
noinline void homa_rpc_send_carried_ack(struct homa_rpc *rpc)
{
	struct homa_packet pkt = { .id = rpc->tx.ack.id };
	struct homa_flow flow = rpc->flow;

	if (!pkt.id)
		return;
	flow.dport = rpc->tx.ack.port;
	homa_acks_flush(rpc->peer, &pkt);
	homa_send_answer(rpc->hsk->hn, rpc->hsk, &flow, rpc->peer, &pkt);
}

static void receive_ack(const struct homa_arrival *in, u64 id, u16 port)
{
	struct homa_rpc *rpc;

	if (homa_is_server_id(id))
		return;
	rpc = homa_rpc_find(in->wire.hn, id ^ 1, &in->wire.flow.daddr);
	if (!rpc || rpc->flow.sport != port || !homa_arrival_reaches(in, rpc))
		return;
	spin_lock(&rpc->lock);
	homa_recovery_heard(&rpc->recovery, in->now);
	homa_rpc_finish(rpc, true);
	spin_unlock(&rpc->lock);
}

/* End the RPCs that a packet of any type acks. An ACK packet also acks its own id. */
void homa_acks_receive(const struct homa_arrival *in)
{
	const struct homa_packet *pkt = &in->wire.pkt;
	unsigned int i;

	for (i = 0; i < pkt->num_acks; i++)
		receive_ack(in, pkt->acks[i].id, pkt->acks[i].port);
	if (pkt->type == HOMA_ACK && homa_is_ping(pkt))
		homa_ping_answered(in);
	else if (pkt->type == HOMA_ACK)
		receive_ack(in, pkt->id, pkt->dport);
}
