// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The sending end of streams: numbering, flow control and failure. */
#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/random.h>

#include "address.h"
#include "clock.h"
#include "log.h"
#include "send.h"

/*
 * A request holds send memory until it is answered, and answers need send
 * memory too. If requests could take all of it, two endpoints would deadlock,
 * so they get a quarter. Each peer gets at most DEST_WINDOW of that, because a
 * peer that is not making progress would otherwise block the sends to all
 * others.
 */
#define REQUEST_SHARE	4
#define DEST_WINDOW	(1 << 20)
#define REQUEST_COST	(DEST_WINDOW / UNACCEPTED_MAX)

struct send {
	struct completion completion;

	TAILQ_ENTRY(send) link;
	struct header header;
	struct buffer buffer;
	struct dest *dest;
	struct rpc *rpc;		/* NULL once the receiver has accepted it */
};

TAILQ_HEAD(send_list, send);

/* The sending end of the streams to one peer. It lasts as long as the endpoint. */
struct dest {
	union homa_addr addr;		/* the tree's key, so it comes first */

	TAILQ_ENTRY(dest) link;		/* in the backlog while sends are queued */
	struct send_list queued;
	struct send_list active;
	uint64_t stream;
	uint64_t next_seq;
	uint64_t accepted;
	size_t in_flight;
	bool heard;			/* from it since the last round of pings */
	bool pinging;
};

static int compare_dests(const void *a, const void *b)
{
	return address_compare(a, b);
}

static int compare_headers(const void *left, const void *right)
{
	const struct header *a = left, *b = right;

	if (a->stream != b->stream)
		return a->stream < b->stream ? -1 : 1;
	return (a->seq > b->seq) - (a->seq < b->seq);
}

static void begin_stream(struct dest *dest)
{
	/* A read this short fails only if a signal comes while Linux boots. */
	while (getrandom(&dest->stream, sizeof(dest->stream), 0) < 0 &&
	       errno == EINTR)
		;
	dest->next_seq = 0;
	dest->accepted = 0;
	dest->in_flight = 0;
	dest->pinging = false;
}

static struct dest *get_dest(struct endpoint *ep, const union homa_addr *addr)
{
	struct dest **found = tfind(addr, &ep->dests, compare_dests);
	struct dest *dest;

	if (found)
		return *found;
	dest = calloc(1, sizeof(*dest));
	if (!dest)
		return NULL;
	dest->addr = *addr;
	TAILQ_INIT(&dest->queued);
	TAILQ_INIT(&dest->active);
	begin_stream(dest);
	if (tsearch(dest, &ep->dests, compare_dests))
		return dest;
	free(dest);
	return NULL;
}

static bool is_announced(const struct send *send)
{
	return send->header.prefix.type == WIRE_ANNOUNCE;
}

static void retire(struct endpoint *ep, struct send *send, int error)
{
	if (is_announced(send))
		tdelete(&send->header, &ep->announced, compare_headers);
	TAILQ_REMOVE(&send->dest->active, send, link);
	completion_add(ep->tx.cq, &send->completion, error);
}

static void dequeue(struct endpoint *ep, struct send *send)
{
	struct dest *dest = send->dest;

	TAILQ_REMOVE(&dest->queued, send, link);
	if (TAILQ_EMPTY(&dest->queued))
		TAILQ_REMOVE(&ep->backlog, dest, link);
}

/*
 * The receiver accepts messages only in order, so once one is lost, every send
 * on the stream has to fail. The next send starts a new stream.
 */
static void fail_stream(struct endpoint *ep, struct dest *dest, int error)
{
	char text[80];
	size_t size = sizeof(text);
	struct send *send;

	warn("cannot send to %s: %s\n", address_text(&dest->addr, text, &size),
	     homa_strerror(error));
	rpc_cancel(ep, dest);
	while ((send = TAILQ_FIRST(&dest->active)))
		retire(ep, send, error);
	while ((send = TAILQ_FIRST(&dest->queued))) {
		dequeue(ep, send);
		completion_add(ep->tx.cq, &send->completion, error);
	}
	ep->in_flight -= dest->in_flight;
	begin_stream(dest);
}

static size_t cost(const struct header *header)
{
	return REQUEST_COST + header_payload(header);
}

void send_message_ended(struct endpoint *ep, struct rpc *rpc, int error)
{
	struct send *send = rpc->operation;
	struct dest *dest = rpc->owner;

	if (error) {
		fail_stream(ep, dest, error);
		return;
	}
	dest->heard = true;
	dest->accepted = MAX(dest->accepted, rpc->header.seq + 1);
	dest->in_flight -= cost(&rpc->header);
	ep->in_flight -= cost(&rpc->header);
	if (!send)
		return;
	send->rpc = NULL;
	if (!is_announced(send))
		retire(ep, send, 0);
}

static int start_rpc(struct endpoint *ep, struct send *send)
{
	struct dest *dest = send->dest;
	struct rpc *rpc;
	int error;

	rpc = rpc_new(send->header.prefix.type, dest->stream, &dest->addr, dest);
	if (!rpc)
		return EAGAIN;
	rpc->header = send->header;
	rpc->operation = send;
	error = rpc_try(ep, rpc, is_announced(send) ? NULL : &send->buffer);
	if (error)
		free(rpc);
	else
		send->rpc = rpc;
	return error;
}

/*
 * A message gets its number only when the kernel takes it, so that an error
 * leaves no gap in the stream for the receiver to wait on.
 */
static int transmit(struct endpoint *ep, struct send *send)
{
	struct header *header = &send->header;
	struct dest *dest = send->dest;
	int error;

	if (dest->in_flight + cost(header) > DEST_WINDOW ||
	    ep->in_flight + cost(header) > ep->send_memory / REQUEST_SHARE)
		return EAGAIN;
	header->stream = dest->stream;
	header->seq = dest->next_seq;
	header->accepted = dest->accepted;
	if (is_announced(send) &&
	    !tsearch(header, &ep->announced, compare_headers))
		return ENOMEM;
	error = start_rpc(ep, send);
	if (error) {
		if (is_announced(send))
			tdelete(header, &ep->announced, compare_headers);
		ep->out_of_send_memory |= error == EAGAIN;
		return error;
	}
	dest->next_seq++;
	dest->in_flight += cost(header);
	ep->in_flight += cost(header);
	return 0;
}

static void transmitted(struct endpoint *ep, struct send *send, int error)
{
	if (error)
		completion_add(ep->tx.cq, &send->completion, error);
	else
		TAILQ_INSERT_TAIL(&send->dest->active, send, link);
}

static struct send *new_send(struct dest *dest, const struct operation *op)
{
	struct send *send = malloc(sizeof(*send));

	if (!send)
		return NULL;
	*send = (struct send) {
		.completion.entry.op_context = op->context,
		.completion.entry.flags = FI_SEND |
					  (op->flags & (FI_MSG | FI_TAGGED)),
		.completion.wanted = op->flags & FI_COMPLETION,
		.header.prefix.version = WIRE_VERSION,
		.header.prefix.type = op->buffer.length > EAGER_MAX ?
				      WIRE_ANNOUNCE : WIRE_EAGER,
		.header.length = op->buffer.length,
		.header.tag = op->tag,
		.buffer = op->buffer,
		.dest = dest,
	};
	if (op->flags & FI_TAGGED)
		send->header.prefix.flags |= WIRE_TAGGED;
	if (op->flags & FI_REMOTE_CQ_DATA) {
		send->header.prefix.flags |= WIRE_HAS_DATA;
		send->header.data = op->data;
	}
	return send;
}

/*
 * The caller may reuse an injected message's buffer as soon as we return, so
 * that message goes to the kernel now or not at all. Others can be queued.
 */
int send_post(struct endpoint *ep, const struct operation *op)
{
	struct dest *dest = get_dest(ep, op->peer);
	struct send *send = dest ? new_send(dest, op) : NULL;
	int error;

	if (!send)
		return ENOMEM;
	error = TAILQ_EMPTY(&dest->queued) ? transmit(ep, send) : EAGAIN;
	if (error != EAGAIN) {
		transmitted(ep, send, error);
		return 0;
	}
	if (op->flags & FI_INJECT) {
		free(send);
		return EAGAIN;
	}
	if (TAILQ_EMPTY(&dest->queued))
		TAILQ_INSERT_TAIL(&ep->backlog, dest, link);
	TAILQ_INSERT_TAIL(&dest->queued, send, link);
	return 0;
}

static struct send *find_announced(struct endpoint *ep,
				   const struct header *header)
{
	struct header **found = tfind(header, &ep->announced, compare_headers);

	return found ? container_of(*found, struct send, header) : NULL;
}

/* Finds the data that @pull asks for. Returns 0 if there is no such data. */
int send_slice(struct endpoint *ep, const struct header *pull,
	       struct iovec *slice)
{
	struct send *send = find_announced(ep, pull);

	if (!send || pull->length > PULL_MAX ||
	    pull->offset > send->buffer.length ||
	    pull->length > send->buffer.length - pull->offset)
		return 0;
	send->dest->heard = true;
	return buffer_slice(&send->buffer, pull->offset, pull->length, slice);
}

void send_done(struct endpoint *ep, const struct header *done)
{
	struct send *send = find_announced(ep, done);

	if (!send)
		return;
	/*
	 * DONE may overtake the reply to the announcement, whose RPC must then
	 * not point to a freed send.
	 */
	if (send->rpc)
		send->rpc->operation = NULL;
	retire(ep, send, 0);
}

void send_ping_ended(struct endpoint *ep, struct rpc *rpc, int error)
{
	struct dest *dest = rpc->owner;

	dest->pinging = false;
	if (error)
		fail_stream(ep, dest, error);
}

/*
 * While an announced message waits to be pulled, no RPC is open whose failure
 * would reveal that the peer has died. A ping provides one.
 */
static void ping_if_silent(const void *node, VISIT visit, void *ep)
{
	struct dest *dest = *(struct dest *const *)node;
	bool heard = dest->heard;
	struct rpc *rpc;

	if (visit != postorder && visit != leaf)
		return;
	dest->heard = false;
	if (heard || dest->pinging || TAILQ_EMPTY(&dest->active))
		return;
	rpc = rpc_new(WIRE_PING, dest->stream, &dest->addr, dest);
	if (!rpc)
		return;
	rpc->header.accepted = dest->accepted;
	dest->pinging = true;
	rpc_start(ep, rpc);
}

static void drain(struct endpoint *ep, struct dest *dest)
{
	struct send *send;

	while ((send = TAILQ_FIRST(&dest->queued))) {
		int error = transmit(ep, send);

		if (error == EAGAIN)
			return;
		dequeue(ep, send);
		transmitted(ep, send, error);
	}
}

void send_progress(struct endpoint *ep)
{
	struct dest *dest, *next;
	int64_t now = now_ms();

	ep->out_of_send_memory = false;
	for (dest = TAILQ_FIRST(&ep->backlog); dest; dest = next) {
		next = TAILQ_NEXT(dest, link);
		drain(ep, dest);
	}
	if (now >= ep->next_ping) {
		ep->next_ping = now + PING_MS;
		twalk_r(ep->dests, ping_if_silent, ep);
	}
}

static void free_dest(void *node)
{
	struct dest *dest = node;
	struct send *send;

	TAILQ_CONCAT(&dest->active, &dest->queued, link);
	while ((send = TAILQ_FIRST(&dest->active))) {
		TAILQ_REMOVE(&dest->active, send, link);
		free(send);
	}
	free(dest);
}

static void keep(void *node)
{
}

void send_close(struct endpoint *ep)
{
	tdestroy(ep->announced, keep);
	tdestroy(ep->dests, free_dest);
}
