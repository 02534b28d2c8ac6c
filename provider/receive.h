/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef PROVIDER_RECEIVE_H
#define PROVIDER_RECEIVE_H

#include "state.h"

/*
 * A receive waits in a match queue until it matches. If it matches an announcement, it
 * moves to its source until the payload comes. A multi-receive buffer stays in the queue,
 * and each message gets a part of it, which is a receive of its own.
 */
struct receive {
	struct completion completion;

	TAILQ_ENTRY(receive) link;
	struct receive_list *list;	/* that it is in, if any */
	struct buffer buffer;		/* of a multi-receive, what is left */
	uint64_t tag;
	uint64_t ignore;
	uint64_t order;			/* in which receives were posted */
	uint64_t seq;			/* of the announced message that it has matched */
	struct receive *whole;		/* that it is a part of */

	/* These are used by a multi-receive buffer. */
	bool multi;
	bool used;
	size_t min_left;
	int holds;			/* one for being posted, and one for each part */
};

struct receive *receive_new(struct endpoint *ep, const struct operation *op);
void receive_move(struct receive *receive, struct receive_list *to);
struct receive *receive_engage(struct endpoint *ep, struct receive *posted, uint64_t length);
void receive_put(struct endpoint *ep, struct receive *whole);
void receive_complete(struct endpoint *ep, struct receive *receive, int error);
bool receive_fail_all(struct endpoint *ep, struct receive_list *list, int error);

#endif /* PROVIDER_RECEIVE_H */
