/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef PROVIDER_STREAM_H
#define PROVIDER_STREAM_H

#include "send.h"

int stream_post(struct endpoint *ep, struct peer *peer, const struct operation *op);
void stream_ended(struct endpoint *ep, const struct rpc *rpc, const struct outcome *outcome);
void stream_ping_ended(struct endpoint *ep, const struct rpc *rpc, const struct outcome *outcome);
void stream_progress(struct endpoint *ep);
void stream_tick(struct endpoint *ep);

#endif /* PROVIDER_STREAM_H */
