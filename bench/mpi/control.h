/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What measure.c tells libranks.so through MPI_Pcontrol, which MPI itself ignores. */
#ifndef BENCH_MPI_CONTROL_H
#define BENCH_MPI_CONTROL_H

#include <time.h>

enum control {
	CONTROL_LOADED = 100,	/* MPI is up, and has sent nothing yet */
	CONTROL_CONNECTED,	/* every pair of ranks has talked */
	CONTROL_DEADLINE,	/* with a double: the rank has other work at that time */
};

static inline double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

static inline struct timespec to_timespec(double seconds)
{
	time_t whole = seconds;

	return (struct timespec) { whole, (seconds - whole) * 1e9 };
}

#endif
