/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What homactl asks of the planner. */
#ifndef HOMAD_COMMANDS_H
#define HOMAD_COMMANDS_H

#include "cluster.h"

/* A job that has gone may only be out of reach, so its pin is kept for this long. */
#define PIN_GRACE_MS	300000

struct books {
	struct topology topology;
	json_object *reports;	/* the latest of each host */
	json_object *pins;
	const char *pins_path;
	json_object *missed;	/* when each pinned job that has gone was first missed */
	struct cluster cluster;	/* follows from those */
	bool complete;		/* every agent has had time to report */
};

/* Returns a new answer. If it changes the pins, it saves them and plans again. */
json_object *run_command(struct books *books, json_object *request);

/* Drops the pins of jobs that have ended. Call it now and then, with the time in ms. */
void expire_pins(struct books *books, uint64_t now);

#endif /* HOMAD_COMMANDS_H */
