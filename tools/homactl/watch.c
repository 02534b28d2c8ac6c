// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <poll.h>

#include "options.h"
#include "rows.h"
#include "survey.h"
#include "watch.h"

#define SLICES		10
#define DEFAULT_MS	2000

static int slice_ms(void)
{
	return ((options.interval_ms ?: DEFAULT_MS) + SLICES - 1) / SLICES;
}

json_object *first_of(json_object *watch)
{
	return row_at(watch, 0);
}

json_object *last_of(json_object *watch)
{
	return row_at(watch, count_rows(watch) - 1);
}

double watched_seconds(json_object *watch)
{
	return (count_rows(watch) - 1) * slice_ms() / 1e3;
}

uint64_t counter_increase(json_object *watch, const char *name)
{
	return get_number(get(last_of(watch), "counters"), name) -
	       get_number(get(first_of(watch), "counters"), name);
}

bool is_unanswered(json_object *peer)
{
	return get_number(peer, "sent_bytes") && !get(peer, "version") &&
	       get_number(peer, "idle_ms") < RECENT_SECONDS * 1000;
}

static bool may_be_busy(json_object *place)
{
	json_object *peer;

	for_each_row(peer, get(place, "peers"))
		if (get_number(peer, "idle_ms") < (uint64_t)SLICES * slice_ms())
			return true;
	return count_rows(get(place, "rpcs")) ||
	       get_number(get(place, "counters"), "checksum_errors");
}

static void add_readings(json_object *watches, unsigned int parts)
{
	json_object *places = survey(parts);

	for (size_t i = 0; i < count_rows(places); i++) {
		if (!row_at(watches, i))
			json_object_array_add(watches, json_object_new_array());
		json_object_array_add(row_at(watches, i), json_object_get(row_at(places, i)));
	}
	json_object_put(places);
}

json_object *watch_namespaces(void)
{
	unsigned int all = SOCKETS | RPCS | PEERS | COUNTERS;
	json_object *watches = json_object_new_array(), *watch;
	bool busy = false;

	add_readings(watches, all);
	for_each_row(watch, watches)
		busy |= may_be_busy(first_of(watch));
	for (int slice = 1; busy && slice <= SLICES; slice++) {
		poll(NULL, 0, slice_ms());
		add_readings(watches, slice == SLICES ? all : PEERS | COUNTERS);
	}
	return watches;
}
