// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The command that shows and changes the tenants' policy. */
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "options.h"
#include "policy.h"
#include "policy_file.h"
#include "rows.h"
#include "tenant.h"
#include "tenant_rows.h"
#include "terms.h"
#include "units.h"

/* The table gives each setting as "set" would take it. */
static void write_place(FILE *out, json_object *row)
{
	if (get(row, "cgroup"))
		fprintf(out, "cgroup %s", get_text(row, "cgroup"));
	else
		fprintf(out, "netns %s%s", get_text(row, "netns") ?: "?",
			get(row, "netns_missing") ? " (missing)" : "");
}

static void write_cap(FILE *out, json_object *row)
{
	if (get_number(row, "rate_bits_per_second"))
		write_rate(out, get_number(row, "rate_bits_per_second"));
	else
		fputs("none", out);
}

static void write_priorities(FILE *out, json_object *row)
{
	fprintf(out, "%s-%s", get_text(row, "low_priority"), get_text(row, "high_priority"));
}

static void format_send_wait(char *cell, json_object *row)
{
	format_time(cell, get_number(row, "send_wait_ns"));
}

static void format_receive_wait(char *cell, json_object *row)
{
	format_time(cell, get_number(row, "receive_wait_ns"));
}

static void print_tenants(json_object *rows)
{
	static const struct column columns[] = {
		{ "Tenant", "name", NULL },
		{ "Weight", "weight", NULL },
		{ "Rate", "rate", NULL },
		{ "Priorities", "priorities", NULL },
		{ "Period", "period", NULL },
		{ "Windows", "windows", NULL },
		{ "Paths", "paths", NULL },
		{ "Sockets", "sockets", NULL },
		{ "Sent", "sent_bytes", NULL },
		{ "Received", "received_bytes", NULL },
		{ "Called", "client_rpcs", NULL },
		{ "Served", "server_rpcs", NULL },
		{ "Send-Wait", "send_wait_ns", format_send_wait },
		{ "Receive-Wait", "receive_wait_ns", format_receive_wait },
		{ "Place", "place", NULL },
	};
	json_object *row;

	for_each_row(row, rows) {
		set_cell(row, "rate", write_cap);
		set_cell(row, "priorities", write_priorities);
		set_terms_cells(row);
		set_cell(row, "place", write_place);
		json_object_object_del(row, "netns");	/* or it would get a column */
	}
	print_table(rows, columns, ARRAY_SIZE(columns));
}

static void show(const char *name)
{
	json_object *all = tenant_rows(), *rows, *row;

	if (!all)
		policy_refused(errno);
	rows = json_object_new_array();
	for_each_row(row, all)
		if (!name || text_is(row, "name", name))
			json_object_array_add(rows, json_object_get(row));
	if (name && !count_rows(rows))
		errx(EXIT_FAILURE, "there is no tenant '%s'", name);
	if (options.json)
		print_json(rows);
	else
		print_tenants(rows);
	json_object_put(rows);
	json_object_put(all);
}

static void set(const char *name)
{
	struct policy *policy = policy_new(NULL);

	policy_add_tenant(policy, name);
	for (int i = 0; i < options.num_settings; i++)
		policy_set(policy, options.settings[i].key, options.settings[i].value);
	policy_commit(policy);
}

static void apply(const char *path)
{
	policy_commit(read_policy(path));
}

int run_tenant(char **words)
{
	static const struct action {
		const char *name;
		void (*run)(const char *word);
		const char *needs;
	} actions[] = {
		{ "show", show, NULL },
		{ "set", set, "NAME" },
		{ "remove", policy_remove_tenant, "NAME" },
		{ "apply", apply, "FILE" },
	};
	const char *word = words[0] ? words[1] : NULL;
	const struct action *action = actions;

	while (words[0] && strcmp(words[0], action->name))
		if (++action == actions + ARRAY_SIZE(actions))
			errx(EXIT_USAGE, "tenant takes show, set, remove or apply, not '%s'",
			     words[0]);
	if (action->needs && !word)
		errx(EXIT_USAGE, "tenant %s needs a %s", action->name, action->needs);
	if (action->run != set)
		refuse_settings();
	action->run(word);
	return EXIT_SUCCESS;
}
