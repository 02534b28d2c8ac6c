/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef BENCH_MPI_IDLE_H
#define BENCH_MPI_IDLE_H

#include <stdbool.h>

/* Only the thread that calls idle_start() ever sleeps. */
void idle_start(void);
void idle_watch_sockets(void);
void idle_set_deadline(double time);
void idle_after_poll(bool found);

#endif
