/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef PROVIDER_SEND_H
#define PROVIDER_SEND_H

#include "rpc.h"

/* How often we check on silent peers that still have sends of ours to finish. */
#define PING_MS		1000

int send_post(struct endpoint *ep, const struct operation *op);
int send_slice(struct endpoint *ep, const struct header *pull,
	       struct iovec *slice);
void send_done(struct endpoint *ep, const struct header *done);
void send_message_ended(struct endpoint *ep, struct rpc *rpc, int error);
void send_ping_ended(struct endpoint *ep, struct rpc *rpc, int error);
void send_progress(struct endpoint *ep);
void send_close(struct endpoint *ep);

#endif /* PROVIDER_SEND_H */
