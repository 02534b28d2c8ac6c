/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Turns a collective and a plan into scripts, one for each slice of the data. Several slices run
 * at once, which keeps the links busy while one is being reduced. These functions are pure.
 *
 * In every schedule each rank hears, if indirectly, from all others. So no rank ends a call that
 * another has not made alike, and the ranks can agree on a new plan at no cost.
 */
#ifndef COLLECTIVES_SCHEDULE_H
#define COLLECTIVES_SCHEDULE_H

#include "call.h"
#include "moves.h"

struct schedule {
	const struct call *call;
	struct team team;
	struct tree tree;
	struct homa_rule rule;
	int rank;
	size_t slice_bytes;
	uint32_t slices;
	uint32_t abreast;	/* so many may be in their first turn */
	bool adds_barrier;	/* as the first slice */
};

/* @call and @plan must outlast the schedule. */
void schedule_init(struct schedule *schedule, const struct call *call,
		   const struct homa_plan *plan, int rank, int size);

/* Returns false without memory. */
bool schedule_write(const struct schedule *schedule, uint32_t slice, struct script *script);

#endif /* COLLECTIVES_SCHEDULE_H */
