/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The requests that a member sends, and its replies. */
#ifndef COLLECTIVES_OUTBOX_H
#define COLLECTIVES_OUTBOX_H

#include "state.h"

/* A request of ours. It lives until its outcome, for the kernel may have borrowed @header. */
struct letter {
	TAILQ_ENTRY(letter) link;	/* in its group */
	TAILQ_ENTRY(letter) in_queue;
	struct letters *queue;		/* its member's outbox or refused ones; NULL once sent */
	int64_t unroutable_ms;		/* since when; 0 if it has not been */
	struct homa_group *group;
	struct lane *lane;		/* that waits for it, or NULL */
	int peer;
	uint64_t id;
	size_t cost;			/* in send memory; 0 if it is lent */
	struct header header;
	struct iovec iov[2];
};

/* Queues a message, after filling in the key and the sender. @lane may be NULL. */
void outbox_send(struct homa_group *group, int peer, struct header header, const void *data,
		 size_t bytes, struct lane *lane);
void outbox_answer(struct member *member, uint64_t id, const union homa_addr *to,
		   const struct reply *reply);

/* Hands the kernel what it will take. This may make lanes ready. */
void outbox_flush(struct member *member);

/* Gives the refused letters another chance. */
void outbox_retry(struct member *member);

/* Takes the outcome of a request. */
void outbox_handle(const struct homa_msg *msg);

/* Ends the group's requests of @type, or with 0 all. Those that were sent still have outcomes. */
void outbox_cancel(struct homa_group *group, enum wire_type type);

void outbox_free(struct member *member);

#endif /* COLLECTIVES_OUTBOX_H */
