/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef PROVIDER_LAND_H
#define PROVIDER_LAND_H

#include "rpc.h"
#include "source.h"

void land_start(struct endpoint *ep, struct source *source, struct receive *receive,
		struct reply *reply);
void land_handle_payload(struct endpoint *ep, struct call *call);
void land_offer_failed(struct endpoint *ep);
void land_placed(struct endpoint *ep, struct call *call, int error);
void land_clear_ended(struct endpoint *ep, const struct rpc *rpc, const struct outcome *outcome);
void land_progress(struct endpoint *ep);
void land_tick(struct endpoint *ep);
void land_abandon(struct endpoint *ep);

#endif /* PROVIDER_LAND_H */
