/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef PROVIDER_ANSWER_H
#define PROVIDER_ANSWER_H

#include "state.h"
#include "wire.h"

/* A peer's request that we have yet to answer. */
struct call {
	STAILQ_ENTRY(call) link;
	struct header header;
	union homa_addr from;
	uint64_t id;
	enum wire_status status;
};

void answer_call(struct endpoint *ep, struct call *call, enum wire_status status);
bool answer_retry(struct endpoint *ep);
void answer_close(struct endpoint *ep);

#endif /* PROVIDER_ANSWER_H */
