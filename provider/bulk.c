// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Moves the payloads of announced messages, and long reads and writes. Each is one RPC
 * outside the stream, which the kernel copies only once, into its final place.
 */
#include <errno.h>

#include "bulk.h"
#include "failure.h"

/* Each RPC pins a few megabytes, so only so many go to a peer at once. */
static const int lane_width[LANES] = { [LANE_SHORT] = 32, [LANE_LONG] = 4 };

/*
 * A hopeful payload leaves with its announcement, which saves a round trip. It may
 * never be received, so it takes no place in a lane.
 */
#define PEER_HOPEFUL		4
#define ENDPOINT_HOPEFUL	32

/*
 * Lent bytes count against our cgroup until they are answered, and our own answers need
 * room there too. Hopeful payloads get half of this, and any lane may have one beyond it.
 */
#define LENT_MAX		(64 << 20)
#define LENT_AT_ONCE		(4 << 20)

static enum lane lane_of(uint64_t length)
{
	return length > 1 << 20 ? LANE_LONG : LANE_SHORT;
}

static bool is_hopeful(const struct header *header)
{
	return header->prefix.type == WIRE_PAYLOAD && !(header->prefix.flags & WIRE_CLEARED);
}

static void count(struct endpoint *ep, const struct rpc *rpc, int change)
{
	ep->lent_bytes += change * MIN(header_payload(&rpc->header), LENT_AT_ONCE);
	if (is_hopeful(&rpc->header)) {
		rpc->peer->hopeful += change;
		ep->hopeful += change;
	} else {
		rpc->peer->in_lane[lane_of(rpc->header.length)] += change;
	}
}

static int start(struct endpoint *ep, struct send *send)
{
	struct header header = send->header;
	int error;

	if (header.prefix.type == WIRE_ANNOUNCE) {
		header.prefix.type = WIRE_PAYLOAD;
		header.prefix.flags = send->cleared ? WIRE_CLEARED : 0;
		header.length = send->buffer.length;
	}
	error = rpc_start(ep, send->peer, &header, &send->buffer,
			  header.prefix.type == WIRE_READ ? &send->result : NULL, &send->bulk);
	if (error)
		return error;
	send->bulk->send = send;
	send->rpcs++;
	count(ep, send->bulk, 1);
	return 0;
}

static bool has_room(const struct endpoint *ep, const struct peer *peer, enum lane lane)
{
	return !peer->in_lane[lane] ||
	       (peer->in_lane[lane] < lane_width[lane] && ep->lent_bytes < LENT_MAX);
}

/* Starts what the lanes have room for, and returns whether they are empty. */
bool bulk_drain(struct endpoint *ep, struct peer *peer)
{
	bool empty = true;

	for (int lane = 0; lane < LANES; lane++) {
		struct send *send;

		while ((send = TAILQ_FIRST(&peer->lanes[lane])) && has_room(ep, peer, lane)) {
			int error = start(ep, send);

			if (error == EAGAIN)
				break;
			send_dequeue(send);
			if (error)
				fail_send(ep, send, &(struct outcome) { .error = error });
		}
		empty &= !send;
	}
	return empty;
}

/* This may free @send. */
void bulk_enqueue(struct endpoint *ep, struct send *send)
{
	struct peer *peer = send->peer;

	send_enqueue(ep, send, &peer->lanes[lane_of(send->buffer.length + send->result.length)]);
	bulk_drain(ep, peer);
}

/* If this fails, the payload goes once it has been cleared. */
void bulk_hope(struct endpoint *ep, struct send *send)
{
	if (send->buffer.length > EAGER_MAX && send->peer->hopeful < PEER_HOPEFUL &&
	    ep->hopeful < ENDPOINT_HOPEFUL && ep->lent_bytes < LENT_MAX / 2)
		start(ep, send);
}

/* The message has matched a receive that takes @length bytes. This may free @send. */
void bulk_clear(struct endpoint *ep, struct send *send, uint64_t length)
{
	if (send->cleared || send->ended)
		return;
	send->cleared = true;
	send->buffer = buffer_slice(&send->buffer, 0, length);
	if (!send->bulk)
		bulk_enqueue(ep, send);
}

void bulk_handle_clear(struct endpoint *ep, struct call *call)
{
	struct send *send = send_find(ep, &call->header);

	call_answer(ep, call, send ? WIRE_OK : WIRE_RESET, NULL);
	if (!send)
		return;
	send->peer->heard = true;
	bulk_clear(ep, send, call->header.length);
}

void bulk_ended(struct endpoint *ep, const struct rpc *rpc, struct outcome *outcome)
{
	struct send *send = rpc->send;

	count(ep, rpc, -1);
	send->bulk = NULL;
	/* That is a refusal. One whose packet is lost can give ECONNRESET itself. */
	if (outcome->error == EMSGSIZE)
		outcome->error = rpc->header.prefix.type == WIRE_WRITE ? EACCES : ECONNRESET;

	if (!outcome->error)
		send_end(ep, send, 0);
	else if (outcome->error != ECONNRESET || !is_hopeful(&rpc->header) ||
		 rpc->header.stream != rpc->peer->stream)
		fail_send(ep, send, outcome);
	else if (send->cleared && !send->ended)
		bulk_enqueue(ep, send);
	send_put(ep, send);
}
