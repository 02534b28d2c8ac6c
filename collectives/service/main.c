// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The operator's service for collectives; see homad(8). */
#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "agent.h"
#include "cli.h"
#include "planner.h"
#include "seal.h"
#include "state_file.h"
#include "steering.h"
#include "topology.h"

#define TOPOLOGY_PATH	"/etc/homa/topology.conf"
#define PINS_PATH	"/var/lib/homa/pins"

static const char usage[] =
	"Usage: homad COMMAND [OPTION...]\n"
	"\n"
	"  planner                  plan the cluster's jobs; SIGHUP reads the topology again\n"
	"    --topology FILE        (" TOPOLOGY_PATH ")\n"
	"    --pins FILE            where it keeps them (" PINS_PATH ")\n"
	"    --port N               its Homa port (146)\n"
	"  agent                    serve this host's ranks\n"
	"    --planner HOST[:PORT]  ($HOMA_PLANNER, or this host)\n"
	"    --name NAME            this host in the topology (its host name)\n"
	"    --socket PATH          where ranks find it (" STEERING_PATH ")\n"
	"    --netns NAME|PATH      call the planner from that network namespace\n"
	"  check                    read the --topology, and say what is wrong with it\n"
	"  key                      make the cluster's key\n"
	"\n"
	"  --key FILE               (" KEY_PATH ")\n"
	"  -h, --help\n";

enum { TOPOLOGY, PINS, PORT, PLANNER, NAME, SOCKET, NETNS, KEY, NUM_OPTIONS };

static const struct option names[] = {
	{ "topology", required_argument, NULL, TOPOLOGY },
	{ "pins", required_argument, NULL, PINS },
	{ "port", required_argument, NULL, PORT },
	{ "planner", required_argument, NULL, PLANNER },
	{ "name", required_argument, NULL, NAME },
	{ "socket", required_argument, NULL, SOCKET },
	{ "netns", required_argument, NULL, NETNS },
	{ "key", required_argument, NULL, KEY },
	{ "help", no_argument, NULL, 'h' },
	{}
};

static const char *values[NUM_OPTIONS] = {
	[TOPOLOGY] = TOPOLOGY_PATH, [PINS] = PINS_PATH, [SOCKET] = STEERING_PATH, [KEY] = KEY_PATH,
};

static void planner(void)
{
	long port = values[PORT] ? parse_number("--port", values[PORT], 1, 32767) : PLANNER_PORT;

	load_key(values[KEY]);
	run_planner(values[TOPOLOGY], values[PINS], port);
}

static void agent(void)
{
	load_key(values[KEY]);
	run_agent(&(struct agent_options) {
		values[NAME], values[PLANNER], values[SOCKET], values[NETNS],
	});
}

static void check(void)
{
	struct topology topology = {};

	if (!topology_read(&topology, values[TOPOLOGY]))
		exit(EXIT_FAILURE);
	printf("%d hosts, %zu racks, %d paths\n", json_object_object_length(topology.hosts),
	       json_object_array_length(topology.racks), topology.num_paths);
	topology_free(&topology);
}

static void key(void)
{
	make_folders(values[KEY]);
	make_key(values[KEY]);
}

static const struct command {
	const char *name;
	void (*run)(void);
	unsigned int options;
} commands[] = {
	{ "planner", planner, 1 << TOPOLOGY | 1 << PINS | 1 << PORT | 1 << KEY },
	{ "agent", agent, 1 << PLANNER | 1 << NAME | 1 << SOCKET | 1 << NETNS | 1 << KEY },
	{ "check", check, 1 << TOPOLOGY },
	{ "key", key, 1 << KEY },
};

int main(int argc, char **argv)
{
	const struct command *command = commands;
	unsigned int given = 0;
	int option;

	while ((option = getopt_long(argc, argv, "h", names, NULL)) != -1) {
		if (option == 'h')
			return fputs(usage, stdout) < 0;
		if (option >= NUM_OPTIONS)
			errx(EXIT_USAGE, "see 'homad --help'");
		values[option] = optarg;
		given |= 1 << option;
	}
	while (optind != argc - 1 || strcmp(argv[optind], command->name))
		if (++command == commands + ARRAY_SIZE(commands))
			errx(EXIT_USAGE, "give one of planner, agent, check and key; "
			     "see 'homad --help'");
	if (given & ~command->options)
		errx(EXIT_USAGE, "--%s is not for 'homad %s'",
		     names[__builtin_ctz(given & ~command->options)].name, command->name);
	/* Every user must be able to reach the agent's socket. */
	umask(022);
	command->run();
	return EXIT_SUCCESS;
}
