// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Homa delivers short messages first, so this file puts each stream's requests
 * back into the order in which they were sent. A request is answered only when
 * its turn has come, so the sender's window limits how many early ones we hold.
 */
#include <errno.h>
#include <stdlib.h>

#include "match.h"
#include "order.h"
#include "rma.h"

/* A peer may also have a stream that it has given up, until order_tick() finds that. */
#define PEER_EARLY_BYTES	(4 * UNACCEPTED_BYTES)

static int keep(struct source *source, const struct call *call)
{
	struct call *kept, *before = TAILQ_LAST(&source->early, call_list);
	uint64_t seq = call->header.seq;

	while (before && before->header.seq > seq)
		before = TAILQ_PREV(before, call_list, link);
	if (seq - source->accepted >= UNACCEPTED_MAX || (before && before->header.seq == seq))
		return EPROTO;
	if (source->peer->early_bytes + early_space(call) > PEER_EARLY_BYTES)
		return ENOBUFS;

	kept = call_keep(call, &call->data);
	if (!kept)
		return ENOMEM;
	source->peer->early_bytes += early_space(call);
	if (before)
		TAILQ_INSERT_AFTER(&source->early, before, kept, link);
	else
		TAILQ_INSERT_HEAD(&source->early, kept, link);
	return 0;
}

/* Serves and answers the request whose turn it is, unless this returns an error. */
static int accept_call(struct endpoint *ep, struct source *source, struct call *call)
{
	int error;

	source->accepted++;
	if (call->header.prefix.type >= WIRE_WRITE) {
		rma_handle(ep, call);
		return 0;
	}
	error = match_arrival(ep, source, call) ?: source->error;
	if (error)
		return error;
	call->reply.credit = source_grant(ep, source, &call->header);
	call_answer(ep, call, WIRE_OK, NULL);
	return 0;
}

static void reset(struct endpoint *ep, struct source *source, struct call *call, int error)
{
	call_answer(ep, call, WIRE_RESET, NULL);
	if (source)
		source_fail(ep, source, error);
}

static void accept_those_in_turn(struct endpoint *ep, struct source *source)
{
	struct call *call;

	while ((call = TAILQ_FIRST(&source->early)) && call->header.seq == source->accepted) {
		int error;

		source_take_early(source, call);
		error = accept_call(ep, source, call);
		if (error)
			reset(ep, source, call, error);
		free(call);
	}
}

/* An endpoint that is closing will receive nothing more, so its peers must not wait for that. */
static int answer_ping(struct endpoint *ep, struct source *source, struct call *call)
{
	if (ep->state != ENDPOINT_ENABLED)
		return ESHUTDOWN;
	if (!source->taken_from)
		call->reply.prefix.flags = match_waiting_flags(ep, source->peer);
	source->taken_from = false;
	call_answer(ep, call, WIRE_OK, NULL);
	return 0;
}

/* Answers @call or keeps a copy of it, unless this returns an error. */
static int handle(struct endpoint *ep, struct source *source, struct call *call)
{
	const struct header *header = &call->header;

	if (source->error)
		return source->error;
	/*
	 * If the sender saw more accepted than we have accepted, it was talking
	 * to an earlier endpoint at our address.
	 */
	if (header->accepted > source->accepted)
		return ECONNRESET;
	if (header->prefix.type == WIRE_PING)
		return answer_ping(ep, source, call);

	if (header_credit(header) > source->credit - source->credit_used)
		return EPROTO;
	source->credit_used += header_credit(header);
	return header->seq == source->accepted ? accept_call(ep, source, call) : keep(source, call);
}

void order_handle(struct endpoint *ep, struct call *call)
{
	struct source *source = source_get(ep, call);
	int error = source ? handle(ep, source, call) : ENOMEM;

	if (error)
		reset(ep, source, call, error);
	else
		accept_those_in_turn(ep, source);
}

/* A sender that gives up a stream does not say so, and what it lost will never come. */
void order_tick(struct endpoint *ep)
{
	struct source *source;

	LIST_FOREACH(source, &ep->sources, link) {
		const struct call *first = TAILQ_FIRST(&source->early);

		if (first && call_is_abandoned(ep, first))
			source_fail(ep, source, ECONNRESET);
	}
}
