// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Homa delivers short messages first, so this file puts each stream's messages
 * back into the order in which they were sent. A message is answered only when
 * its turn has come, so the sender's window limits how many early ones we hold.
 */
#include <errno.h>
#include <stdlib.h>

#include "match.h"
#include "order.h"
#include "source.h"

static struct message *last_up_to(const struct source *source, uint64_t seq)
{
	struct message *message = TAILQ_LAST(&source->early, message_list);

	while (message && message->header.seq > seq)
		message = TAILQ_PREV(message, message_list, link);
	return message;
}

/* Copies a message out of the pool and into the source's early list. */
static int keep(struct endpoint *ep, struct source *source, struct call *call)
{
	size_t payload = header_payload(&call->header);
	uint64_t seq = call->header.seq;
	struct message *message, *before = last_up_to(source, seq);

	if (seq - source->accepted >= UNACCEPTED_MAX ||
	    (before && before->header.seq == seq))
		return EPROTO;

	message = malloc(sizeof(*message) + payload);
	if (!message)
		return ENOMEM;
	message->header = call->header;
	message->source = source;
	message->call = call;
	homa_copy(&ep->msg, sizeof(struct header), message->payload, payload);
	if (before)
		TAILQ_INSERT_AFTER(&source->early, before, message, link);
	else
		TAILQ_INSERT_HEAD(&source->early, message, link);
	return 0;
}

static void accept_call(struct endpoint *ep, struct source *source,
			struct call *call)
{
	source->accepted++;
	answer_call(ep, call, WIRE_OK);
}

static void accept_those_in_turn(struct endpoint *ep, struct source *source)
{
	struct message *message;

	while ((message = TAILQ_FIRST(&source->early)) &&
	       message->header.seq == source->accepted) {
		struct call *call = message->call;

		TAILQ_REMOVE(&source->early, message, link);
		match_message(ep, message);
		accept_call(ep, source, call);
	}
}

/*
 * Answers @call or keeps it for later. After an error it is still the caller's.
 */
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

	if (header->prefix.type == WIRE_PING) {
		answer_call(ep, call, WIRE_OK);
	} else if (header->seq == source->accepted &&
		   match_expected(ep, source, header)) {
		accept_call(ep, source, call);
	} else {
		return keep(ep, source, call);
	}
	return 0;
}

void order_handle(struct endpoint *ep, struct call *call)
{
	struct source *source = source_get(ep, call);
	int error = source ? handle(ep, source, call) : ENOMEM;

	if (!error) {
		accept_those_in_turn(ep, source);
		return;
	}
	answer_call(ep, call, WIRE_RESET);
	if (source && !source->error)
		source_fail(ep, source, error);
}
