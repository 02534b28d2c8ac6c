/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef PROVIDER_PULL_H
#define PROVIDER_PULL_H

#include "rpc.h"
#include "source.h"

void pull_start(struct endpoint *ep, struct source *source,
		struct receive *receive);
void pull_ended(struct endpoint *ep, struct rpc *rpc, int error);
void pull_finish(struct endpoint *ep, struct source *source, uint64_t seq);

#endif /* PROVIDER_PULL_H */
