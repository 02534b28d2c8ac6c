/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef PROVIDER_SOURCE_H
#define PROVIDER_SOURCE_H

#include "answer.h"

/* The receiving end of a stream. It lasts as long as the endpoint. */
struct source {
	uint64_t stream;		/* the tree's key, so it comes first */
	union homa_addr addr;
	uint64_t accepted;
	struct message_list early;	/* sorted by seq */
	struct receive_list to_pull;	/* sorted by bytes not yet requested */
	struct receive_list pulled;	/* wholly requested, but not all here */
	int pulls;
	int error;			/* why the stream ended, or 0 */
};

/* A message that came before its turn, or before a receive for it. */
struct message {
	TAILQ_ENTRY(message) link;
	struct header header;
	struct source *source;
	struct call *call;		/* valid only while the message is early */
	void *claimant;
	char payload[];
};

/*
 * A receive waits in a match queue until it matches. If it matches an
 * announcement, it moves to the source's lists until the payload is here.
 */
struct receive {
	struct completion completion;

	TAILQ_ENTRY(receive) link;
	struct buffer buffer;
	union homa_addr from;		/* has no family if any sender will do */
	uint64_t tag;
	uint64_t ignore;

	/* These are used once it has matched an announcement. */
	uint64_t seq;
	size_t requested;
	size_t received;
};

void receive_complete(struct endpoint *ep, struct receive *receive, int error);
struct source *source_get(struct endpoint *ep, const struct call *call);
void source_fail(struct endpoint *ep, struct source *source, int error);
void source_close(struct endpoint *ep);

#endif /* PROVIDER_SOURCE_H */
