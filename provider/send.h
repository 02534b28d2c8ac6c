/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef PROVIDER_SEND_H
#define PROVIDER_SEND_H

#include "rpc.h"

/* A message or an access of ours. It completes once it has ended and has no RPC left. */
struct send {
	struct completion completion;

	TAILQ_ENTRY(send) link;
	TAILQ_ENTRY(send) turn;
	struct send_list *queue;	/* in which it waits for its turn, if any */
	struct peer *peer;
	struct header header;
	struct buffer buffer;
	struct buffer result;
	void *copy;			/* holds @buffer, if the application's will not do */
	struct rpc *bulk;		/* the RPC that borrows its buffer */
	int rpcs;
	int error;
	uint64_t flags;			/* as it was posted */
	bool owed;			/* the application counts it as sent */
	bool parked;			/* it was injected, and @copy waits for a receive */
	bool announced;			/* it is in the endpoint's tree */
	bool cleared;			/* the receiver wants all that is now in @buffer */
	bool ended;
};

struct send *send_new(struct endpoint *ep, struct peer *peer, const struct operation *op);
int send_copy(struct send *send, const struct buffer *more);
int send_park(struct endpoint *ep, struct send *send);
void send_raise_parking(struct endpoint *ep, uint8_t reply_flags);
void send_enqueue(struct endpoint *ep, struct send *send, struct send_list *queue);
void send_dequeue(struct send *send);
int send_list_announced(struct endpoint *ep, struct send *send);
void send_unlist(struct endpoint *ep, struct send *send);
struct send *send_find(const struct endpoint *ep, const struct header *header);
void send_end(struct endpoint *ep, struct send *send, int error);
void send_put(struct endpoint *ep, struct send *send);
void send_forget(struct endpoint *ep, struct send *send);
void send_abandon(struct endpoint *ep);
void send_close(struct endpoint *ep);

#endif /* PROVIDER_SEND_H */
