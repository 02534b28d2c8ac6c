// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The command line's options, which every command shares. */
#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "options.h"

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
		{}
	};
	int letter;

	while ((letter = getopt_long(argc, argv, "jAwi:c:s:t:z46h", names, NULL)) != -1) {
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
		case 'h':
			fputs(usage, stdout);
			exit(EXIT_SUCCESS);
		default:
			errx(EXIT_USAGE, "see 'homactl --help'");
		}
	}
}
