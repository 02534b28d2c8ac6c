// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The sending end of streams: numbering, the window and the receiver's credit. */
#include <errno.h>

#include "bulk.h"
#include "failure.h"
#include "stream.h"

#define LATE_COMPLETION	(FI_TRANSMIT_COMPLETE | FI_DELIVERY_COMPLETE)

/*
 * A message that has no credit is announced instead, so its payload waits here while
 * later messages can still be matched. But replies that are due may bring more.
 */
static int check_room(struct endpoint *ep, struct send *send)
{
	struct header *header = &send->header;
	struct peer *peer = send->peer;

	if (peer->window_used + rpc_cost(header) > UNACCEPTED_BYTES)
		return EAGAIN;
	if (peer->credit_used + header_credit(header) > peer->credit) {
		if (peer->credit_accepted < peer->credit_used)
			return EAGAIN;
		header->prefix.type = WIRE_ANNOUNCE;
	}
	if (header->prefix.type == WIRE_ANNOUNCE && (send->flags & FI_INJECT))
		return send_park(ep, send);
	return 0;
}

/*
 * A request gets its number only when the kernel takes it, so that an error leaves no
 * gap in the stream for the receiver to wait on. Unless it fails, this may free @send.
 */
static int transmit(struct endpoint *ep, struct send *send)
{
	struct header *header = &send->header;
	struct peer *peer = send->peer;
	int error = check_room(ep, send);
	bool announces = header->prefix.type == WIRE_ANNOUNCE;
	struct rpc *rpc;

	if (error)
		return error;
	header->stream = peer->stream;
	header->seq = peer->next_seq;
	header->accepted = peer->accepted;
	error = announces ? send_list_announced(ep, send) : 0;
	if (!error)
		error = rpc_start(ep, peer, header, announces ? NULL : &send->buffer, NULL, &rpc);
	if (error) {
		send_unlist(ep, send);
		return error;
	}
	peer->next_seq++;
	peer->window_used += rpc_cost(header);
	peer->credit_used += header_credit(header);
	send_dequeue(send);

	if (header->prefix.type == WIRE_EAGER && !(send->flags & LATE_COMPLETION)) {
		ep->owed++;
		send_end(ep, send, 0);
		return 0;
	}
	rpc->send = send;
	send->rpcs++;
	if (announces)
		bulk_hope(ep, send);
	return 0;
}

/* Returns EAGAIN if @send is still the caller's to queue, or another error to report. */
static int begin(struct endpoint *ep, struct send *send, const struct operation *op)
{
	struct peer *peer = send->peer;
	int error = peer->inbox.untold;

	peer->inbox.untold = 0;
	if (!error && op->compare.length)
		error = send_copy(send, &op->compare);
	if (error)
		return error;
	if (!header_in_stream(&send->header)) {
		bulk_enqueue(ep, send);
		return 0;
	}
	error = TAILQ_EMPTY(&peer->queued) ? transmit(ep, send) : EAGAIN;
	if (error && error != EAGAIN)
		fail_explain(ep, peer, &(struct outcome) { .error = error }, false);
	return error;
}

/*
 * The caller may reuse an injected buffer as soon as we return, and may make no further
 * progress, so that request goes to the kernel now or not at all. Others can be queued.
 */
int stream_post(struct endpoint *ep, struct peer *peer, const struct operation *op)
{
	struct send *send = send_new(ep, peer, op);
	int error = send ? begin(ep, send, op) : ENOMEM;

	if (!send || !error)
		return error;
	if (error == EAGAIN ? op->flags & FI_INJECT : send->completion.unseen) {
		send_forget(ep, send);
		return error;
	}
	if (error == EAGAIN)
		send_enqueue(ep, send, &peer->queued);
	else
		send_end(ep, send, error);
	return 0;
}

static void accepted(struct endpoint *ep, const struct rpc *rpc, const struct outcome *outcome)
{
	const struct reply *reply = &outcome->reply;
	struct send *send = rpc->send;
	struct peer *peer = rpc->peer;

	peer->heard = true;
	peer->accepted = MAX(peer->accepted, rpc->header.seq + 1);
	peer->credit = MAX(peer->credit, reply->credit);
	peer->credit_accepted += header_credit(&rpc->header);
	peer->window_used -= rpc_cost(&rpc->header);
	if (!send || send->ended)
		return;
	if (rpc->header.prefix.type == WIRE_ANNOUNCE) {
		if (reply->prefix.flags & WIRE_CLEARED)
			bulk_clear(ep, send, reply->length);
		return;
	}
	if (!outcome->error && ep->state == ENDPOINT_ENABLED)
		buffer_copy(&send->result, &outcome->result);
	send_end(ep, send, outcome->error);
}

void stream_ended(struct endpoint *ep, const struct rpc *rpc, const struct outcome *outcome)
{
	bool denied = outcome->error == EACCES && outcome->reply.prefix.status == WIRE_DENIED;
	bool current = rpc->header.stream == rpc->peer->stream;

	if (current && (!outcome->error || denied))
		accepted(ep, rpc, outcome);
	else if (current)
		fail_stream(ep, rpc, outcome);
	if (rpc->send)
		send_put(ep, rpc->send);
	else
		ep->owed--;
}

void stream_ping_ended(struct endpoint *ep, const struct rpc *rpc, const struct outcome *outcome)
{
	if (rpc->header.stream != rpc->peer->stream)
		return;
	rpc->peer->pinging = false;
	if (outcome->error)
		fail_stream(ep, rpc, outcome);
	else
		send_raise_parking(ep, outcome->reply.prefix.flags);
}

/*
 * While an announced message waits for its receive, there may be no RPC open whose
 * failure would reveal that the peer has died. A ping provides one.
 */
void stream_tick(struct endpoint *ep)
{
	struct peer *peer;

	LIST_FOREACH(peer, &ep->peers, link) {
		struct header ping = {
			.prefix.type = WIRE_PING,
			.stream = peer->stream,
			.accepted = peer->accepted,
		};

		if (!peer->heard && !peer->pinging && !peer->window_used &&
		    !TAILQ_EMPTY(&peer->sends))
			peer->pinging = !rpc_start(ep, peer, &ping, NULL, NULL, NULL);
		peer->heard = false;
	}
}

/* Returns whether the queue is empty. */
static bool drain(struct endpoint *ep, struct peer *peer)
{
	struct send *send;

	while ((send = TAILQ_FIRST(&peer->queued))) {
		int error = transmit(ep, send);

		if (error == EAGAIN)
			return false;
		if (error)
			fail_send(ep, send, &(struct outcome) { .error = error });
	}
	return true;
}

void stream_progress(struct endpoint *ep)
{
	struct peer *peer, *next;

	for (peer = TAILQ_FIRST(&ep->backlog); peer; peer = next) {
		bool lanes_empty = bulk_drain(ep, peer);

		next = TAILQ_NEXT(peer, in_backlog);
		if (drain(ep, peer) && lanes_empty) {
			TAILQ_REMOVE(&ep->backlog, peer, in_backlog);
			peer->backlogged = false;
		}
	}
}
