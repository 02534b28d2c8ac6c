// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <arpa/inet.h>
#include <ctype.h>
#include <err.h>
#include <string.h>
#include <strings.h>

#include "cli.h"
#include "ini_file.h"
#include "rows.h"
#include "topology.h"
#include "units.h"

#define MAX_CAPACITY	10000

struct draft {
	struct topology topology;
	void (*take)(struct ini_file *file, const char *key, const char *value);
	json_object *lines;	/* on which each of the core's settings was given */
};

void topology_init(struct topology *topology)
{
	*topology = (struct topology) {
		.hosts = json_object_new_object(),
		.stems = json_object_new_object(),
		.racks = json_object_new_array(),
		.capacity = 1,
		.period_us = 10000,
	};
}

void topology_free(struct topology *topology)
{
	json_object_put(topology->hosts);
	json_object_put(topology->stems);
	json_object_put(topology->racks);
}

bool fold_name(char *name)
{
	char *c = name;

	for (; isalnum((unsigned char)*c) || (*c && strchr(".-_", *c)); c++)
		*c = tolower(*c);
	return c > name && c - name <= MAX_NAME && !*c;
}

static json_object *find_host(const struct topology *topology, const char *host)
{
	json_object *namesakes = get(topology->stems, host);

	if (count_rows(namesakes) == 1)
		return row_at(namesakes, 0);
	return get(topology->hosts, host) ?:
	       get(topology->hosts, strndupa(host, strcspn(host, ".")));
}

const char *topology_name_of(const struct topology *topology, const char *host)
{
	return get_text(find_host(topology, host), "name");
}

int topology_rack_of(const struct topology *topology, const char *host)
{
	json_object *row = find_host(topology, host);

	return row ? get_number(row, "rack") : count_rows(topology->racks);
}

static bool check_name(struct ini_file *file, const char *what, char *name)
{
	if (!fold_name(name))
		ini_file_fail(file, "a %s's name must be 1 to %d letters, digits, '.', '-' or '_', "
			      "not '%s'", what, MAX_NAME, name);
	return !*file->fault;
}

/* A rack may take several lines. */
static size_t number_rack(json_object *racks, const char *name)
{
	size_t rack = 0;

	while (rack < count_rows(racks) &&
	       strcmp(json_object_get_string(row_at(racks, rack)), name))
		rack++;
	if (rack == count_rows(racks))
		json_object_array_add(racks, json_object_new_string(name));
	return rack;
}

void topology_add_host(struct topology *topology, const char *host, const char *rack)
{
	const char *stem = strndupa(host, strcspn(host, "."));
	json_object *row = add_row(get(topology->stems, stem) ?: add_list(topology->stems, stem));

	set_text(row, "name", host);
	set_number(row, "rack", number_rack(topology->racks, rack));
	json_object_object_add(topology->hosts, host, json_object_get(row));
}

static bool check_host(struct ini_file *file, const struct topology *topology, char *host)
{
	struct in6_addr address;
	const char *twin;

	if (inet_pton(AF_INET, host, &address) || inet_pton(AF_INET6, host, &address))
		ini_file_fail(file, "%s is an address; give the host's name, as its agent has it",
			      host);
	if (*file->fault || !check_name(file, "host", host))
		return false;
	twin = topology_name_of(topology, host) ?:
	       get_text(row_at(get(topology->stems, host), 0), "name");
	if (twin && !strcmp(twin, host))
		ini_file_fail(file, "host %s is listed twice", host);
	else if (twin)
		ini_file_fail(file, "%s and %s may be one host; list it once, or give each its "
			      "domain", twin, host);
	return !twin;
}

static void take_rack(struct ini_file *file, const char *key, const char *value)
{
	struct topology *topology = &((struct draft *)file->data)->topology;
	char *name = strdupa(key), *rest, *host = strtok_r(strdupa(value), ", \t", &rest);

	if (!check_name(file, "rack", name))
		return;
	if (!host)
		ini_file_fail(file, "rack %s has no hosts", name);
	for (; host && check_host(file, topology, host); host = strtok_r(NULL, ", \t", &rest))
		topology_add_host(topology, host, name);
}

static void take_path(struct ini_file *file, const char *key, const char *value)
{
	struct topology *topology = &((struct draft *)file->data)->topology;
	struct terms terms;

	if (!scan_paths(value, &terms) || !terms.paths)
		ini_file_fail(file, "path %s must be ports in 49152-49215, such as 49152-49167, "
			      "not '%s'", key, value);
	for (int i = 0; i < topology->num_paths; i++)
		if (topology->paths[i] & terms.paths)
			ini_file_fail(file, "path %s has a port of an earlier path", key);
	if (!*file->fault)
		topology->paths[topology->num_paths++] = terms.paths;
}

static bool scan_capacity(const char *text, struct topology *topology)
{
	uint64_t links = 0;
	bool ok = scan_count(text, &links) && links && links <= MAX_CAPACITY;

	topology->capacity = links;
	return ok;
}

static bool scan_sharing(const char *text, struct topology *topology)
{
	static const char * const names[] = { "paths", "turns", "none" };

	for (topology->sharing = 0; topology->sharing < ARRAY_SIZE(names); topology->sharing++)
		if (!strcasecmp(text, names[topology->sharing]))
			return true;
	return false;
}

static bool scan_turns_period(const char *text, struct topology *topology)
{
	struct terms terms = {};
	bool ok = scan_period(text, &terms);

	topology->period_us = terms.period_us;
	return ok;
}

static void take_core(struct ini_file *file, const char *key, const char *value)
{
	static const struct setting {
		const char *key;
		bool (*scan)(const char *text, struct topology *topology);
		const char *form;
	} settings[] = {
		{ "capacity", scan_capacity, "a whole number from 1 to 10000" },
		{ "sharing", scan_sharing, "paths, turns or none" },
		{ "period", scan_turns_period, PERIOD_FORM },
	};
	const struct setting *setting = settings;
	struct draft *draft = file->data;

	while (strcasecmp(key, setting->key)) {
		if (++setting == settings + ARRAY_SIZE(settings)) {
			ini_file_fail(file, "unknown key '%s'; there are capacity, sharing and "
				      "period", key);
			return;
		}
	}
	if (get(draft->lines, setting->key))
		ini_file_fail(file, "%s was already given on line %s", setting->key,
			      get_text(draft->lines, setting->key));
	if (!setting->scan(value, &draft->topology))
		ini_file_fail(file, "%s must be %s, not '%s'", setting->key, setting->form, value);
	set_number(draft->lines, setting->key, file->line);
}

static void take_section(struct ini_file *file, const char *name)
{
	struct draft *draft = file->data;

	if (!strcasecmp(name, "racks"))
		draft->take = take_rack;
	else if (!strcasecmp(name, "paths"))
		draft->take = take_path;
	else if (!strcasecmp(name, "core"))
		draft->take = take_core;
	else
		ini_file_fail(file, "unknown section [%s]; there are [racks], [paths] and [core]",
			      name);
}

static void take_key(struct ini_file *file, const char *key, const char *value)
{
	struct draft *draft = file->data;

	if (draft->take)
		draft->take(file, key, value);
	else
		ini_file_fail(file, "'%s' comes before [racks], [paths] or [core]", key);
}

bool topology_read(struct topology *topology, const char *path)
{
	struct draft draft = { .lines = json_object_new_object() };
	struct ini_file file = {
		.path = path, .section = take_section, .key = take_key, .data = &draft,
	};

	topology_init(&draft.topology);
	/* An editor may have emptied the file just now. */
	if (ini_file_read(&file) && !count_rows(draft.topology.racks))
		ini_file_fail(&file, "the file has ended with no hosts under [racks]");
	json_object_put(draft.lines);
	if (*file.fault) {
		warnx("%s", file.fault);
		topology_free(&draft.topology);
		return false;
	}
	topology_free(topology);
	*topology = draft.topology;
	return true;
}
