// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The command that shows and pins what the planner has chosen; see homad(8). */
#include <err.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "caller.h"
#include "cli.h"
#include "job.h"
#include "options.h"
#include "rows.h"
#include "terms.h"

/* A table shows only the start of a longer order. */
#define SHOWN_RANKS	16

static const char * const pinnable[] = {
	"algorithm", "width", "order", "weight", "paths", "period", "windows",
};

/* Takes over @request, and returns the answer. */
static json_object *ask_planner(json_object *request)
{
	double deadline = now_ms() + options.timeout_ms;
	json_object *answer = NULL;
	struct caller caller;

	load_key(options.key ?: KEY_PATH);
	caller_open(&caller, options.planner);
	caller_start(&caller, request);
	while (caller.request && !caller_finish(&caller, &answer)) {
		struct pollfd fd = { homa_fd(caller.sock), POLLIN, 0 };
		int left = deadline - now_ms();

		if (left <= 0 || !poll(&fd, 1, left))
			caller_give_up(&caller);
	}
	homa_close(caller.sock);
	if (!answer)
		errx(EXIT_FAILURE, "%s", caller.fault);
	if (get(answer, "notice"))
		warnx("%s", get_text(answer, "notice"));
	return answer;
}

static void write_ranks(FILE *out, json_object *row)
{
	if (get_number(row, "reported") < get_number(row, "ranks"))
		fprintf(out, "%s/", get_text(row, "reported"));
	fputs(get_text(row, "ranks") ?: "?", out);
}

static void write_rules(FILE *out, json_object *row)
{
	json_object *rule;

	for_each_row(rule, get(row, "rules")) {
		fprintf(out, "%s%s", rule_n ? "," : "", get_text(rule, "algorithm") ?: "?");
		if (get(rule, "width"))
			fprintf(out, "/%s", get_text(rule, "width"));
		if (get(rule, "up_to_bytes"))
			fprintf(out, "<=%s", get_text(rule, "up_to_bytes"));
	}
}

static void write_order(FILE *out, json_object *row)
{
	json_object *rank;

	for_each_row(rank, get(row, "order"))
		if (rank_n <= SHOWN_RANKS)
			fprintf(out, "%s%s", rank_n ? "," : "",
				rank_n < SHOWN_RANKS ? json_object_get_string(rank) : "...");
}

static void write_settings(FILE *out, json_object *row)
{
	const char *gap = "";

	for (size_t i = 0; i < ARRAY_SIZE(pinnable); i++) {
		const char *value = get_text(get(row, "settings"), pinnable[i]);

		if (value) {
			fprintf(out, "%s--%s %s", gap, pinnable[i], value);
			gap = " ";
		}
	}
}

static void say_yes_or_no(json_object *row, const char *key)
{
	set_text(row, key, json_object_get_boolean(get(row, key)) ? "yes" : "no");
}

static void print_jobs(json_object *rows)
{
	static const struct column columns[] = {
		{ "Job", "job", NULL },
		{ "Tenant", "tenant", NULL },
		{ "User", "uid", NULL },
		{ "Ranks", "ranks", NULL },
		{ "Racks", "racks", NULL },
		{ "Weight", "weight", NULL },
		{ "Period", "period", NULL },
		{ "Windows", "windows", NULL },
		{ "Paths", "paths", NULL },
		{ "Pinned", "pinned", NULL },
		{ "Algorithms", "rules", NULL },
		{ "Order", "order", NULL },
	};
	json_object *row;

	for_each_row(row, rows) {
		set_cell(row, "ranks", write_ranks);
		say_yes_or_no(row, "pinned");
		if (get(row, "weight"))
			set_terms_cells(row);
		if (get(row, "rules")) {
			set_cell(row, "rules", write_rules);
			set_cell(row, "order", write_order);
		}
	}
	print_table(rows, columns, ARRAY_SIZE(columns));
}

static void print_hosts(json_object *rows)
{
	static const struct column columns[] = {
		{ "Host", "host", NULL },
		{ "Rack", "rack", NULL },
		{ "Agent", "agent", NULL },
		{ "Ranks", "ranks", NULL },
	};
	json_object *row;

	for_each_row(row, rows)
		say_yes_or_no(row, "agent");
	print_table(rows, columns, ARRAY_SIZE(columns));
}

static void print_pins(json_object *rows)
{
	static const struct column columns[] = {
		{ "Job", "job", NULL },
		{ "Tenant", "tenant", NULL },
		{ "Settings", "settings", NULL },
	};
	json_object *row;

	for_each_row(row, rows)
		set_cell(row, "settings", write_settings);
	print_table(rows, columns, ARRAY_SIZE(columns));
}

static json_object *gather_settings(void)
{
	json_object *settings = json_object_new_object();

	if (!options.num_settings)
		errx(EXIT_USAGE, "job pin needs a setting; see 'homactl --help'");
	for (int i = 0; i < options.num_settings; i++) {
		const char *key = options.settings[i].key;
		size_t known = 0;

		while (strcmp(key, pinnable[known]))
			if (++known == ARRAY_SIZE(pinnable))
				errx(EXIT_USAGE, "--%s is only for 'tenant set'", key);
		if (get(settings, key))
			errx(EXIT_USAGE, "--%s was already given", key);
		set_text(settings, key, options.settings[i].value);
	}
	return settings;
}

int run_job(char **words)
{
	static const struct action {
		const char *name, *request;
		void (*print)(json_object *rows);	/* or NULL, if it takes a target */
	} actions[] = {
		{ "show", "jobs", print_jobs },
		{ "hosts", "hosts", print_hosts },
		{ "pins", "pins", print_pins },
		{ "pin", "pin", NULL },
		{ "unpin", "unpin", NULL },
	};
	const char *target = words[0] ? words[1] : NULL;
	const struct action *action = actions;
	json_object *request, *answer;

	while (words[0] && strcmp(words[0], action->name))
		if (++action == actions + ARRAY_SIZE(actions))
			errx(EXIT_USAGE, "job takes show, hosts, pins, pin or unpin, not '%s'",
			     words[0]);
	if (action->print && target)
		errx(EXIT_USAGE, "unexpected argument '%s'", target);
	if (!action->print && !target)
		errx(EXIT_USAGE, "job %s needs a JOB or a TENANT", action->name);
	request = json_object_new_object();
	set_text(request, "do", action->request);
	if (target)
		set_text(request, "target", target);
	if (strcmp(action->name, "pin"))
		refuse_settings();
	else
		json_object_object_add(request, "settings", gather_settings());
	answer = ask_planner(request);
	if (action->print && options.json)
		print_json(get(answer, "rows"));
	else if (action->print)
		action->print(get(answer, "rows"));
	json_object_put(answer);
	return EXIT_SUCCESS;
}
