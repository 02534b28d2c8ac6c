// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A stream's receiving end: how it starts and fails, and how much it may send unasked. */
#include <search.h>
#include <stdlib.h>

#include "source.h"

/* Unexpected messages share this much memory, beyond the FIRST_CREDIT of each source. */
#define SHARED_CREDIT	(32 << 20)
#define MESSAGES_AHEAD	6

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
	source->peer->reached = true;
	source->credit = FIRST_CREDIT;
	TAILQ_INIT(&source->early);
	TAILQ_INIT(&source->to_clear);
	TAILQ_INIT(&source->cleared);
	LIST_INSERT_HEAD(&ep->sources, source, link);
	return source;
}

/* What a source holds or has been promised, beyond its own, comes from the shared credit. */
static void move_credit(struct endpoint *ep, struct source *source, uint64_t *count, uint64_t more)
{
	ep->shared_credit_used -= MAX(source->credit - source->credit_freed, FIRST_CREDIT);
	*count += more;
	ep->shared_credit_used += MAX(source->credit - source->credit_freed, FIRST_CREDIT);
}

/* We no longer hold the message of @header. */
void source_free_credit(struct endpoint *ep, struct source *source, const struct header *header)
{
	move_credit(ep, source, &source->credit_freed, header_credit(header));
}

/*
 * Returns the credit to tell the sender of in the answer to @header. It cannot be taken
 * back, so only those who send long messages get far ahead.
 */
uint64_t source_grant(struct endpoint *ep, struct source *source, const struct header *header)
{
	uint64_t ahead = FIRST_CREDIT + MESSAGES_AHEAD * header_credit(header);
	uint64_t wanted = source->credit_used + ahead;
	uint64_t most = MAX(source->credit, source->credit_freed + FIRST_CREDIT) +
			SHARED_CREDIT - ep->shared_credit_used;

	if (wanted > source->credit)
		move_credit(ep, source, &source->credit, MIN(wanted, most) - source->credit);
	return source->credit;
}

void source_take_early(struct source *source, struct call *call)
{
	TAILQ_REMOVE(&source->early, call, link);
	source->peer->early_bytes -= early_space(call);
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
	move_credit(ep, source, &source->credit_freed, source->credit - source->credit_used);
	while ((call = TAILQ_FIRST(&source->early))) {
		source_take_early(source, call);
		source_free_credit(ep, source, &call->header);
		call_answer(ep, call, WIRE_RESET, NULL);
		free(call);
	}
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
