// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The life of a receive, and how a multi-receive buffer is divided. */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "receive.h"

struct receive *receive_new(struct endpoint *ep, const struct operation *op)
{
	struct receive *receive = malloc(sizeof(*receive));

	if (!receive)
		return NULL;
	*receive = (struct receive) {
		.completion = {
			.entry.op_context = op->context,
			.entry.flags = FI_RECV | (op->flags & (FI_MSG | FI_TAGGED)),
			.source = FI_ADDR_NOTAVAIL,
			.counts_as = op->flags & FI_PEEK ? COUNT_NOTHING : COUNT_RECV,
			.wanted = op->flags & (FI_COMPLETION | FI_PEEK),
		},
		.buffer = op->buffer,
		.tag = op->tag,
		.ignore = op->ignore,
		.order = ep->receives_posted++,
		.multi = op->flags & FI_MULTI_RECV,
		.min_left = MAX(ep->min_multi_recv, 1),
		.holds = 1,
	};
	return receive;
}

/* Moves @receive to the end of @to, or with NULL only takes it off its list. */
void receive_move(struct receive *receive, struct receive_list *to)
{
	if (receive->list)
		TAILQ_REMOVE(receive->list, receive, link);
	receive->list = to;
	if (to)
		TAILQ_INSERT_TAIL(to, receive, link);
}

/* A multi-receive buffer is given back by a completion of its own, after those of its parts. */
void receive_put(struct endpoint *ep, struct receive *whole)
{
	struct completion *completion = &whole->completion;
	int error = completion->entry.err;

	if (--whole->holds)
		return;
	completion->wanted = true;
	completion->entry.flags = FI_MULTI_RECV | (error ? completion->entry.flags : 0);
	completion->counts_as = COUNT_NOTHING;
	completion_add(&ep->reporter, completion, error);
}

void receive_complete(struct endpoint *ep, struct receive *receive, int error)
{
	struct receive *whole = receive->whole;

	receive_move(receive, NULL);
	if (receive->multi) {
		receive->completion.entry.err = error;
		receive_put(ep, receive);
		return;
	}
	if (!error && receive->completion.entry.olen)
		error = FI_ETRUNC;
	completion_add(&ep->reporter, &receive->completion, error);
	if (whole)
		receive_put(ep, whole);
}

/* Returns whether there were any. */
bool receive_fail_all(struct endpoint *ep, struct receive_list *list, int error)
{
	bool any = !TAILQ_EMPTY(list);

	while (!TAILQ_EMPTY(list))
		receive_complete(ep, TAILQ_FIRST(list), error);
	return any;
}

static struct receive *carve(struct endpoint *ep, struct receive *whole, uint64_t length)
{
	struct receive *part = malloc(sizeof(*part));

	if (!part) {
		receive_complete(ep, whole, ENOMEM);
		return NULL;
	}
	*part = (struct receive) {
		.completion = whole->completion,
		.buffer = buffer_slice(&whole->buffer, 0, length),
		.whole = whole,
	};
	part->completion.entry.buf = whole->buffer.iov[0].iov_base;
	whole->buffer = buffer_slice(&whole->buffer, part->buffer.length, SIZE_MAX);
	whole->used = true;
	whole->holds++;
	if (whole->buffer.length < whole->min_left)
		receive_complete(ep, whole, 0);
	return part;
}

/*
 * Returns the receive that takes a message of @length for @posted. A multi-receive buffer
 * with too little left is given back rather than truncate it, and then this returns NULL.
 */
struct receive *receive_engage(struct endpoint *ep, struct receive *posted, uint64_t length)
{
	if (!posted->multi) {
		receive_move(posted, NULL);
		return posted;
	}
	if (length <= posted->buffer.length || !posted->used)
		return carve(ep, posted, length);
	receive_complete(ep, posted, 0);
	return NULL;
}
