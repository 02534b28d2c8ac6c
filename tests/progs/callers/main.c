// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Call between the rig's namespaces, and check every byte, who served each request, and
 * how often. One process plays all the parts, so it sees both ends of every call.
 */
#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "callers.h"

static const char usage[] =
	"usage: callers [OPTION...] CLIENT,HOST[,SERVER]...\n"
	"At once, each CLIENT calls HOST, and SERVER must answer; by default that is\n"
	"HOST without any \"-6\".\n"
	"  -s REQUEST/RESPONSE,...  the sizes of a round's calls, in bytes\n"
	"  -c THREADS               for each client; each makes all the rounds\n"
	"  -n ROUNDS\n"
	"  -p MILLISECONDS          pause after each round\n"
	"  -t MILLISECONDS          each call's deadline\n"
	"  -a NAMESPACE             it also has a server, which no call may reach\n"
	"  -d PHASE:COMMAND         run it while every thread's first call is in that\n"
	"                           phase: request, handler or response\n"
	"  -f SECONDS               every call must fail by then, and not have run\n"
	"  -m                       calls may fail, but still must not run twice";

static int parse_number(const char *text, int least, int most)
{
	char *end;
	long value = strtol(text ?: "", &end, 10);

	if (*end || value < least || value > most)
		errx(2, "'%s' is not a number from %d to %d", text ?: "", least, most);
	return value;
}

static void add_server(struct plan *plan, const char *name)
{
	for (int i = 0; i < plan->servers; i++)
		if (!strcmp(plan->server[i], name))
			return;
	if (plan->servers == 2 * MAX_ITEMS)
		errx(2, "too many servers");
	plan->server[plan->servers++] = name;
}

static void add_route(struct plan *plan, char *text)
{
	struct route *route = &plan->route[plan->routes];

	if (plan->routes++ == MAX_ITEMS || !strchr(text, ','))
		errx(2, "%s", usage);
	route->client = strsep(&text, ",");
	route->host = strsep(&text, ",");
	route->server = text ?: strndup(route->host, strcspn(route->host, "-"));
	add_server(plan, route->server);
}

static void set_sizes(struct plan *plan, char *text)
{
	for (plan->sizes = 0; text; plan->sizes++) {
		struct size *size = &plan->size[plan->sizes];
		char *pair = strsep(&text, ",");

		if (plan->sizes == MAX_ITEMS)
			errx(2, "too many sizes");
		size->request = parse_number(strsep(&pair, "/"), sizeof(uint32_t), MOST_BYTES);
		size->response = parse_number(pair, 1, MOST_BYTES);
	}
}

static void set_command(struct plan *plan, char *text)
{
	const char *phase = strsep(&text, ":");

	plan->command = text;
	plan->during = !strcmp(phase, "request") ? REQUEST :
		       !strcmp(phase, "handler") ? HANDLER :
		       !strcmp(phase, "response") ? RESPONSE : UNBEGUN;
	if (!text || !plan->during)
		errx(2, "%s", usage);
}

static void parse(struct plan *plan, int argc, char **argv)
{
	int option;

	while ((option = getopt(argc, argv, "s:c:n:p:t:a:d:f:m")) != -1) {
		switch (option) {
		case 's':
			set_sizes(plan, optarg);
			break;
		case 'c':
			plan->threads = parse_number(optarg, 1, 100);
			break;
		case 'n':
			plan->rounds = parse_number(optarg, 1, 10000);
			break;
		case 'p':
			plan->pause_ms = parse_number(optarg, 0, 100000);
			break;
		case 't':
			plan->deadline_ms = parse_number(optarg, 1, 100000);
			break;
		case 'a':
			add_server(plan, optarg);
			break;
		case 'd':
			set_command(plan, optarg);
			break;
		case 'f':
			plan->fail_seconds = parse_number(optarg, 1, 100);
			break;
		case 'm':
			plan->may_fail = true;
			break;
		default:
			errx(2, "%s", usage);
		}
	}
	if (optind == argc)
		errx(2, "%s", usage);
	while (optind < argc)
		add_route(plan, argv[optind++]);
}

int main(int argc, char **argv)
{
	struct plan plan = { .size = { { 50, 50 } }, .sizes = 1, .threads = 1, .rounds = 1 };

	parse(&plan, argc, argv);
	assertions_begin();
	traffic_run(&plan);
	return !assertions_held();
}
