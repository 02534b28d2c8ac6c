/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Turns the agents' reports into what each is told. The same reports give the same results. */
#ifndef HOMAD_CLUSTER_H
#define HOMAD_CLUSTER_H

#include "topology.h"

struct cluster {
	json_object *jobs;	/* rows for the operator, in order of their "digest" */
	json_object *plans;	/* by that digest, of the jobs whose ranks have all reported */
	json_object *wishes;	/* by tenant */
};

/* Says whether the functions below can take this report. */
bool report_is_valid(json_object *report);

/* Replaces what @cluster holds. */
void cluster_plan(struct cluster *cluster, const struct topology *topology, json_object *reports,
		  json_object *pins);
void cluster_free(struct cluster *cluster);

/* Returns a new answer to @report. */
json_object *cluster_answer(const struct cluster *cluster, json_object *report);

#endif /* HOMAD_CLUSTER_H */
