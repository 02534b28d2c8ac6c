/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What homactl asks of the planner. */
#ifndef HOMAD_COMMANDS_H
#define HOMAD_COMMANDS_H

#include "cluster.h"

struct books {
	struct topology topology;
	json_object *reports;	/* the latest of each host */
	json_object *pins;
	const char *pins_path;
	struct cluster cluster;	/* follows from those */
	bool complete;		/* every agent has had time to report */
};

/* Returns a new answer. If it changes the pins, it saves them and plans again. */
json_object *run_command(struct books *books, json_object *request);

#endif /* HOMAD_COMMANDS_H */
