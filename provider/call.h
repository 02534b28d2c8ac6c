/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef PROVIDER_CALL_H
#define PROVIDER_CALL_H

#include "region.h"
#include "state.h"
#include "wire.h"

/*
 * A peer's request. It starts on the stack, and no function takes it over: one that
 * needs it for longer makes a copy.
 */
struct call {
	TAILQ_ENTRY(call) link;
	uint64_t id;
	union homa_addr from;
	bool offered;			/* its payload waits for call_accept() */
	struct header header;
	struct reply reply;
	struct buffer data;		/* its payload, or in a kept answer the result */
	const struct region *region;	/* that is lent for it, if any */
	struct completion *completion;	/* of the receive or the write that is being placed */
	union {				/* lent, in the wire's byte order */
		struct header placed;
		struct reply sent;
	};
	char bytes[];
};

struct call *call_keep(const struct call *call, const struct buffer *data);
void call_free_all(struct call_list *list);
bool call_answer(struct endpoint *ep, struct call *call, enum wire_status status,
		 const struct buffer *result);
void call_lend(struct endpoint *ep, struct call *call, const struct buffer *result);
int call_accept(struct endpoint *ep, const struct call *offer, const struct buffer *into,
		struct completion *completion);
void call_refuse(struct endpoint *ep, const struct call *call);
bool call_is_abandoned(struct endpoint *ep, const struct call *call);
void call_retry(struct endpoint *ep);
void call_revoke(struct endpoint *ep, const struct region *region);
bool call_borrows(const struct endpoint *ep, const struct region *region);

#endif /* PROVIDER_CALL_H */
