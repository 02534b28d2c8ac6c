// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Pairs messages with receives. A new message takes the oldest receive that
 * fits it, and a new receive takes the oldest message.
 */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "address.h"
#include "match.h"
#include "pull.h"

void match_init(struct endpoint *ep)
{
	TAILQ_INIT(&ep->tagged.posted);
	TAILQ_INIT(&ep->tagged.unexpected);
	TAILQ_INIT(&ep->untagged.posted);
	TAILQ_INIT(&ep->untagged.unexpected);
	TAILQ_INIT(&ep->claimed);
}

static struct match_queue *queue_of(struct endpoint *ep,
				    const struct header *header)
{
	return header->prefix.flags & WIRE_TAGGED ? &ep->tagged : &ep->untagged;
}

static bool fits(const struct receive *receive, const struct source *source,
		 const struct header *header)
{
	if ((receive->tag ^ header->tag) & ~receive->ignore)
		return false;
	return !receive->from.sa.sa_family ||
	       !address_compare(&receive->from, &source->addr);
}

static void describe(struct receive *receive, const struct header *header)
{
	struct fi_cq_err_entry *entry = &receive->completion.entry;

	entry->len = header->length;
	entry->tag = header->tag;
	if (header->prefix.flags & WIRE_HAS_DATA) {
		entry->flags |= FI_REMOTE_CQ_DATA;
		entry->data = header->data;
	}
}

/*
 * Gives a message to @receive, truncating it if the buffer is too short. An
 * eager payload is in @copy or, if that is NULL, still in @ep->msg.
 */
static void deliver(struct endpoint *ep, struct receive *receive,
		    struct source *source, const struct header *header,
		    const char *copy)
{
	struct fi_cq_err_entry *entry = &receive->completion.entry;

	describe(receive, header);
	entry->len = MIN(header->length, receive->buffer.length);
	entry->olen = header->length - entry->len;
	if (header->prefix.type == WIRE_ANNOUNCE) {
		receive->seq = header->seq;
		pull_start(ep, source, receive);
		return;
	}
	if (copy)
		buffer_write(&receive->buffer, copy, entry->len);
	else
		buffer_fill(&receive->buffer, 0, entry->len, &ep->msg,
			    sizeof(*header));
	receive_complete(ep, receive, 0);
}

static bool offer(struct endpoint *ep, struct source *source,
		  const struct header *header, const char *copy)
{
	struct receive_list *posted = &queue_of(ep, header)->posted;
	struct receive *receive;

	TAILQ_FOREACH(receive, posted, link) {
		if (fits(receive, source, header)) {
			TAILQ_REMOVE(posted, receive, link);
			deliver(ep, receive, source, header, copy);
			return true;
		}
	}
	return false;
}

/*
 * Delivers @ep->msg straight from the pool, which saves a copy. Returns false
 * if no receive is waiting for it.
 */
bool match_expected(struct endpoint *ep, struct source *source,
		    const struct header *header)
{
	return offer(ep, source, header, NULL);
}

/* Delivers and frees @message, or else keeps it until a receive fits it. */
void match_message(struct endpoint *ep, struct message *message)
{
	struct match_queue *queue = queue_of(ep, &message->header);

	if (offer(ep, message->source, &message->header, message->payload))
		free(message);
	else
		TAILQ_INSERT_TAIL(&queue->unexpected, message, link);
}

static struct receive *new_receive(const struct operation *op)
{
	struct receive *receive = malloc(sizeof(*receive));

	if (!receive)
		return NULL;
	*receive = (struct receive) {
		.completion.entry.op_context = op->context,
		.completion.entry.flags = FI_RECV |
					  (op->flags & (FI_MSG | FI_TAGGED)),
		.completion.wanted = op->flags & (FI_COMPLETION | FI_PEEK),
		.buffer = op->buffer,
		.tag = op->tag,
		.ignore = op->ignore,
	};
	if (op->peer)
		receive->from = *op->peer;
	return receive;
}

static void discard(struct endpoint *ep, struct receive *receive,
		    const struct message *message)
{
	describe(receive, &message->header);
	if (message->header.prefix.type == WIRE_ANNOUNCE)
		pull_finish(ep, message->source, message->header.seq);
	receive_complete(ep, receive, 0);
}

static void take(struct endpoint *ep, struct receive *receive, uint64_t flags,
		 struct message_list *list, struct message *message)
{
	TAILQ_REMOVE(list, message, link);
	if (flags & FI_DISCARD)
		discard(ep, receive, message);
	else
		deliver(ep, receive, message->source, &message->header,
			message->payload);
	free(message);
}

static int take_claimed(struct endpoint *ep, struct receive *receive,
			const struct operation *op)
{
	struct message *message = TAILQ_FIRST(&ep->claimed);

	while (message && message->claimant != op->context)
		message = TAILQ_NEXT(message, link);
	if (!message) {
		free(receive);
		return EINVAL;
	}
	take(ep, receive, op->flags, &ep->claimed, message);
	return 0;
}

static void peek(struct endpoint *ep, struct receive *receive,
		 const struct operation *op, struct message *message)
{
	if (op->flags & FI_CLAIM) {
		TAILQ_REMOVE(&ep->tagged.unexpected, message, link);
		TAILQ_INSERT_TAIL(&ep->claimed, message, link);
		message->claimant = op->context;
	}
	describe(receive, &message->header);
	receive_complete(ep, receive, 0);
}

int match_post(struct endpoint *ep, const struct operation *op)
{
	struct match_queue *queue = op->flags & FI_TAGGED ? &ep->tagged :
							    &ep->untagged;
	struct message *message = TAILQ_FIRST(&queue->unexpected);
	struct receive *receive = new_receive(op);

	if (!receive)
		return ENOMEM;
	if ((op->flags & (FI_PEEK | FI_CLAIM)) == FI_CLAIM)
		return take_claimed(ep, receive, op);

	while (message && !fits(receive, message->source, &message->header))
		message = TAILQ_NEXT(message, link);
	if (!message && (op->flags & FI_PEEK))
		receive_complete(ep, receive, FI_ENOMSG);
	else if (!message)
		TAILQ_INSERT_TAIL(&queue->posted, receive, link);
	else if ((op->flags & (FI_PEEK | FI_DISCARD)) == FI_PEEK)
		peek(ep, receive, op, message);
	else
		take(ep, receive, op->flags, &queue->unexpected, message);
	return 0;
}

static bool cancel_in(struct endpoint *ep, struct receive_list *posted,
		      const void *context)
{
	struct receive *receive;

	TAILQ_FOREACH(receive, posted, link) {
		if (receive->completion.entry.op_context == context) {
			TAILQ_REMOVE(posted, receive, link);
			receive_complete(ep, receive, FI_ECANCELED);
			return true;
		}
	}
	return false;
}

/* Only a receive that has not matched can be taken back. */
int match_cancel(struct endpoint *ep, const void *context)
{
	if (cancel_in(ep, &ep->tagged.posted, context) ||
	    cancel_in(ep, &ep->untagged.posted, context))
		return 0;
	return ENOENT;
}

void match_close(struct endpoint *ep)
{
	struct receive_list *posted = &ep->tagged.posted;
	struct receive *receive;
	struct message *message;

	TAILQ_CONCAT(posted, &ep->untagged.posted, link);
	while ((receive = TAILQ_FIRST(posted))) {
		TAILQ_REMOVE(posted, receive, link);
		free(receive);
	}
	TAILQ_CONCAT(&ep->claimed, &ep->tagged.unexpected, link);
	TAILQ_CONCAT(&ep->claimed, &ep->untagged.unexpected, link);
	while ((message = TAILQ_FIRST(&ep->claimed))) {
		TAILQ_REMOVE(&ep->claimed, message, link);
		free(message);
	}
}
