/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Seeded random inputs for the planner. */
#ifndef STEERING_DRAW_H
#define STEERING_DRAW_H

#include "runner.h"
#include "topology.h"

#define MOST_RACKS	6
#define RACK_HOSTS	8

/* Each pass has its own seed, which a failure prints. $HOMA_SEED chooses the first. */
#define for_each_draw()	for (int draws = 0; next_draw(draws, 500); draws++)

bool next_draw(int done, int total);

/* From @low to @high inclusive. */
int draw(int low, int high);
uint64_t draw_bits(void);
void shuffle(void *items, int count, size_t size);

/* Names begin with the host's number, so their order says nothing of racks. */
const char *host_name(int rack, int host);
int rack_in_name(const char *name);

/* Lists the hosts of racks 0 to @racks - 1, and divides the ports evenly among @paths. */
void make_topology(struct topology *topology, int racks, int paths);

extern const struct test_case layout_cases[], shares_cases[], cluster_cases[], command_cases[];

#endif
