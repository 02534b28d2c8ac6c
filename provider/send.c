// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The life of an outgoing operation, whose bytes stream.c and bulk.c move. */
#include <errno.h>
#include <search.h>
#include <stdlib.h>

#include "send.h"

/*
 * An injected message that has no credit is parked: we keep a copy until it is received.
 * Past this limit we refuse it, which holds the caller back.
 */
#define PARKING_LIMIT	(64 << 20)
#define WAITING_STEP	(16 << 20)
#define STALLED_STEP	(1 << 20)

#define KINDS		(FI_MSG | FI_TAGGED | FI_RMA | FI_ATOMIC)
#define DIRECTIONS	(FI_SEND | FI_READ | FI_WRITE)

static struct header header_of(const struct operation *op)
{
	struct header header = {
		.prefix.flags = op->atomic_flags,
		.length = MAX(op->buffer.length, op->result.length),
		.tag = op->tag,
		.offset = op->offset,
		.mark = op->mark,
		.op = op->op,
		.datatype = op->datatype,
	};

	if (op->flags & FI_ATOMIC)
		header.prefix.type = WIRE_ATOMIC;
	else if (op->flags & FI_RMA)
		header.prefix.type = op->flags & FI_READ ? WIRE_READ : WIRE_WRITE;
	else if (header.length > EAGER_MAX || (op->flags & FI_MATCH_COMPLETE))
		header.prefix.type = WIRE_ANNOUNCE;
	else
		header.prefix.type = WIRE_EAGER;
	if (op->flags & FI_TAGGED)
		header.prefix.flags |= WIRE_TAGGED;
	if (op->flags & FI_REMOTE_CQ_DATA) {
		header.prefix.flags |= WIRE_HAS_DATA;
		header.data = op->data;
	}
	return header;
}

struct send *send_new(struct endpoint *ep, struct peer *peer, const struct operation *op)
{
	struct send *send = malloc(sizeof(*send));
	bool wanted = op->flags & FI_COMPLETION;

	if (!send)
		return NULL;
	*send = (struct send) {
		.completion = {
			.entry.op_context = op->context,
			.entry.flags = op->flags & (KINDS | DIRECTIONS),
			.source = FI_ADDR_NOTAVAIL,
			.counts_as = op->flags & FI_SEND ? COUNT_SEND :
				     op->flags & FI_READ ? COUNT_READ : COUNT_WRITE,
			.wanted = wanted,
			/* Open MPI would follow the NULL context of such a failure. */
			.unseen = (op->flags & FI_SEND) && !wanted && !op->context,
		},
		.peer = peer,
		.header = header_of(op),
		.buffer = op->buffer,
		.result = op->result,
		.flags = op->flags,
	};
	send->owed = (op->flags & FI_INJECT) || (!wanted && !send->header.length);
	ep->owed += send->owed;
	TAILQ_INSERT_TAIL(&peer->sends, send, link);
	return send;
}

/* Replaces its buffer with a copy, followed by @more. */
int send_copy(struct send *send, const struct buffer *more)
{
	size_t length = send->buffer.length + more->length;

	send->copy = malloc(length ?: 1);
	if (!send->copy)
		return ENOMEM;
	buffer_flatten(send->copy, &send->buffer);
	buffer_flatten((char *)send->copy + send->buffer.length, more);
	send->buffer = buffer_of(send->copy, length);
	return 0;
}

static size_t parking_space(const struct send *send)
{
	return sizeof(*send) + send->header.length;
}

/* Every peer may have one, so that a peer which does not receive cannot block the others. */
int send_park(struct endpoint *ep, struct send *send)
{
	if (send->peer->parked_bytes && ep->parked_bytes >= PARKING_LIMIT + ep->parking_raised) {
		ep->parking_refused = true;
		return EAGAIN;
	}
	if (send_copy(send, &(struct buffer) {}))
		return EAGAIN;
	send->parked = true;
	send->peer->parked_bytes += parking_space(send);
	ep->parked_bytes += parking_space(send);
	return 0;
}

/*
 * MPICH retries a refused MPI_Isend() for ever, so the job is stuck if the receiver needs a
 * later message of ours, or waits for somebody who does. That is less likely, so it gets less.
 */
void send_raise_parking(struct endpoint *ep, uint8_t reply_flags)
{
	if (ep->parking_refused && (reply_flags & (WIRE_WAITING | WIRE_STALLED)))
		ep->parking_raised += reply_flags & WIRE_WAITING ? WAITING_STEP : STALLED_STEP;
	ep->parking_refused = false;
}

static void unpark(struct endpoint *ep, const struct send *send)
{
	send->peer->parked_bytes -= parking_space(send);
	ep->parked_bytes -= parking_space(send);
	if (ep->parked_bytes < PARKING_LIMIT)
		ep->parking_raised = 0;
}

void send_enqueue(struct endpoint *ep, struct send *send, struct send_list *queue)
{
	struct peer *peer = send->peer;

	send->queue = queue;
	TAILQ_INSERT_TAIL(queue, send, turn);
	if (!peer->backlogged)
		TAILQ_INSERT_TAIL(&ep->backlog, peer, in_backlog);
	peer->backlogged = true;
}

void send_dequeue(struct send *send)
{
	if (send->queue)
		TAILQ_REMOVE(send->queue, send, turn);
	send->queue = NULL;
}

static int compare_headers(const void *left, const void *right)
{
	const struct header *a = left, *b = right;

	return compare_keys(&a->stream, &b->stream) ?: compare_keys(&a->seq, &b->seq);
}

int send_list_announced(struct endpoint *ep, struct send *send)
{
	send->announced = tsearch(&send->header, &ep->announced, compare_headers);
	return send->announced ? 0 : ENOMEM;
}

void send_unlist(struct endpoint *ep, struct send *send)
{
	if (send->announced)
		tdelete(&send->header, &ep->announced, compare_headers);
	send->announced = false;
}

struct send *send_find(const struct endpoint *ep, const struct header *header)
{
	struct header **found = tfind(header, &ep->announced, compare_headers);

	return found ? container_of(*found, struct send, header) : NULL;
}

static void detach(struct endpoint *ep, struct send *send)
{
	TAILQ_REMOVE(&send->peer->sends, send, link);
	if (send->parked)
		unpark(ep, send);
	ep->owed -= send->owed;
	free(send->copy);
}

static void settle(struct endpoint *ep, struct send *send)
{
	if (!send->ended || send->rpcs)
		return;
	detach(ep, send);
	completion_add(&ep->reporter, &send->completion, send->error);
}

/* Only the first end counts. This may free @send. */
void send_end(struct endpoint *ep, struct send *send, int error)
{
	if (send->ended)
		return;
	send->ended = true;
	send->error = error;
	send_dequeue(send);
	send_unlist(ep, send);
	if (send->bulk)
		rpc_abort(ep, send->bulk);
	settle(ep, send);
}

/* One of its RPCs is over. This may free @send. */
void send_put(struct endpoint *ep, struct send *send)
{
	send->rpcs--;
	settle(ep, send);
}

/* Frees a send with no word to the application. */
void send_forget(struct endpoint *ep, struct send *send)
{
	detach(ep, send);
	free(send);
}

/* Ends all that could still need the application's memory. */
void send_abandon(struct endpoint *ep)
{
	struct send *send, *next;
	struct peer *peer;

	LIST_FOREACH(peer, &ep->peers, link) {
		for (send = TAILQ_FIRST(&peer->sends); send; send = next) {
			next = TAILQ_NEXT(send, link);
			if (!send->owed)
				send_end(ep, send, ECANCELED);
		}
	}
}

void send_close(struct endpoint *ep)
{
	struct peer *peer;

	tdestroy(ep->announced, keep_node);
	LIST_FOREACH(peer, &ep->peers, link)
		while (!TAILQ_EMPTY(&peer->sends))
			send_forget(ep, TAILQ_FIRST(&peer->sends));
}
