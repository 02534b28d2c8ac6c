/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef PROVIDER_SOURCE_H
#define PROVIDER_SOURCE_H

#include "call.h"
#include "peer.h"
#include "receive.h"

/* The receiving end of a stream. It lasts as long as the endpoint. */
struct source {
	uint64_t stream;		/* the tree's key, so it comes first */

	LIST_ENTRY(source) link;
	TAILQ_ENTRY(source) in_clearing;
	struct peer *peer;
	int error;			/* why the stream ended, or 0 */
	uint64_t accepted;
	struct call_list early;		/* sorted by seq */

	uint64_t credit;		/* these three count from the stream's start */
	uint64_t credit_used;
	uint64_t credit_freed;
	bool taken_from;		/* an unexpected message was, since its last ping */

	/* Receives that have matched its announcements, and have no payload yet */
	void *matched;			/* a tree of their seqs */
	struct receive_list to_clear;
	struct receive_list cleared;
	bool clearing;
	int clears;			/* in flight */
};

static inline size_t early_space(const struct call *call)
{
	return sizeof(*call) + call->data.length;
}

struct source *source_find(const struct endpoint *ep, uint64_t stream);
struct source *source_get(struct endpoint *ep, const struct call *call);
void source_free_credit(struct endpoint *ep, struct source *source, const struct header *header);
uint64_t source_grant(struct endpoint *ep, struct source *source, const struct header *header);
void source_take_early(struct source *source, struct call *call);
void source_drop_offer(struct endpoint *ep, struct call *offer);
void source_fail_receives(struct endpoint *ep, struct source *source, int error);
void source_fail(struct endpoint *ep, struct source *source, int error);
void source_close(struct endpoint *ep);

#endif /* PROVIDER_SOURCE_H */
