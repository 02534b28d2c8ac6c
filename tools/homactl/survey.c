// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Reads the module's state in each namespace that the command covers. */
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <linux/homa_netlink.h>

#include "cli.h"
#include "namespaces.h"
#include "netlink.h"
#include "options.h"
#include "owners.h"
#include "rows.h"
#include "survey.h"

static const struct dump {
	enum part part;
	uint8_t command;
	const char *key;
} dumps[] = {
	{ SOCKETS, HOMA_CMD_GET_SOCKETS, "sockets" },
	{ RPCS, HOMA_CMD_GET_RPCS, "rpcs" },
	{ PEERS, HOMA_CMD_GET_PEERS, "peers" },
	{ HISTOGRAMS, HOMA_CMD_GET_HISTOGRAMS, "histograms" },
};

struct reading {
	unsigned int parts;
	json_object *place;
};

static json_object *read_rows(json_object *place, uint8_t command)
{
	json_object *rows = netlink_dump(command);

	if (!rows)
		set_number(place, "hidden", 1);
	return rows ?: json_object_new_array();
}

static json_object *read_counters(json_object *place)
{
	json_object *rows = read_rows(place, HOMA_CMD_GET_COUNTERS), *row;
	json_object *counters = json_object_new_object();

	for_each_row(row, rows)
		set_number(counters, get_text(row, "name"), get_number(row, "value"));
	json_object_put(rows);
	return counters;
}

static void read_parts(void *data)
{
	const struct reading *reading = data;

	for (size_t i = 0; i < ARRAY_SIZE(dumps); i++)
		if (reading->parts & dumps[i].part)
			json_object_object_add(reading->place, dumps[i].key,
					       read_rows(reading->place, dumps[i].command));
	if (reading->parts & COUNTERS)
		json_object_object_add(reading->place, "counters", read_counters(reading->place));
}

void copy_netns(json_object *row, json_object *place)
{
	if (get(place, "netns"))
		set_text(row, "netns", get_text(place, "netns"));
}

static void add_place(json_object *places, json_object *netns, unsigned int parts)
{
	struct reading reading = { parts, add_row(places) };

	copy_netns(reading.place, netns);
	if (netns)
		json_object_object_add(reading.place, "namespace", json_object_get(netns));
	errno = in_namespace(netns, read_parts, &reading);
	if (errno)
		err(EXIT_FAILURE, "cannot enter namespace %s", get_text(netns, "netns"));
}

static json_object *join_rows(json_object *places, const char *key)
{
	json_object *rows = json_object_new_array(), *place, *row;

	for_each_row(place, places) {
		for_each_row(row, get(place, key)) {
			copy_netns(row, place);
			json_object_array_add(rows, json_object_get(row));
		}
	}
	return rows;
}

json_object *survey(unsigned int parts)
{
	json_object *places = json_object_new_array(), *netns, *sockets;

	if (options.all_namespaces) {
		for_each_row(netns, all_namespaces())
			add_place(places, netns, parts);
		warn_of_denied_namespaces();
	} else {
		add_place(places, NULL, parts);
	}

	/* One search of /proc serves every namespace. */
	sockets = join_rows(places, "sockets");
	if (count_rows(sockets))
		add_owners(sockets);
	json_object_put(sockets);
	return places;
}

json_object *survey_visible(enum part part)
{
	json_object *places = survey(part);

	for (size_t i = count_rows(places); i--; ) {
		json_object *place = row_at(places, i);

		if (!get(place, "hidden"))
			continue;
		if (count_rows(places) == 1)
			errx(EXIT_FAILURE, WHY_HIDDEN);
		warnx("leaving out namespace %s: " WHY_HIDDEN, get_text(place, "netns"));
		json_object_array_del_idx(places, i, 1);
	}
	return places;
}

json_object *survey_rows(enum part part)
{
	json_object *places = survey_visible(part), *rows = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(dumps); i++)
		if (dumps[i].part == part)
			rows = join_rows(places, dumps[i].key);
	json_object_put(places);
	return rows;
}
