// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Shows Homa's state and finds faults; see homactl(1). */
#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"
#include "cli.h"
#include "job.h"
#include "options.h"
#include "ping.h"
#include "prometheus.h"
#include "show.h"
#include "tenant.h"
#include "totals.h"

static const char usage[] =
	"Usage: homactl [-j] [-A] COMMAND\n"
	"\n"
	"  sockets               sockets and their processes (the default)\n"
	"  rpcs                  live RPCs and what each is waiting for\n"
	"  peers                 other hosts and their round-trip times\n"
	"  counters [PATTERN...] totals or, with -i, what each interval adds\n"
	"  histograms [NAME...]  how long RPCs took, and what they waited for\n"
	"  namespaces            what -A covers, and whose each one is\n"
	"  prometheus            all figures, in Prometheus's text format\n"
	"  ping HOST[:PORT]      time RPCs to a host, or to a server on it\n"
	"  check [HOST[:PORT]]   look for faults, and say what to change\n"
	"  tenant [show [NAME]]  who shares the network, on what terms, and their use\n"
	"  tenant set NAME       add a tenant, or change the settings that are given\n"
	"  tenant remove NAME\n"
	"  tenant apply FILE     replace all tenants with those of an INI file\n"
	"  job [show]            the planner's jobs, with their plans and terms\n"
	"  job hosts | pins      its hosts and their agents, or what is pinned\n"
	"  job pin JOB|TENANT    overrule the planner with the settings that are given\n"
	"  job unpin JOB|TENANT\n"
	"\n"
	"  -j, --json\n"
	"  -A, --all-namespaces  cover containers too (needs root)\n"
	"  -w, --wide            add each socket's or peer's traffic and loss\n"
	"  -i, --interval S      seconds between pings (1) or readings; check watches (2)\n"
	"  -c, --count N         how many of those (ping: 3); for prometheus, the most\n"
	"                        sockets and peers to list in a namespace (100)\n"
	"  -s, --size BYTES      of a ping's request (1)\n"
	"  -t, --timeout S       longest wait for an answer (3)\n"
	"  -z, --zeros           show counters that are zero too\n"
	"  -4, --ipv4, -6, --ipv6\n"
	"  --planner HOST[:PORT] for job ($HOMA_PLANNER, or this host)\n"
	"  --key FILE            for job (/etc/homa/steering.key)\n"
	"  -h, --help\n"
	"\n"
	"A tenant's settings:\n"
	"  --cgroup PATH, --netns NAME|PATH   whose sockets it has\n"
	"  --weight N                         its share of a busy link (1)\n"
	"  --rate 5gbit|none                  a cap, in each direction\n"
	"  --priorities 4-7|all               the switch priorities that it may use\n"
	"  --period 5ms                       how often its windows repeat\n"
	"  --windows 0-2ms,3ms-3500us|none    when in each period it may send\n"
	"  --paths 49152-49167,49200|all      its source ports or flow labels\n"
	"\n"
	"A pin takes --weight, --period, --windows and --paths, and:\n"
	"  --algorithm NAME                   exchange, direct, tree, ring or two-level\n"
	"  --width N                          the ranks in each of two-level's groups\n"
	"  --order 0,2,1,3                    the ranks, as rings and trees run\n";

/* A command takes the words that follow its name, and returns the exit status. */
static const struct command {
	const char *name;
	int (*run)(char **words);
	int least_words, most_words;
} commands[] = {
	{ "sockets", show_sockets, 0, 0 },
	{ "rpcs", show_rpcs, 0, 0 },
	{ "peers", show_peers, 0, 0 },
	{ "counters", show_counters, 0, INT32_MAX },
	{ "histograms", show_histograms, 0, INT32_MAX },
	{ "namespaces", show_namespaces, 0, 0 },
	{ "prometheus", show_prometheus, 0, 0 },
	{ "ping", run_ping, 1, 1 },
	{ "check", run_check, 0, 1 },
	{ "tenant", run_tenant, 0, 2 },
	{ "job", run_job, 0, 2 },
};

static int run_command(const struct command *command, int count, char **words)
{
	int status;

	if (count < command->least_words)
		errx(EXIT_USAGE, "%s needs a HOST", command->name);
	if (count > command->most_words)
		errx(EXIT_USAGE, "unexpected argument '%s'",
		     words[command->most_words]);
	if (count && command->most_words == 1 && options.all_namespaces)
		errx(EXIT_USAGE, "a HOST is probed from one namespace: use nsenter, not -A");
	if (command->run != run_tenant && command->run != run_job)
		refuse_settings();
	status = command->run(words);
	if (fflush(stdout) || ferror(stdout))
		errx(EXIT_FAILURE, "cannot write the output");
	return status;
}

int main(int argc, char **argv)
{
	parse_options(argc, argv, usage);
	argc -= optind;
	argv += optind;
	if (!argc)
		return run_command(&commands[0], 0, argv);

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(argv[0], commands[i].name))
			return run_command(&commands[i], argc - 1, argv + 1);
	errx(EXIT_USAGE, "unknown command '%s'; see 'homactl --help'", argv[0]);
}
