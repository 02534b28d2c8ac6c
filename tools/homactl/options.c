// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The command line's options, which every command shares. */
#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "options.h"

/* A tenant's settings count from here. Were they equal, getopt would take --p for any. */
#define SETTING	256

struct options options = { .size = 1, .timeout_ms = 3000 };

/* Reads seconds, or a number followed by s or ms, and returns milliseconds. */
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

static void add_setting(const char *key, const char *value)
{
	if (options.num_settings == MAX_SETTINGS)
		errx(EXIT_USAGE, "give each of a tenant's settings only once");
	options.settings[options.num_settings].key = key;
	options.settings[options.num_settings++].value = value;
}

void refuse_settings(void)
{
	if (options.num_settings)
		errx(EXIT_USAGE, "--%s is only for 'tenant set' or 'job pin'",
		     options.settings[0].key);
}

void parse_options(int argc, char **argv, const char *usage)
{
	static const struct option names[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "all-namespaces", no_argument, NULL, 'A' },
		{ "wide", no_argument, NULL, 'w' },
		{ "interval", required_argument, NULL, 'i' },
		{ "count", required_argument, NULL, 'c' },
		{ "size", required_argument, NULL, 's' },
		{ "timeout", required_argument, NULL, 't' },
		{ "zeros", no_argument, NULL, 'z' },
		{ "ipv4", no_argument, NULL, '4' },
		{ "ipv6", no_argument, NULL, '6' },
		{ "help", no_argument, NULL, 'h' },
		{ "cgroup", required_argument, NULL, SETTING + 0 },
		{ "netns", required_argument, NULL, SETTING + 1 },
		{ "weight", required_argument, NULL, SETTING + 2 },
		{ "rate", required_argument, NULL, SETTING + 3 },
		{ "priorities", required_argument, NULL, SETTING + 4 },
		{ "period", required_argument, NULL, SETTING + 5 },
		{ "windows", required_argument, NULL, SETTING + 6 },
		{ "paths", required_argument, NULL, SETTING + 7 },
		{ "algorithm", required_argument, NULL, SETTING + 8 },
		{ "width", required_argument, NULL, SETTING + 9 },
		{ "order", required_argument, NULL, SETTING + 10 },
		{ "planner", required_argument, NULL, 'P' },
		{ "key", required_argument, NULL, 'K' },
		{}
	};
	int letter, index;

	while ((letter = getopt_long(argc, argv, "jAwi:c:s:t:z46h", names, &index)) != -1) {
		switch (letter) {
		case 'j':
			options.json = true;
			break;
		case 'A':
			options.all_namespaces = true;
			break;
		case 'w':
			options.wide = true;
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
		case 'P':
			options.planner = optarg;
			break;
		case 'K':
			options.key = optarg;
			break;
		case SETTING ... SETTING + MAX_SETTINGS:
			add_setting(names[index].name, optarg);
			break;
		case 'h':
			fputs(usage, stdout);
			exit(EXIT_SUCCESS);
		default:
			errx(EXIT_USAGE, "see 'homactl --help'");
		}
	}
}
