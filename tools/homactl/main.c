// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Shows Homa's state and finds faults; see homactl(1). */
#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "homactl.h"

static const char usage[] =
	"Usage: homactl [-j] COMMAND\n"
	"\n"
	"  sockets               sockets and their processes (the default)\n"
	"  rpcs                  live RPCs and what each is waiting for\n"
	"  peers                 other hosts and their round-trip times\n"
	"  counters [PATTERN...] totals or, with -i, what each interval adds\n"
	"  ping HOST[:PORT]      time RPCs to a host, or to a server on it\n"
	"  check [HOST[:PORT]]   look for faults, and say what to change\n"
	"\n"
	"  -j, --json\n"
	"  -i, --interval S      seconds between pings (1) or counter readings\n"
	"  -c, --count N         how many of those (ping: 3)\n"
	"  -s, --size BYTES      of a ping's request (1)\n"
	"  -t, --timeout S       longest wait for an answer (3)\n"
	"  -z, --zeros           show counters that are zero too\n"
	"  -4, --ipv4, -6, --ipv6\n"
	"  -h, --help\n";

static const struct command {
	const char *name;
	int (*run)(char **words);
	int least_words, most_words;
} commands[] = {
	{ "sockets", show_sockets, 0, 0 },
	{ "rpcs", show_rpcs, 0, 0 },
	{ "peers", show_peers, 0, 0 },
	{ "counters", show_counters, 0, INT32_MAX },
	{ "ping", run_ping, 1, 1 },
	{ "check", run_check, 0, 1 },
};

struct options options = { .size = 1, .timeout_ms = 3000 };

/* Returns milliseconds. */
static int parse_seconds(const char *what, const char *text)
{
	char *unit;
	double ms = strtod(text, &unit);

	if (strcmp(unit, "ms"))
		ms *= *unit && strcmp(unit, "s") ? 0 : 1000;
	if (!(ms >= 1 && ms <= 86400e3))
		errx(EXIT_USAGE, "%s must be from 0.001 to 86400 seconds, not '%s'",
		     what, text);
	return ms + 0.5;
}

static void parse_options(int argc, char **argv)
{
	static const struct option names[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "interval", required_argument, NULL, 'i' },
		{ "count", required_argument, NULL, 'c' },
		{ "size", required_argument, NULL, 's' },
		{ "timeout", required_argument, NULL, 't' },
		{ "zeros", no_argument, NULL, 'z' },
		{ "ipv4", no_argument, NULL, '4' },
		{ "ipv6", no_argument, NULL, '6' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	int letter;

	while ((letter = getopt_long(argc, argv, "ji:c:s:t:z46h", names, NULL)) != -1) {
		switch (letter) {
		case 'j':
			options.json = true;
			break;
		case 'i':
			options.interval_ms = parse_seconds("--interval", optarg);
			break;
		case 'c':
			options.count = parse_number("--count", optarg, 1, 1000000);
			break;
		case 's':
			options.size = parse_number("--size", optarg, 1,
						    HOMA_MAX_MESSAGE_LENGTH);
			break;
		case 't':
			options.timeout_ms = parse_seconds("--timeout", optarg);
			break;
		case 'z':
			options.zeros = true;
			break;
		case '4':
		case '6':
			options.family = letter == '4' ? AF_INET : AF_INET6;
			break;
		case 'h':
			fputs(usage, stdout);
			exit(EXIT_SUCCESS);
		default:
			errx(EXIT_USAGE, "see 'homactl --help'");
		}
	}
}

static int run_command(const struct command *command, int count, char **words)
{
	int status;

	if (count < command->least_words)
		errx(EXIT_USAGE, "%s needs a HOST", command->name);
	if (count > command->most_words)
		errx(EXIT_USAGE, "unexpected argument '%s'",
		     words[command->most_words]);
	status = command->run(words);
	if (fflush(stdout) || ferror(stdout))
		errx(EXIT_FAILURE, "cannot write the output");
	return status;
}

int main(int argc, char **argv)
{
	parse_options(argc, argv);
	argc -= optind;
	argv += optind;
	if (!argc)
		return run_command(&commands[0], 0, argv);

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(argv[0], commands[i].name))
			return run_command(&commands[i], argc - 1, argv + 1);
	errx(EXIT_USAGE, "unknown command '%s'; see 'homactl --help'", argv[0]);
}
