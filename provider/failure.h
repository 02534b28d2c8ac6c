/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef PROVIDER_FAILURE_H
#define PROVIDER_FAILURE_H

#include "send.h"

void fail_version(const union homa_addr *addr, int version);
void fail_explain(struct endpoint *ep, struct peer *peer, const struct outcome *outcome, bool lost);
void fail_send(struct endpoint *ep, struct send *send, const struct outcome *outcome);
void fail_stream(struct endpoint *ep, const struct rpc *failed, const struct outcome *outcome);

#endif /* PROVIDER_FAILURE_H */
