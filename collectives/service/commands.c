// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <string.h>

#include "commands.h"
#include "messages.h"
#include "pins.h"
#include "rows.h"
#include "state_file.h"

struct target {
	const char *kind, *name;
	json_object *job;	/* its row, if it is a job that is running */
};

static void list_host(const struct topology *topology, json_object *rows, const char *host,
		      json_object *report)
{
	json_object *rack = row_at(topology->racks, topology_rack_of(topology, host));
	json_object *row = add_row(rows);

	set_text(row, "host", host);
	if (rack)
		set_text(row, "rack", json_object_get_string(rack));
	json_object_object_add(row, "agent", json_object_new_boolean(!!report));
	set_number(row, "ranks", count_rows(get(report, "ranks")));
}

static int compare_hosts(const void *left, const void *right)
{
	return strverscmp(get_text(*(json_object *const *)left, "host"),
			  get_text(*(json_object *const *)right, "host"));
}

static void list_hosts(const struct books *books, json_object *rows)
{
	json_object *heard = json_object_new_object(), *report;

	for_each_row(report, books->reports) {
		const char *host = get_text(report, "host");

		list_host(&books->topology, rows, host, report);
		set_number(heard, topology_name_of(&books->topology, host) ?: host, 1);
	}
	json_object_object_foreach(books->topology.hosts, name, row) {
		if (!get(heard, name))
			list_host(&books->topology, rows, get_text(row, "name"), NULL);
	}
	json_object_array_sort(rows, compare_hosts);
	json_object_put(heard);
}

static void list_pins(const struct books *books, json_object *rows)
{
	json_object *pin;

	for_each_row(pin, books->pins) {
		json_object *row = add_row(rows);

		if (get(pin, "job"))
			set_message(row, "job", "%.*s", JOB_DIGITS, get_text(pin, "job"));
		else
			set_text(row, "tenant", get_text(pin, "tenant") ?: "");
		json_object_object_add(row, "settings", json_object_get(get(pin, "settings")));
	}
}

static json_object *find_job(const struct books *books, const char *key, const char *text)
{
	json_object *job;

	for_each_row(job, books->cluster.jobs)
		if (text_is(job, key, text))
			break;
	return job;
}

static bool is_like_job(const char *word)
{
	return strlen(word) == JOB_DIGITS && strspn(word, "0123456789abcdef") == JOB_DIGITS;
}

/* A mistyped job must not pass for a tenant. Returns false after giving @answer an error. */
static bool find_target(const struct books *books, const char *word, struct target *target,
			json_object *answer)
{
	json_object *pin;

	*target = (struct target) { "job", NULL, find_job(books, "job", word) };
	target->name = get_text(target->job, "digest");
	for_each_row(pin, books->pins)
		if (!target->name && is_like_job(word) &&
		    !strncmp(get_text(pin, "job") ?: "", word, JOB_DIGITS))
			target->name = get_text(pin, "job");
	if (target->name)
		return true;
	*target = (struct target) { "tenant", word, NULL };
	if (find_job(books, "tenant", word) || pin_settings(books->pins, "tenant", word) ||
	    (is_tenant_name(word) && !is_like_job(word)))
		return true;
	set_message(answer, "error", "there is no job or tenant '%.100s'", word);
	return false;
}

/* Jobs come and go, so each change drops the pins of those that have gone. */
static void keep_pins(struct books *books, json_object *pins, json_object *answer)
{
	for (size_t i = count_rows(pins); books->complete && i--;) {
		const char *job = get_text(row_at(pins, i), "job");

		if (job && !find_job(books, "digest", job))
			json_object_array_del_idx(pins, i, 1);
	}
	make_folders(books->pins_path);
	if (!save_rows(books->pins_path, pins)) {
		set_message(answer, "error", "the planner cannot write %s: %m", books->pins_path);
		json_object_put(pins);
		return;
	}
	json_object_put(books->pins);
	books->pins = pins;
	cluster_plan(&books->cluster, &books->topology, books->reports, books->pins);
}

static void pin(struct books *books, const struct target *target, json_object *changes,
		json_object *answer)
{
	bool is_job = !strcmp(target->kind, "job");
	json_object *settings;

	if (is_job && !target->job) {
		set_text(answer, "error", "that job has gone");
		return;
	}
	settings = change_settings(pin_settings(books->pins, target->kind, target->name), changes,
				   get_number(target->job, "ranks"),
				   !is_job || get(target->job, "tenant"), answer);
	if (!settings)
		return;
	if (!is_job && !find_job(books, "tenant", target->name))
		set_message(answer, "notice", "tenant %s has no job; the pin will hold once it has",
			    target->name);
	keep_pins(books, replace_pin(books->pins, target->kind, target->name, settings), answer);
}

static void unpin(struct books *books, const struct target *target, json_object *answer)
{
	if (pin_settings(books->pins, target->kind, target->name))
		keep_pins(books, replace_pin(books->pins, target->kind, target->name, NULL),
			  answer);
	else
		set_message(answer, "error", "that %s has no pin", target->kind);
}

json_object *run_command(struct books *books, json_object *request)
{
	json_object *answer = json_object_new_object();
	const char *word = get_text(request, "target") ?: "";
	struct target target;

	if (text_is(request, "do", "jobs")) {
		json_object_object_add(answer, "rows", json_object_get(books->cluster.jobs));
	} else if (text_is(request, "do", "hosts")) {
		list_hosts(books, add_list(answer, "rows"));
	} else if (text_is(request, "do", "pins")) {
		list_pins(books, add_list(answer, "rows"));
	} else if (text_is(request, "do", "pin")) {
		if (find_target(books, word, &target, answer))
			pin(books, &target, get(request, "settings"), answer);
	} else if (text_is(request, "do", "unpin")) {
		if (find_target(books, word, &target, answer))
			unpin(books, &target, answer);
	} else {
		set_text(answer, "error", "the planner is too old for that request");
	}
	return answer;
}
