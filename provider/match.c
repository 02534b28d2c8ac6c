// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Pairs messages with receives. A new message takes the oldest receive that fits it, and
 * a new receive takes the oldest message. Neither looks at those of other peers.
 */
#include <errno.h>
#include <stdlib.h>

#include "av.h"
#include "clock.h"
#include "land.h"
#include "match.h"

/* An unexpected message. It is in two inboxes, or once claimed only in the list of those. */
struct message {
	TAILQ_ENTRY(message) links[2];
	struct header header;
	struct source *source;
	void *claimant;
	char payload[];
};

enum { OF_ANYONE, OF_PEER };

static struct match_queue *queue_in(struct inbox *inbox, bool tagged)
{
	return tagged ? &inbox->tagged : &inbox->untagged;
}

static struct match_queue *queue_for(struct inbox *inbox, const struct header *header)
{
	return queue_in(inbox, header->prefix.flags & WIRE_TAGGED);
}

static bool fits(const struct receive *receive, const struct header *header)
{
	return !((receive->tag ^ header->tag) & ~receive->ignore);
}

static void describe(const struct endpoint *ep, struct receive *receive,
		     const struct source *source, const struct header *header)
{
	struct fi_cq_err_entry *entry = &receive->completion.entry;

	entry->len = header->length;
	entry->tag = header->tag;
	if (header->prefix.flags & WIRE_HAS_DATA) {
		entry->flags |= FI_REMOTE_CQ_DATA;
		entry->data = header->data;
	}
	if (ep->caps & FI_SOURCE)
		receive->completion.source = av_index(ep->av, &source->peer->addr);
}

/* Cuts the buffer to the message, or the message to the buffer. */
static void fit(struct receive *receive, const struct header *header)
{
	struct fi_cq_err_entry *entry = &receive->completion.entry;

	receive->buffer = buffer_slice(&receive->buffer, 0, header->length);
	entry->len = receive->buffer.length;
	entry->olen = header->length - entry->len;
}

static void deliver(struct endpoint *ep, struct receive *receive, struct source *source,
		    const struct header *header, const struct buffer *payload,
		    struct reply *reply)
{
	if (header->prefix.type == WIRE_ANNOUNCE) {
		receive->seq = header->seq;
		land_start(ep, source, receive, reply);
	} else {
		buffer_copy(&receive->buffer, payload);
		source_free_credit(ep, source, header);
		receive_complete(ep, receive, 0);
	}
}

static struct receive *oldest_receive(struct inbox *inbox, const struct header *header,
				      struct receive *rival)
{
	struct receive *receive;

	TAILQ_FOREACH(receive, &queue_for(inbox, header)->posted, link) {
		if (rival && rival->order < receive->order)
			break;
		if (fits(receive, header))
			return receive;
	}
	return rival;
}

static struct receive *receive_for(struct endpoint *ep, struct peer *peer,
				   const struct header *header)
{
	for (;;) {
		struct receive *receive = oldest_receive(&peer->inbox, header, NULL);

		receive = oldest_receive(&ep->anyone, header, receive);
		if (!receive)
			return NULL;
		receive = receive_engage(ep, receive, header->length);
		if (receive)
			return receive;
	}
}

static int keep(struct endpoint *ep, struct source *source, const struct call *call)
{
	struct message *message = malloc(sizeof(*message) + call->data.length);
	const struct header *header = &call->header;

	if (!message)
		return ENOMEM;
	message->header = *header;
	message->source = source;
	buffer_flatten(message->payload, &call->data);
	TAILQ_INSERT_TAIL(&queue_for(&ep->anyone, header)->unexpected, message, links[OF_ANYONE]);
	TAILQ_INSERT_TAIL(&queue_for(&source->peer->inbox, header)->unexpected, message,
			  links[OF_PEER]);
	return 0;
}

/* Delivers the message that is next in its stream, or keeps it until a receive fits it. */
int match_arrival(struct endpoint *ep, struct source *source, struct call *call)
{
	struct receive *receive = receive_for(ep, source->peer, &call->header);

	if (!receive)
		return keep(ep, source, call);
	describe(ep, receive, source, &call->header);
	fit(receive, &call->header);
	deliver(ep, receive, source, &call->header, &call->data, &call->reply);
	return 0;
}

static void unqueue(struct endpoint *ep, struct message *message)
{
	const struct header *header = &message->header;

	TAILQ_REMOVE(&queue_for(&ep->anyone, header)->unexpected, message, links[OF_ANYONE]);
	TAILQ_REMOVE(&queue_for(&message->source->peer->inbox, header)->unexpected, message,
		     links[OF_PEER]);
}

/* Frees @message, which is in no list. */
static void take(struct endpoint *ep, struct receive *receive, uint64_t flags,
		 struct message *message)
{
	const struct header *header = &message->header;
	struct buffer payload = buffer_of(message->payload, header_payload(header));

	describe(ep, receive, message->source, header);
	if (!(flags & FI_DISCARD))
		fit(receive, header);
	deliver(ep, receive, message->source, header, &payload, NULL);
	message->source->taken_from = true;
	free(message);
}

static int take_claimed(struct endpoint *ep, struct receive *receive, const struct operation *op)
{
	struct message *message = TAILQ_FIRST(&ep->claimed);

	while (message && message->claimant != op->context)
		message = TAILQ_NEXT(message, links[OF_ANYONE]);
	if (!message) {
		free(receive);
		return EINVAL;
	}
	TAILQ_REMOVE(&ep->claimed, message, links[OF_ANYONE]);
	take(ep, receive, op->flags, message);
	return 0;
}

static struct message *oldest_message(const struct endpoint *ep, struct inbox *inbox,
				      const struct receive *receive, uint64_t flags)
{
	struct message *message = TAILQ_FIRST(&queue_in(inbox, flags & FI_TAGGED)->unexpected);
	int which = inbox == &ep->anyone ? OF_ANYONE : OF_PEER;

	while (message && !fits(receive, &message->header))
		message = TAILQ_NEXT(message, links[which]);
	return message;
}

static void peek(struct endpoint *ep, struct inbox *inbox, struct receive *receive,
		 const struct operation *op)
{
	struct message *message = oldest_message(ep, inbox, receive, op->flags);

	if (!message) {
		ep->peek_missed_until = now_ms() + TICK_MS;
		receive_complete(ep, receive, inbox->untold ?: FI_ENOMSG);
		inbox->untold = 0;
		return;
	}
	if (op->flags & (FI_CLAIM | FI_DISCARD))
		unqueue(ep, message);
	if (op->flags & FI_DISCARD) {
		take(ep, receive, op->flags, message);
		return;
	}
	if (op->flags & FI_CLAIM) {
		TAILQ_INSERT_TAIL(&ep->claimed, message, links[OF_ANYONE]);
		message->claimant = op->context;
	}
	describe(ep, receive, message->source, &message->header);
	receive_complete(ep, receive, 0);
}

/* Gives @posted the oldest message that fits it, and returns false if there is none. */
static bool catch_up(struct endpoint *ep, struct inbox *inbox, struct receive *posted,
		     uint64_t flags)
{
	struct message *message = oldest_message(ep, inbox, posted, flags);
	struct receive *receive;

	if (!message)
		return false;
	receive = receive_engage(ep, posted, message->header.length);
	if (receive) {
		unqueue(ep, message);
		take(ep, receive, flags, message);
	}
	return true;
}

static void post(struct endpoint *ep, struct inbox *inbox, struct receive *receive, uint64_t flags)
{
	receive_move(receive, &queue_in(inbox, flags & FI_TAGGED)->posted);
	if (receive->multi) {
		receive->holds++;
		while (receive->list && catch_up(ep, inbox, receive, flags))
			;
		receive_put(ep, receive);
	} else if (!catch_up(ep, inbox, receive, flags) && inbox->untold) {
		receive_complete(ep, receive, inbox->untold);
		inbox->untold = 0;
	}
}

int match_post(struct endpoint *ep, struct inbox *inbox, const struct operation *op)
{
	struct receive *receive = receive_new(ep, op);

	if (!receive)
		return ENOMEM;
	if ((op->flags & (FI_PEEK | FI_CLAIM)) == FI_CLAIM)
		return take_claimed(ep, receive, op);
	if (op->flags & FI_PEEK)
		peek(ep, inbox, receive, op);
	else
		post(ep, inbox, receive, op->flags);
	return 0;
}

static bool cancel_in(struct endpoint *ep, struct inbox *inbox, const void *context)
{
	struct receive *receive;

	for (int tagged = 0; tagged < 2; tagged++) {
		TAILQ_FOREACH(receive, &queue_in(inbox, tagged)->posted, link) {
			if (receive->completion.entry.op_context == context) {
				receive_complete(ep, receive, FI_ECANCELED);
				return true;
			}
		}
	}
	return false;
}

/* Only a receive that has not matched can be taken back. */
int match_cancel(struct endpoint *ep, const void *context)
{
	struct peer *peer;

	if (cancel_in(ep, &ep->anyone, context))
		return 0;
	LIST_FOREACH(peer, &ep->peers, link)
		if (cancel_in(ep, &peer->inbox, context))
			return 0;
	return ENOENT;
}

/* Tells whether the application may be waiting for a tag from @sender, or for another peer. */
uint8_t match_waiting_flags(const struct endpoint *ep, const struct peer *sender)
{
	const struct peer *peer;

	if (!TAILQ_EMPTY(&sender->inbox.tagged.posted) || !TAILQ_EMPTY(&ep->anyone.tagged.posted) ||
	    now_ms() < ep->peek_missed_until)
		return WIRE_WAITING;
	LIST_FOREACH(peer, &ep->peers, link)
		if (!TAILQ_EMPTY(&peer->inbox.tagged.posted) || !TAILQ_EMPTY(&peer->sends))
			return WIRE_STALLED;
	return 0;
}

static bool fail_posted(struct endpoint *ep, struct inbox *inbox, int error)
{
	bool any = receive_fail_all(ep, &inbox->tagged.posted, error);

	return receive_fail_all(ep, &inbox->untagged.posted, error) || any;
}

/*
 * Messages of ours were lost, so these receives could wait for ever for the answers. If
 * the application has still not been @told, the next operation on @inbox will fail.
 */
void match_report_loss(struct endpoint *ep, struct inbox *inbox, int error, bool told)
{
	if (!fail_posted(ep, inbox, error) && !told)
		inbox->untold = error;
}

void match_abandon(struct endpoint *ep)
{
	struct peer *peer;

	fail_posted(ep, &ep->anyone, ECANCELED);
	LIST_FOREACH(peer, &ep->peers, link)
		fail_posted(ep, &peer->inbox, ECANCELED);
}

void match_close(struct endpoint *ep)
{
	struct message *message;

	TAILQ_CONCAT(&ep->claimed, &ep->anyone.tagged.unexpected, links[OF_ANYONE]);
	TAILQ_CONCAT(&ep->claimed, &ep->anyone.untagged.unexpected, links[OF_ANYONE]);
	while ((message = TAILQ_FIRST(&ep->claimed))) {
		TAILQ_REMOVE(&ep->claimed, message, links[OF_ANYONE]);
		free(message);
	}
}
