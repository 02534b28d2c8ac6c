/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef PROVIDER_MATCH_H
#define PROVIDER_MATCH_H

#include "source.h"

int match_arrival(struct endpoint *ep, struct source *source, struct call *call);
int match_post(struct endpoint *ep, struct inbox *inbox, const struct operation *op);
int match_cancel(struct endpoint *ep, const void *context);
uint8_t match_waiting_flags(const struct endpoint *ep, const struct peer *peer);
void match_report_loss(struct endpoint *ep, struct inbox *inbox, int error, bool told);
void match_abandon(struct endpoint *ep);
void match_close(struct endpoint *ep);

#endif /* PROVIDER_MATCH_H */
