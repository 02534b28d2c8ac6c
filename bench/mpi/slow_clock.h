/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef BENCH_MPI_SLOW_CLOCK_H
#define BENCH_MPI_SLOW_CLOCK_H

void await_slow_clock(void);

#endif
