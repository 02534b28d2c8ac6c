/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What each host adds in a call, and what the sum must be. */
#ifndef BENCH_COLLECTIVES_VALUES_H
#define BENCH_COLLECTIVES_VALUES_H

#include <stdbool.h>
#include <stddef.h>

/* Follows team_join(). */
void values_init(void);

/* Each call has other values than the one before. */
void values_fill(float *data, size_t count);
bool values_are_summed(const float *data, size_t count);

#endif
