/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The requests that reach a member: matching them with what awaits them, and landing them. */
#ifndef COLLECTIVES_INBOX_H
#define COLLECTIVES_INBOX_H

#include "state.h"

/* Longer messages stay in the kernel, or with their sender, until they have a place. */
#define LONGEST_UNOFFERED	(16 << 10)

/* @lane waits for the message that has the type, number, slice and tag of @like. */
void inbox_expect(struct homa_group *group, int from, struct header like, void *to, size_t bytes,
		  struct lane *lane);

/* Takes any event of a request. A note goes to its group's list. */
void inbox_handle(struct member *member, const struct homa_msg *msg);

/* The group has joined, or has begun a collective, so it can judge what came early. */
void inbox_joined(struct homa_group *group);
void inbox_begun(struct homa_group *group);

/* Turns down all that waits or is landing. Those that are landing still have last events. */
void inbox_cancel(struct homa_group *group);

#endif /* COLLECTIVES_INBOX_H */
