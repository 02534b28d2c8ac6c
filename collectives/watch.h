/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef COLLECTIVES_WATCH_H
#define COLLECTIVES_WATCH_H

#include "state.h"

/* Looks for dead ranks and timeouts. */
void watch_tick(struct homa_group *group, int64_t now);

/* Our process has not run for @ms, until @now. */
void watch_slept(struct homa_group *group, int64_t ms, int64_t now);

#endif /* COLLECTIVES_WATCH_H */
