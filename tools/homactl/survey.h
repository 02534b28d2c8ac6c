/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef HOMACTL_SURVEY_H
#define HOMACTL_SURVEY_H

#include <json.h>

#define WHY_HIDDEN \
	"a tenant is not permitted to see the peers, counters or histograms of a network " \
	"namespace that it shares; ask as root"

enum part {
	SOCKETS		= 1 << 0,	/* with their processes */
	RPCS		= 1 << 1,
	PEERS		= 1 << 2,
	COUNTERS	= 1 << 3,
	HISTOGRAMS	= 1 << 4,
};

/*
 * Returns a new array with a row for this namespace or, with -A, for each. The row has a
 * member for each of @parts, named in lower case: "counters" is an object and the others are
 * arrays. With -A it also has "netns", and in "namespace" its row of all_namespaces().
 * A part that the module hides from our tenant is empty, and the row then has "hidden".
 */
struct json_object *survey(unsigned int parts);

/* As survey(), but warns of the namespaces that hide @part, and fails if they all do. */
struct json_object *survey_visible(enum part part);

/* Returns a new array of one part's rows. With -A, each has "netns". */
struct json_object *survey_rows(enum part part);

/* Gives @row the "netns" of @place, a row of a survey, if that has one. */
void copy_netns(struct json_object *row, struct json_object *place);

#endif /* HOMACTL_SURVEY_H */
