/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The requests that reach a member: matching them with what awaits them, and landing them. */
#ifndef COLLECTIVES_INBOX_H
#define COLLECTIVES_INBOX_H

#include "state.h"

/* Longer messages stay in the kernel, or with their sender, until they have a place. */
#define LONGEST_UNOFFERED	(16 << 10)

/* A place for a message. */
struct slot {
	TAILQ_ENTRY(slot) link;
	struct lane *lane;
	int peer;			/* a receive may have HOMA_ANY_RANK */
	uint32_t tag;
	char *to;
	size_t bytes;
};

/* For the lane of a collective or of a receive, which then waits for it. */
void inbox_expect(struct homa_group *group, int peer, uint32_t tag, void *to, size_t bytes,
		  struct lane *lane);

/* Takes any event of a request. */
void inbox_handle(struct member *member, const struct homa_msg *msg);

/* The group has joined, or has begun a collective, so it can judge what came early. */
void inbox_joined(struct homa_group *group);
void inbox_begun(struct homa_group *group);

/* Turns down all that waits or is landing. Those that are landing still have last events. */
void inbox_cancel(struct homa_group *group);

#endif /* COLLECTIVES_INBOX_H */
