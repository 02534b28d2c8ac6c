/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What measure.c needs of a library. Any failure ends the process. */
#ifndef BENCH_COLLECTIVES_BACKEND_H
#define BENCH_COLLECTIVES_BACKEND_H

#include <stddef.h>

/* Returns once the clock is slow. */
void backend_start(void);

/* Replaces the group. @number is the algorithm's parameter, or 0. */
void backend_group(int rank, const char *algorithm, int number);

/* Comes before each call, and is not timed. */
void backend_prepare(float *data, size_t count);

/* A sum, in place. */
void backend_all_reduce(float *data, size_t count);

void backend_stop(void);

#endif
