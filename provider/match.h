/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef PROVIDER_MATCH_H
#define PROVIDER_MATCH_H

#include "source.h"

void match_init(struct endpoint *ep);
int match_post(struct endpoint *ep, const struct operation *op);
int match_cancel(struct endpoint *ep, const void *context);
bool match_expected(struct endpoint *ep, struct source *source,
		    const struct header *header);
void match_message(struct endpoint *ep, struct message *message);
void match_close(struct endpoint *ep);

#endif /* PROVIDER_MATCH_H */
