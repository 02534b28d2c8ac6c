/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef HOMACTL_WATCH_H
#define HOMACTL_WATCH_H

#include <stdbool.h>
#include <json.h>

/*
 * Totals cannot tell an old incident from a present fault, so check watches for a while.
 * Returns a new array with a "watch" for each row of a survey: an array of that namespace's
 * rows, over time. The first and the last have every part but histograms, and those between
 * have peers and counters. If nothing is going on anywhere, there is only one.
 */
struct json_object *watch_namespaces(void);

struct json_object *first_of(struct json_object *watch);
struct json_object *last_of(struct json_object *watch);
double watched_seconds(struct json_object *watch);
uint64_t counter_increase(struct json_object *watch, const char *name);

/* Peers and connections outlive their traffic by minutes, and a fault may have been mended. */
#define RECENT_SECONDS	60

/* Whether we have lately called this peer, and have never heard from it. */
bool is_unanswered(struct json_object *peer);

#endif /* HOMACTL_WATCH_H */
