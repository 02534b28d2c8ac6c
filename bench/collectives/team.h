/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * All hosts are in one guest, so their processes can keep step through shared memory and read one
 * clock. That sends nothing, and is the same for every library.
 */
#ifndef BENCH_COLLECTIVES_TEAM_H
#define BENCH_COLLECTIVES_TEAM_H

#include <stdbool.h>
#include <stddef.h>

#define MOST_HOSTS	16
#define MOST_JOBS	2

/* A job has a process on each host. */
struct team {
	int job;
	int host;
	int hosts;
};

extern struct team team;

void team_join(int job, int hosts);

/* These wait for all of the job's processes. */
void team_wait(void);
double team_max(double value);
void team_gather(const void *mine, size_t size, int place, void *all);

/* This waits for those of both jobs. */
void team_wait_for_both(void);

/* A count that both jobs see */
void team_signal(void);
int team_signals(void);

#endif
