// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Keeps each host's latest report, and holds its call until there is news for it. */
#include <err.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "cli.h"
#include "commands.h"
#include "events.h"
#include "listener.h"
#include "messages.h"
#include "planner.h"
#include "rows.h"
#include "state_file.h"

/*
 * A planner that has just started knows of some jobs before others, and would shift their terms
 * back and forth. So it gives no news for this long, unless every listed host has reported.
 */
#define START_MS	3000

/* A flood of calls must not keep us from answering. */
#define CALLS_AT_ONCE	1024

/* An agent that is refused calls again several times a second. */
#define TWIN_WARNING_GAP_MS	60000

#define SWEEP_MS	10000

struct host {
	LIST_ENTRY(host) node;
	json_object *report;
	double heard, answer_by;
	double quiet_until;	/* about other agents that want its name */
	bool held;
	bool checked;		/* the call that is held has no news */
	struct call call;
};

LIST_HEAD(host_list, host);

struct planner {
	struct books books;
	struct listener listener;
	struct host_list hosts;
	bool changed;		/* since we last planned */
	double started;
	double rest_until;
	double next_sweep;	/* of the pins */
};

static void answer_host(struct planner *planner, struct host *host, json_object *answer)
{
	listener_answer(&planner->listener, &host->call, answer);
	host->held = false;
}

static struct host *find_host(struct planner *planner, const char *name)
{
	struct host *host;

	LIST_FOREACH(host, &planner->hosts, node)
		if (text_is(host->report, "host", name))
			return host;
	host = allocate(1, sizeof(*host));
	LIST_INSERT_HEAD(&planner->hosts, host, node);
	if (!topology_name_of(&planner->books.topology, name))
		warnx("host %s is not in the topology", name);
	return host;
}

static void refuse(struct planner *planner, const struct call *call, const char *why)
{
	listener_answer(&planner->listener, call,
			set_message(json_object_new_object(), "error", "the planner %s", why));
}

static bool differs(json_object *a, json_object *b, const char *key)
{
	return !json_object_equal(get(a, key), get(b, key));
}

static void refuse_twin(struct planner *planner, const struct call *call, struct host *host)
{
	json_object *answer = json_object_new_object();
	char address[ADDR_TEXT_SIZE];

	set_message(answer, "error", "the name %s is taken by the agent at %s; each host needs its "
		    "own", get_text(host->report, "host"),
		    addr_text(&host->call.msg.peer, address));
	if (now_ms() >= host->quiet_until) {
		host->quiet_until = now_ms() + TWIN_WARNING_GAP_MS;
		warnx("refused the agent at %s: %s", addr_text(&call->msg.peer, address),
		      get_text(answer, "error"));
	}
	listener_answer(&planner->listener, call, answer);
}

static void take_report(struct planner *planner, const struct call *call, json_object *report)
{
	struct host *host;

	if (!report_is_valid(report)) {
		refuse(planner, call, "cannot read the report");
		return;
	}
	host = find_host(planner, get_text(report, "host"));
	if (host->report && differs(report, host->report, "origin")) {
		refuse_twin(planner, call, host);
		return;
	}
	if (get_number(report, "sequence") < get_number(host->report, "sequence")) {
		refuse(planner, call, "has a later report from a host of this name");
		return;
	}
	if (host->held)
		answer_host(planner, host, json_object_new_object());
	planner->changed |= differs(report, host->report, "host") ||
			    differs(report, host->report, "ranks") ||
			    differs(report, host->report, "tenants");
	json_object_put(host->report);
	host->report = json_object_get(report);
	host->heard = now_ms();
	host->answer_by = host->heard + (get_number(report, "hold") ? HOLD_MS : 0);
	host->call = *call;
	host->held = true;
	host->checked = false;
}

static void check_all_again(struct planner *planner)
{
	struct host *host;

	LIST_FOREACH(host, &planner->hosts, node)
		host->checked = false;
}

static void plan(struct planner *planner)
{
	struct books *books = &planner->books;
	struct host *host;
	int listed = 0;

	if (!planner->changed)
		return;
	planner->changed = false;
	json_object_put(books->reports);
	books->reports = json_object_new_array();
	LIST_FOREACH(host, &planner->hosts, node) {
		json_object_array_add(books->reports, json_object_get(host->report));
		listed += !!topology_name_of(&books->topology, get_text(host->report, "host"));
	}
	books->complete |= listed >= json_object_object_length(books->topology.hosts);
	cluster_plan(&books->cluster, &books->topology, books->reports, books->pins);
	check_all_again(planner);
}

static void take_calls(struct planner *planner)
{
	json_object *request;
	struct call call;

	for (int i = 0; i < CALLS_AT_ONCE && listener_receive(&planner->listener, &call, &request);
	     i++) {
		if (text_is(request, "do", "report")) {
			take_report(planner, &call, request);
		} else if (request) {
			plan(planner);
			listener_answer(&planner->listener, &call,
					run_command(&planner->books, request));
			check_all_again(planner);
		}
		json_object_put(request);
	}
}

static void forget_silent_hosts(struct planner *planner)
{
	struct host *host, *next;

	for (host = LIST_FIRST(&planner->hosts); host; host = next) {
		next = LIST_NEXT(host, node);
		if (host->held || now_ms() < host->heard + LEASE_MS)
			continue;
		warnx("host %s has fallen silent", get_text(host->report, "host"));
		LIST_REMOVE(host, node);
		json_object_put(host->report);
		free(host);
		planner->changed = true;
	}
}

static void give_news(struct planner *planner, struct host *host)
{
	json_object *answer = cluster_answer(&planner->books.cluster, host->report);

	host->checked = true;
	if (differs(answer, host->report, "digest"))
		answer_host(planner, host, answer);
	else
		json_object_put(answer);
}

/* Returns when there will next be something to do. */
static double answer_hosts(struct planner *planner)
{
	double next = planner->started + START_MS;
	struct host *host;

	planner->books.complete |= now_ms() >= next;
	if (planner->books.complete)
		next = INFINITY;
	LIST_FOREACH(host, &planner->hosts, node) {
		if (host->held && !host->checked && planner->books.complete)
			give_news(planner, host);
		if (host->held && now_ms() >= host->answer_by)
			answer_host(planner, host, json_object_new_object());
		next = MIN(next, host->held ? host->answer_by : host->heard + LEASE_MS);
	}
	return next;
}

static void reload(struct planner *planner, const char *path)
{
	if (topology_read(&planner->books.topology, path)) {
		planner->changed = true;
		warnx("has read %s again", path);
	} else {
		warnx("keeps the topology that it had");
	}
}

/* However fast jobs come and go, planning leaves half our time free. Returns when to come back. */
static double step(struct planner *planner)
{
	double start = now_ms(), next;

	if (!planner->changed)
		return answer_hosts(planner);
	if (start < planner->rest_until) {
		next = answer_hosts(planner);
		return MIN(next, planner->rest_until);
	}
	plan(planner);
	next = answer_hosts(planner);
	planner->rest_until = now_ms() + (now_ms() - start);
	return next;
}

static void sweep(struct planner *planner)
{
	if (now_ms() < planner->next_sweep)
		return;
	planner->next_sweep = now_ms() + SWEEP_MS;
	expire_pins(&planner->books, now_ms());
}

void run_planner(const char *topology_path, const char *pins_path, uint16_t port)
{
	static struct planner planner = { .changed = true };
	struct pollfd fds[] = { { catch_signals(), POLLIN, 0 }, { -1, POLLIN, 0 } };
	int number;

	planner.books.pins_path = pins_path;
	planner.books.pins = load_rows(pins_path);
	if (!planner.books.pins || !topology_read(&planner.books.topology, topology_path))
		exit(EXIT_FAILURE);
	listener_open(&planner.listener, port);
	fds[1].fd = homa_fd(planner.listener.sock);
	planner.started = now_ms();
	warnx("planning on port %u", port);
	while (!(number = next_signal(fds[0].fd)) || number == SIGHUP) {
		double next;

		if (number)
			reload(&planner, topology_path);
		take_calls(&planner);
		forget_silent_hosts(&planner);
		next = step(&planner);
		sweep(&planner);
		wait_for_events(fds, ARRAY_SIZE(fds), MIN(next, planner.next_sweep));
	}
}
