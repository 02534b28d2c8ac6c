// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The commands that list sockets, RPCs, peers and counters. */
#include <err.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <linux/homa_netlink.h>

#include "cli.h"
#include "netlink.h"
#include "options.h"
#include "owners.h"
#include "rows.h"
#include "show.h"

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

static void format_time(char *cell, double ns)
{
	if (ns < 1e6)
		snprintf(cell, CELL_SIZE, "%.1fus", ns / 1e3);
	else if (ns < 1e9)
		snprintf(cell, CELL_SIZE, "%.1fms", ns / 1e6);
	else
		snprintf(cell, CELL_SIZE, "%.1fs", ns / 1e9);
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

static int show(json_object *rows, const struct column *columns, int count)
{
	if (options.json)
		print_json(rows);
	else
		print_table(rows, columns, count);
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
	};
	json_object *rows = netlink_dump(HOMA_CMD_GET_SOCKETS);

	add_owners(rows);
	return show(rows, columns, ARRAY_SIZE(columns));
}

/* Sorts RPCs by local port, and those of one port from oldest to newest. */
static int compare_rpcs(const void *left, const void *right)
{
	json_object *a = *(json_object *const *)left, *b = *(json_object *const *)right;
	double order = (double)get_number(a, "local_port") - get_number(b, "local_port");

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
	json_object *rows = netlink_dump(HOMA_CMD_GET_RPCS);

	json_object_array_sort(rows, compare_rpcs);
	return show(rows, columns, ARRAY_SIZE(columns));
}

int show_peers(char **words)
{
	static const struct column columns[] = {
		{ "Peer", "peer_address", NULL },
		{ "RTT", "rtt_ns", format_rtt },
		{ "Version", "version", NULL },
		{ "Idle", "idle_ms", format_idle },
	};

	return show(netlink_dump(HOMA_CMD_GET_PEERS), columns, ARRAY_SIZE(columns));
}

/* A pattern is a glob or any part of a name, and case is ignored. */
static bool matches(const char *name, char **patterns)
{
	for (char **pattern = patterns; *pattern; pattern++)
		if (strcasestr(name, *pattern) ||
		    !fnmatch(*pattern, name, FNM_CASEFOLD))
			return true;
	return !*patterns;
}

/* Returns one object, with a member for each counter. */
static json_object *read_counters(char **patterns)
{
	json_object *rows = netlink_dump(HOMA_CMD_GET_COUNTERS), *row;
	json_object *counters = json_object_new_object();

	for_each_row(row, rows)
		if (matches(get_text(row, "name"), patterns))
			set_number(counters, get_text(row, "name"),
				   get_number(row, "value"));
	json_object_put(rows);
	if (!json_object_object_length(counters))
		errx(EXIT_FAILURE, "no counter matches; 'homactl counters -z' lists them all");
	return counters;
}

static void print_increase(json_object *before, json_object *after)
{
	json_object *shown = json_object_new_object();
	json_object_iter counter;

	json_object_object_foreachC(after, counter) {
		uint64_t increase = get_number(after, counter.key) -
				    get_number(before, counter.key);

		if (options.json)
			set_number(shown, counter.key, increase);
		else if (increase || options.zeros)
			printf("%-30s %20" PRIu64 "\n", counter.key, increase);
	}
	if (options.json)
		print_json(shown);
	json_object_put(shown);
}

int show_counters(char **patterns)
{
	json_object *before, *now = read_counters(patterns);
	int interval_ms = options.interval_ms ?: 1000;

	if (!options.interval_ms && !options.count) {
		print_increase(NULL, now);
		json_object_put(now);
		return EXIT_SUCCESS;
	}
	for (long n = 1; (!options.count || n <= options.count) && !fflush(stdout); n++) {
		poll(NULL, 0, interval_ms);
		before = now;
		now = read_counters(patterns);
		if (!options.json)
			printf("# %.3f s\n", n * (interval_ms / 1e3));
		print_increase(before, now);
		json_object_put(before);
	}
	json_object_put(now);
	return EXIT_SUCCESS;
}
