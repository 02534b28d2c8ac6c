// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The life of a stream's receiving end: how it starts, fails and is freed. */
#include <search.h>
#include <stdlib.h>

#include "rpc.h"
#include "source.h"

void receive_complete(struct endpoint *ep, struct receive *receive, int error)
{
	if (!error && receive->completion.entry.olen)
		error = FI_ETRUNC;
	completion_add(ep->rx.cq, &receive->completion, error);
}

static int compare_streams(const void *left, const void *right)
{
	const uint64_t *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

/* Finds or creates the source of @call. Returns NULL if memory is short. */
struct source *source_get(struct endpoint *ep, const struct call *call)
{
	struct source **found, *source;

	found = tfind(&call->header.stream, &ep->sources, compare_streams);
	if (found)
		return *found;
	source = calloc(1, sizeof(*source));
	if (!source)
		return NULL;
	source->stream = call->header.stream;
	source->addr = call->from;
	TAILQ_INIT(&source->early);
	TAILQ_INIT(&source->to_pull);
	TAILQ_INIT(&source->pulled);
	if (tsearch(source, &ep->sources, compare_streams))
		return source;
	free(source);
	return NULL;
}

/*
 * Ends a stream, and fails the receives that were pulling from it. The sender
 * learns of this from the answer to its next message or ping.
 */
void source_fail(struct endpoint *ep, struct source *source, int error)
{
	struct message *message;
	struct receive *receive;

	source->error = error;
	while ((message = TAILQ_FIRST(&source->early))) {
		TAILQ_REMOVE(&source->early, message, link);
		answer_call(ep, message->call, WIRE_RESET);
		free(message);
	}
	rpc_cancel(ep, source);
	ep->pulls -= source->pulls;
	source->pulls = 0;
	TAILQ_CONCAT(&source->pulled, &source->to_pull, link);
	while ((receive = TAILQ_FIRST(&source->pulled))) {
		TAILQ_REMOVE(&source->pulled, receive, link);
		receive_complete(ep, receive, error);
	}
}

static void free_source(void *node)
{
	struct source *source = node;
	struct message *message;
	struct receive *receive;

	while ((message = TAILQ_FIRST(&source->early))) {
		TAILQ_REMOVE(&source->early, message, link);
		free(message->call);
		free(message);
	}
	TAILQ_CONCAT(&source->pulled, &source->to_pull, link);
	while ((receive = TAILQ_FIRST(&source->pulled))) {
		TAILQ_REMOVE(&source->pulled, receive, link);
		free(receive);
	}
	free(source);
}

void source_close(struct endpoint *ep)
{
	tdestroy(ep->sources, free_source);
}
