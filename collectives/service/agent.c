// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Tells the planner of this host's ranks, and brings them its plans and the kernel its terms. */
#include <err.h>
#include <fcntl.h>
#include <math.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "agent.h"
#include "caller.h"
#include "cli.h"
#include "events.h"
#include "ledger.h"
#include "messages.h"
#include "ranks.h"
#include "rows.h"
#include "topology.h"

/* However fast ranks come and go, reports are this far apart, and leave half our time free. */
#define GAP_MS		2
#define RENEWAL_MS	(HOLD_MS / 2)
#define RETRY_MS	250
#define PATIENCE_MS	(HOLD_MS + 2000)

/* An earlier agent's ranks come back within a second. Until then a report would end their jobs. */
#define RETURN_MS	1500

#define BOOT_ID_PATH	"/proc/sys/kernel/random/boot_id"
#define UDP_PORT_PATH	"/proc/sys/net/homa/udp_port"

struct agent {
	char name[MAX_NAME + 1];
	char origin[DIGEST_DIGITS + 1];
	int udp_port_fd;	/* that setting, in the namespace that we call from */
	struct ranks ranks;
	struct caller caller;
	json_object *news;	/* the planner's last, or NULL */
	bool has_wishes;	/* the ledger may have some of ours */
	char *fault;		/* as last logged, or NULL if calls succeed */
	bool changed;		/* our ranks have, since the last report */
	bool polling;		/* the planner may hold the call that is under way */
	double not_before;	/* for the next report */
	double reported;
	double renewed, lease_end;
};

static void open_network(struct agent *agent, const char *planner)
{
	caller_open(&agent->caller, planner);
	agent->udp_port_fd = open(UDP_PORT_PATH, O_RDONLY | O_CLOEXEC);
	if (agent->udp_port_fd < 0)
		err(EXIT_FAILURE, "cannot read " UDP_PORT_PATH);
}

/* Containers inherit the setting, and the kernel stops one that drops it to leave its paths. */
static bool has_udp(const struct agent *agent)
{
	char digit;

	return pread(agent->udp_port_fd, &digit, 1, 0) == 1 && digit != '0';
}

/* Only the first namespace may set policy, so we go back there once we have our socket. */
static void open_caller(struct agent *agent, const struct agent_options *options)
{
	char path[PATH_MAX];
	int home, away;

	if (!options->netns) {
		open_network(agent, options->planner);
		return;
	}
	snprintf(path, sizeof(path), "%s%s", strchr(options->netns, '/') ? "" : "/run/netns/",
		 options->netns);
	home = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);
	away = open(path, O_RDONLY | O_CLOEXEC);
	if (home < 0 || away < 0 || setns(away, CLONE_NEWNET))
		err(EXIT_FAILURE, "cannot enter network namespace '%s'", options->netns);
	open_network(agent, options->planner);
	if (setns(home, CLONE_NEWNET))
		err(EXIT_FAILURE, "cannot leave network namespace '%s'", options->netns);
	close(home);
	close(away);
}

static void choose_name(struct agent *agent, const char *name)
{
	char own[MAX_NAME + 1] = "";

	gethostname(own, sizeof(own));
	name = name ?: own;
	if (snprintf(agent->name, sizeof(agent->name), "%s", name) > MAX_NAME ||
	    !fold_name(agent->name))
		errx(EXIT_USAGE, "the host's name must be 1 to %d letters, digits, '.', '-' or "
		     "'_', not '%s'", MAX_NAME, name);
}

/* Clones of a disk share a machine id, but not a boot id, and a socket has one agent at a time. */
static void find_origin(struct agent *agent, const char *socket_path)
{
	FILE *file = fopen(BOOT_ID_PATH, "re");
	char boot[64], text[sizeof(boot) + PATH_MAX];

	if (!file || !fgets(boot, sizeof(boot), file))
		err(EXIT_FAILURE, "cannot read " BOOT_ID_PATH);
	fclose(file);
	snprintf(text, sizeof(text), "%s%s", boot, socket_path);
	keyed_digest(text, strlen(text), agent->origin);
}

/* This also notices what the operator has changed, and renews our lease in the ledger. */
static void apply_wishes(struct agent *agent)
{
	json_object *wishes = get(agent->news, "wishes");
	struct ledger *ledger = agent->has_wishes || count_rows(wishes) ? ledger_open() : NULL;

	if (!ledger)
		return;
	ledger_wish(ledger, agent->origin, wishes, LEASE_MS);
	ledger_close(ledger);
	agent->has_wishes = count_rows(wishes);
}

static void list_tenants(json_object *ranks, json_object *rows)
{
	json_object *tenants = index_rows(ranks, "tenant");
	struct ledger *ledger = NULL;
	struct terms own;

	json_object_object_del(tenants, "");
	if (json_object_object_length(tenants))
		ledger = ledger_open();
	json_object_object_foreach(tenants, name, rank) {
		if (ledger && ledger_own_terms(ledger, name, &own))
			set_text(set_terms(add_row(rows), &own), "name", get_text(rank, "tenant"));
	}
	if (ledger)
		ledger_close(ledger);
	json_object_put(tenants);
}

static void call_failed(struct agent *agent)
{
	if (!agent->fault || strcmp(agent->fault, agent->caller.fault)) {
		warnx("%s", agent->caller.fault);
		free(agent->fault);
		agent->fault = strdup(agent->caller.fault);
	}
	agent->not_before = now_ms() + RETRY_MS;
}

static void report(struct agent *agent)
{
	json_object *request = json_object_new_object(), *ranks = add_list(request, "ranks");

	agent->polling = !agent->changed;
	agent->changed = false;
	agent->reported = now_ms();
	set_text(request, "do", "report");
	set_text(request, "host", agent->name);
	set_text(request, "origin", agent->origin);
	set_number(request, "sequence", agent->reported);
	set_text(request, "digest", get_text(agent->news, "digest") ?: "");
	set_number(request, "hold", agent->polling);
	ranks_list(&agent->ranks, has_udp(agent), ranks);
	list_tenants(ranks, add_list(request, "tenants"));
	agent->not_before = now_ms() + MAX(now_ms() - agent->reported, GAP_MS);
	if (!caller_start(&agent->caller, request))
		call_failed(agent);
}

static void take_answer(struct agent *agent, json_object *answer)
{
	if (agent->fault)
		warnx("has reached the planner");
	free(agent->fault);
	agent->fault = NULL;
	if (get(answer, "digest")) {
		agent->renewed = -INFINITY;
		json_object_put(agent->news);
		agent->news = json_object_get(answer);
		ranks_deliver(&agent->ranks, get(answer, "plans"));
	}
	if (agent->news && now_ms() >= agent->renewed + RENEWAL_MS) {
		agent->renewed = now_ms();
		agent->lease_end = agent->renewed + LEASE_MS;
		apply_wishes(agent);
	}
	json_object_put(answer);
}

/* Ranks keep their last plans, but tenants get their own terms back. */
static void end_lease(struct agent *agent)
{
	json_object_put(agent->news);
	agent->news = NULL;
	agent->lease_end = INFINITY;
	apply_wishes(agent);
}

/* Only a poll is given up for a change, or a stream of changes would let no answer through. */
static bool report_is_due(const struct agent *agent)
{
	return !agent->caller.request || (agent->changed && agent->polling);
}

/* Returns when there will next be something to do. */
static double step(struct agent *agent)
{
	json_object *answer;

	if (ranks_serve(&agent->ranks)) {
		agent->changed = true;
		ranks_deliver(&agent->ranks, get(agent->news, "plans"));
	}
	if (caller_finish(&agent->caller, &answer)) {
		if (answer)
			take_answer(agent, answer);
		else
			call_failed(agent);
	}
	if (agent->caller.request && now_ms() >= agent->reported + PATIENCE_MS) {
		caller_give_up(&agent->caller);
		call_failed(agent);
	}
	if (now_ms() >= agent->lease_end)
		end_lease(agent);
	if (report_is_due(agent) && now_ms() >= agent->not_before)
		report(agent);
	return MIN(agent->lease_end,
		   report_is_due(agent) ? agent->not_before : agent->reported + PATIENCE_MS);
}

void run_agent(const struct agent_options *options)
{
	static struct agent agent = { .has_wishes = true };
	struct pollfd fds[] = {
		{ catch_signals(), POLLIN, 0 }, { -1, POLLIN, 0 }, { -1, POLLIN, 0 },
	};
	struct ledger *ledger;
	int number;

	choose_name(&agent, options->name);
	find_origin(&agent, options->socket);
	open_caller(&agent, options);
	ledger = ledger_open();
	if (!ledger)
		exit(EXIT_FAILURE);
	ledger_close(ledger);
	ranks_open(&agent.ranks, options->socket);
	fds[1].fd = agent.ranks.epoll;
	fds[2].fd = homa_fd(agent.caller.sock);
	agent.not_before = now_ms() + (agent.ranks.inherited ? RETURN_MS : 0);
	agent.lease_end = now_ms() + PATIENCE_MS;
	warnx("serving the ranks of %s at %s", agent.name, options->socket);
	while (!(number = next_signal(fds[0].fd)) || number == SIGHUP)
		wait_for_events(fds, ARRAY_SIZE(fds), step(&agent));
	end_lease(&agent);
}
