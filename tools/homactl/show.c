// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The commands that list sockets, RPCs, peers and namespaces. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "namespaces.h"
#include "options.h"
#include "rows.h"
#include "show.h"
#include "survey.h"

static void format_endpoint(char *cell, const char *address, const char *port)
{
	snprintf(cell, CELL_SIZE, strchr(address, ':') ? "[%s]:%s" : "%s:%s",
		 address, port);
}

static void format_local(char *cell, json_object *row)
{
	format_endpoint(cell, get_text(row, "local_address") ?: "*",
			get_text(row, "local_port"));
}

static void format_peer(char *cell, json_object *row)
{
	format_endpoint(cell, get_text(row, "peer_address") ?: "*",
			get_text(row, "peer_port"));
}

static void format_age(char *cell, json_object *row)
{
	format_time(cell, get_number(row, "age_us") * 1e3);
}

static void format_rtt(char *cell, json_object *row)
{
	format_time(cell, get_number(row, "rtt_ns"));
}

static void format_idle(char *cell, json_object *row)
{
	snprintf(cell, CELL_SIZE, "%.1fs", get_number(row, "idle_ms") / 1e3);
}

static void format_tx(char *cell, json_object *row)
{
	snprintf(cell, CELL_SIZE, "%s/%s/%s", get_text(row, "tx_sent"),
		 get_text(row, "tx_granted"), get_text(row, "tx_length"));
}

static void format_rx(char *cell, json_object *row)
{
	snprintf(cell, CELL_SIZE, "%s/%s/%s", get_text(row, "rx_received"),
		 get_text(row, "rx_granted"), get_text(row, "rx_length"));
}

static void format_processes(char *cell, json_object *row)
{
	json_object *list = json_object_object_get(row, "processes"), *process;
	int used = 0;

	strcpy(cell, "-");
	for_each_row(process, list) {
		if (used > CELL_SIZE / 2) {
			strcpy(cell + used, ",...");
			break;
		}
		used += snprintf(cell + used, CELL_SIZE - used, "%s%s(%s)",
				 used ? "," : "", get_text(process, "name"),
				 get_text(process, "pid"));
	}
}

static void format_yes(char *cell, json_object *row)
{
	strcpy(cell, "yes");
}

/* @columns ends with @wide more, which only -w shows. */
static int show(json_object *rows, const struct column *columns, int count, int wide)
{
	if (options.json)
		print_json(rows);
	else
		print_table(rows, columns, options.wide ? count : count - wide);
	json_object_put(rows);
	return EXIT_SUCCESS;
}

int show_sockets(char **words)
{
	static const struct column columns[] = {
		{ "Family", "family", NULL },
		{ "Local", "local_port", format_local },
		{ "Role", "role", NULL },
		{ "RPCs", "rpcs", NULL },
		{ "Pool-Free", "pool_free", NULL },
		{ "Waiting", "pool_waiters", NULL },
		{ "Send-Q", "send_bytes", NULL },
		{ "UID", "uid", NULL },
		{ "Process", "processes", format_processes },
		{ "Sent", "sent_bytes", NULL },
		{ "Resent", "resent_bytes", NULL },
		{ "Received", "received_bytes", NULL },
		{ "Repaired", "repaired_bytes", NULL },
		{ "Draining", "draining", format_yes },
	};

	return show(survey_rows(SOCKETS), columns, ARRAY_SIZE(columns), 5);
}

/* Sorts RPCs by namespace and local port, and those of one port from oldest to newest. */
static int compare_rpcs(const void *left, const void *right)
{
	json_object *a = *(json_object *const *)left, *b = *(json_object *const *)right;
	double order = strcmp(get_text(a, "netns") ?: "", get_text(b, "netns") ?: "");

	if (!order)
		order = (double)get_number(a, "local_port") - get_number(b, "local_port");
	if (!order)
		order = (double)get_number(b, "age_us") - get_number(a, "age_us");
	return (order > 0) - (order < 0);
}

int show_rpcs(char **words)
{
	static const struct column columns[] = {
		{ "Local", "local_port", format_local },
		{ "Peer", "peer_port", format_peer },
		{ "Role", "role", NULL },
		{ "Id", "id", NULL },
		{ "Age", "age_us", format_age },
		{ "Sent/Granted/Length", "tx_length", format_tx },
		{ "Received/Granted/Length", "rx_length", format_rx },
		{ "Waiting-For", "waiting_for", NULL },
	};
	json_object *rows = survey_rows(RPCS);

	json_object_array_sort(rows, compare_rpcs);
	return show(rows, columns, ARRAY_SIZE(columns), 0);
}

int show_peers(char **words)
{
	static const struct column columns[] = {
		{ "Peer", "peer_address", NULL },
		{ "RTT", "rtt_ns", format_rtt },
		{ "Version", "version", NULL },
		{ "Idle", "idle_ms", format_idle },
		{ "Sent", "sent_bytes", NULL },
		{ "Resent", "resent_bytes", NULL },
		{ "Received", "received_bytes", NULL },
		{ "Repaired", "repaired_bytes", NULL },
		{ "Path-MTU", "path_mtu", NULL },
		{ "Translated", "translated", format_yes },
	};

	return show(survey_rows(PEERS), columns, ARRAY_SIZE(columns), 6);
}

int show_namespaces(char **words)
{
	static const struct column columns[] = {
		{ "Inode", "inode", NULL },
		{ "PID", "pid", NULL },
		{ "Process", "process", NULL },
		{ "Mount", "mount", NULL },
		{ "Cgroup", "cgroup", NULL },
	};
	json_object *rows = json_object_get(all_namespaces());

	warn_of_denied_namespaces();
	return show(rows, columns, ARRAY_SIZE(columns), 0);
}
