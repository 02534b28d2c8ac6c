/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef PROVIDER_BULK_H
#define PROVIDER_BULK_H

#include "call.h"
#include "send.h"

void bulk_enqueue(struct endpoint *ep, struct send *send);
void bulk_hope(struct endpoint *ep, struct send *send);
void bulk_clear(struct endpoint *ep, struct send *send, uint64_t length);
void bulk_handle_clear(struct endpoint *ep, struct call *call);
void bulk_ended(struct endpoint *ep, const struct rpc *rpc, struct outcome *outcome);
bool bulk_drain(struct endpoint *ep, struct peer *peer);

#endif /* PROVIDER_BULK_H */
