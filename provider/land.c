// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Clears announced messages once they have matched, and lands their payloads. */
#include <errno.h>
#include <search.h>

#include "address.h"
#include "land.h"

#define SOURCE_CLEARS	32

/* An offer keeps its first bytes in the kernel, where they count against other messages. */
#define OFFERS_MAX	16

static struct receive *find_matched(const struct source *source, uint64_t seq)
{
	uint64_t **found = source ? tfind(&seq, &source->matched, compare_keys) : NULL;

	return found ? container_of(*found, struct receive, seq) : NULL;
}

static void unlist(struct source *source, struct receive *receive)
{
	tdelete(&receive->seq, &source->matched, compare_keys);
	receive_move(receive, NULL);
}

static void ask_to_clear(struct endpoint *ep, struct source *source, struct receive *receive)
{
	receive_move(receive, &source->to_clear);
	if (!source->clearing)
		TAILQ_INSERT_TAIL(&ep->clearing, source, in_clearing);
	source->clearing = true;
}

/* Sends what the source has room for, and returns whether that was all. */
static bool send_clears(struct endpoint *ep, struct source *source)
{
	struct receive *receive;

	while ((receive = TAILQ_FIRST(&source->to_clear)) && source->clears < SOURCE_CLEARS) {
		struct header header = {
			.prefix.type = WIRE_CLEAR,
			.stream = source->stream,
			.seq = receive->seq,
			.length = receive->buffer.length,
		};
		int error = rpc_start(ep, source->peer, &header, NULL, NULL, NULL);

		if (error == EAGAIN)
			break;
		if (error) {
			source_fail(ep, source, error);
			return true;
		}
		source->clears++;
		receive_move(receive, &source->cleared);
	}
	return !receive;
}

/* Returns false if the payload is of no use, and then the sender has been told. */
static bool land(struct endpoint *ep, struct source *source, struct receive *receive,
		 struct call *call)
{
	int error = 0;

	/* A hopeful payload is whole, so it is too long for a receive that truncates. */
	if (call->header.length != receive->buffer.length) {
		call_answer(ep, call, WIRE_RESET, NULL);
		return false;
	}
	if (call->offered) {
		error = call_accept(ep, call, &receive->buffer, &receive->completion);
	} else {
		buffer_copy(&receive->buffer, &call->data);
		call_answer(ep, call, WIRE_OK, NULL);
	}
	/* The sender tries again after a refusal, but only if that one was hopeful. */
	if (error && !(call->header.prefix.flags & WIRE_CLEARED))
		return false;
	unlist(source, receive);
	if (error || !call->offered)
		receive_complete(ep, receive, error);
	return true;
}

static bool land_held_offer(struct endpoint *ep, struct source *source, struct receive *receive)
{
	struct call *offer;
	bool landed;

	TAILQ_FOREACH(offer, &ep->offers, link)
		if (offer->header.stream == source->stream && offer->header.seq == receive->seq)
			break;
	if (!offer)
		return false;
	landed = land(ep, source, receive, offer);
	source_drop_offer(ep, offer);
	return landed;
}

/*
 * Takes over @receive, which has matched message @receive->seq and has been cut to
 * its length. If the announcement is yet to be answered, its @reply clears it.
 */
void land_start(struct endpoint *ep, struct source *source, struct receive *receive,
		struct reply *reply)
{
	if (!source->error && !tsearch(&receive->seq, &source->matched, compare_keys))
		source_fail(ep, source, ENOMEM);
	if (source->error) {
		receive_complete(ep, receive, source->error);
		return;
	}
	if (land_held_offer(ep, source, receive))
		return;
	if (reply) {
		reply->prefix.flags |= WIRE_CLEARED;
		reply->length = receive->buffer.length;
		receive_move(receive, &source->cleared);
	} else {
		ask_to_clear(ep, source, receive);
		send_clears(ep, source);
	}
}

static bool hold_offer(struct endpoint *ep, const struct source *source, const struct call *call)
{
	struct call *kept;

	if (!call->offered || (call->header.prefix.flags & WIRE_CLEARED) ||
	    ep->offer_count == OFFERS_MAX || (source && source->error))
		return false;
	kept = call_keep(call, NULL);
	if (!kept)
		return false;
	TAILQ_INSERT_TAIL(&ep->offers, kept, link);
	ep->offer_count++;
	return true;
}

void land_handle_payload(struct endpoint *ep, struct call *call)
{
	struct source *source = source_find(ep, call->header.stream);
	struct receive *receive = find_matched(source, call->header.seq);

	if (receive)
		land(ep, source, receive, call);
	else if (!hold_offer(ep, source, call))
		call_answer(ep, call, WIRE_RESET, NULL);
}

/* @ep->msg says that a request ended before we had accepted it. */
void land_offer_failed(struct endpoint *ep)
{
	struct call *offer;

	TAILQ_FOREACH(offer, &ep->offers, link) {
		if (offer->id == ep->msg.id && !address_compare(&offer->from, &ep->msg.peer)) {
			source_drop_offer(ep, offer);
			return;
		}
	}
}

/* The sender takes a hopeful payload with no answer as refused, and waits to be cleared. */
void land_placed(struct endpoint *ep, struct call *call, int error)
{
	struct receive *receive = container_of(call->completion, struct receive, completion);
	bool answered;

	call->completion = NULL;
	answered = !error && call_answer(ep, call, WIRE_OK, NULL);
	if (answered || (call->header.prefix.flags & WIRE_CLEARED) || ep->state != ENDPOINT_ENABLED)
		receive_complete(ep, receive, error);
	else
		land_start(ep, source_find(ep, call->header.stream), receive, NULL);
}

/*
 * While a receive waits for its payload, no RPC is open whose failure would reveal that
 * the sender has died or given up. Clearing the oldest again provides one.
 */
static void clear_again(struct endpoint *ep, struct source *source)
{
	if (!source->clears && !TAILQ_EMPTY(&source->cleared))
		ask_to_clear(ep, source, TAILQ_FIRST(&source->cleared));
}

void land_clear_ended(struct endpoint *ep, const struct rpc *rpc, const struct outcome *outcome)
{
	struct source *source = source_find(ep, rpc->header.stream);
	struct receive *receive = find_matched(source, rpc->header.seq);

	source->clears--;
	if (!outcome->error || !receive)
		return;
	/* Unless the sender has answered, it may wait for ever, so make its pings fail. */
	if (outcome->reply.prefix.status != WIRE_RESET) {
		source_fail(ep, source, outcome->error);
		return;
	}
	unlist(source, receive);
	receive_complete(ep, receive, outcome->error);
	clear_again(ep, source);
}

void land_progress(struct endpoint *ep)
{
	struct source *source, *next;

	for (source = TAILQ_FIRST(&ep->clearing); source; source = next) {
		next = TAILQ_NEXT(source, in_clearing);
		if (send_clears(ep, source)) {
			TAILQ_REMOVE(&ep->clearing, source, in_clearing);
			source->clearing = false;
		}
	}
}

void land_tick(struct endpoint *ep)
{
	struct source *source;

	LIST_FOREACH(source, &ep->sources, link)
		clear_again(ep, source);
}

/* Fails the receives that wait for a payload, but leaves the streams as they are. */
void land_abandon(struct endpoint *ep)
{
	struct source *source;

	LIST_FOREACH(source, &ep->sources, link)
		source_fail_receives(ep, source, ECANCELED);
}
