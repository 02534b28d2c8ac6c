/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef PROVIDER_PROGRESS_H
#define PROVIDER_PROGRESS_H

#include "state.h"

void progress_run(struct endpoint *ep);
void progress_close(struct endpoint *ep);
void progress_bound(const struct waiter *waiter);
int progress_trywait(struct waiter *waiter, bool (*news)(void *arg), void *arg);
void progress_until(struct waiter *waiter, int timeout_ms, bool (*done)(void *arg), void *arg);

#endif /* PROVIDER_PROGRESS_H */
