/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef PROVIDER_PROGRESS_H
#define PROVIDER_PROGRESS_H

#include "state.h"

void progress_run(struct endpoint *ep);
int progress_patience_ms(const struct endpoint *ep);
void progress_close(struct endpoint *ep);

#endif /* PROVIDER_PROGRESS_H */
