/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Gives each job its plan. This is a pure function, whatever the order of the jobs. */
#ifndef HOMAD_LAYOUT_H
#define HOMAD_LAYOUT_H

#include "homa_collectives.h"
#include "topology.h"

/* What does not suit the job's size is ignored. */
struct plan_pin {
	bool has_algorithm;
	enum homa_algorithm algorithm;
	int width;		/* or 0 */
	int order_size;		/* or 0 */
	uint16_t order[HOMA_MAX_RANKS];
};

struct job {
	int size;
	const char **hosts;	/* of each rank */
	struct plan_pin pin;

	/* The results */
	int racks;
	struct homa_plan plan;
};

void lay_out_jobs(const struct topology *topology, struct job *jobs, int count);

#endif /* HOMAD_LAYOUT_H */
