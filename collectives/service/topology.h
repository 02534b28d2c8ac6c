/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the operator says of the network; see homad(8). */
#ifndef HOMAD_TOPOLOGY_H
#define HOMAD_TOPOLOGY_H

#include <limits.h>
#include <stdbool.h>

#include "terms.h"

#define MAX_NAME	HOST_NAME_MAX

enum sharing { SHARE_PATHS, SHARE_TURNS, SHARE_NONE };

struct topology {
	json_object *hosts;	/* by name: that "name", and its "rack" as a number */
	json_object *stems;	/* arrays of those rows, by the name without its domain */
	json_object *racks;	/* an array of their names */
	int num_paths;
	uint64_t paths[HOMA_NUM_PATHS];	/* the ports of each, as in struct terms */
	int capacity;		/* of a rack's way to the core, in hosts' links */
	enum sharing sharing;
	uint32_t period_us;	/* of turns */
};

/* Makes one with no hosts and no paths. */
void topology_init(struct topology *topology);
void topology_free(struct topology *topology);
void topology_add_host(struct topology *topology, const char *host, const char *rack);

/* Replaces @topology, or else warns and changes nothing. */
bool topology_read(struct topology *topology, const char *path);

/* Makes @name lower case, and says whether a host or a rack may have it. */
bool fold_name(char *name);

/* Returns the one listed name that is @host, with or without a domain, or else NULL. */
const char *topology_name_of(const struct topology *topology, const char *host);

/* Hosts that are not listed share a rack, whose number is that of the listed racks. */
int topology_rack_of(const struct topology *topology, const char *host);

#endif /* HOMAD_TOPOLOGY_H */
