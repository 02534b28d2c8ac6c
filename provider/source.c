// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A stream's receiving end: how it starts and fails, and how much it may send unasked. */
#include <search.h>
#include <stdlib.h>

#include "source.h"

/* Unexpected messages share this much memory, beyond the FIRST_CREDIT of each source. */
#define SHARED_CREDIT	(32 << 20)

/* Credit cannot be taken back, so no source gets more than its window could use. */
#define GRANT_MAX	(1 << 20)

struct source *source_find(const struct endpoint *ep, uint64_t stream)
{
	struct source **found = tfind(&stream, &ep->source_tree, compare_keys);

	return found ? *found : NULL;
}

/* Finds or creates the source of @call. Returns NULL if memory is short. */
struct source *source_get(struct endpoint *ep, const struct call *call)
{
	struct source *source = source_find(ep, call->header.stream);

	if (source)
		return source;
	source = calloc(1, sizeof(*source));
	if (!source)
		return NULL;
	source->stream = call->header.stream;
	source->peer = peer_get(ep, &call->from);
	if (!source->peer || !tsearch(source, &ep->source_tree, compare_keys)) {
		free(source);
		return NULL;
	}
	source->credit = FIRST_CREDIT;
	TAILQ_INIT(&source->early);
	TAILQ_INIT(&source->to_clear);
	TAILQ_INIT(&source->cleared);
	LIST_INSERT_HEAD(&ep->sources, source, link);
	ep->source_count++;
	return source;
}

/* Notes that an unexpected message has come, or with a negative @credit has gone. */
void source_hold(struct endpoint *ep, struct source *source, int64_t credit)
{
	source->held_credit += credit;
	ep->held_credit += credit;
}

/* Returns the credit to tell the sender of. One source's flood leaves the others their own. */
uint64_t source_grant(const struct endpoint *ep, struct source *source)
{
	size_t shared = SHARED_CREDIT - MIN(ep->held_credit, SHARED_CREDIT);
	size_t own = FIRST_CREDIT - MIN(source->held_credit, FIRST_CREDIT);
	size_t room = MAX(own, MIN(shared / ep->source_count, GRANT_MAX));

	source->credit = MAX(source->credit, source->credit_used + room);
	return source->credit;
}

void source_drop_offer(struct endpoint *ep, struct call *offer)
{
	TAILQ_REMOVE(&ep->offers, offer, link);
	ep->offer_count--;
	free(offer);
}

void source_fail_receives(struct endpoint *ep, struct source *source, int error)
{
	tdestroy(source->matched, keep_node);
	source->matched = NULL;
	receive_fail_all(ep, &source->cleared, error);
	receive_fail_all(ep, &source->to_clear, error);
}

/*
 * Ends a stream, and fails the receives that wait for its payloads. The sender
 * learns of this from the answer to its next request.
 */
void source_fail(struct endpoint *ep, struct source *source, int error)
{
	struct call *call, *next;

	if (source->error)
		return;
	source->error = error;
	TAILQ_FOREACH(call, &source->early, link)
		call_answer(ep, call, WIRE_RESET, NULL);
	call_free_all(&source->early);
	for (call = TAILQ_FIRST(&ep->offers); call; call = next) {
		next = TAILQ_NEXT(call, link);
		if (call->header.stream == source->stream) {
			call_refuse(ep, call);
			source_drop_offer(ep, call);
		}
	}
	source_fail_receives(ep, source, error);
}

static void free_source(void *node)
{
	struct source *source = node;

	call_free_all(&source->early);
	free(source);
}

/* Every receive must have been completed. */
void source_close(struct endpoint *ep)
{
	call_free_all(&ep->offers);
	tdestroy(ep->source_tree, free_source);
}
