// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <err.h>
#include <stdio.h>

#include "base.h"
#include "config.h"

#define EXIT_USAGE	2

struct config config = {
	.hosts = 4,
	.racks = 1,
	.spines = 4,
	.oversubscription = 1,
	.mbps = 25000,
	.rtt_us = 8,
	.mtu = 1500,
	.queues = 8,
	.ecn = 20,
	.share = 0.77,
	.seconds = 0.01,
	.warmup = 0.002,
	.seed = 1,
};

static const struct number {
	const char *flag;
	int *whole;
	double *real;
	double least, most;
	const char *help;
} numbers[] = {
	{ "--hosts", &config.hosts, NULL, 2, 1024, "in all" },
	{ "--racks", &config.racks, NULL, 1, 1024, "with several, Homa sprays over UDP" },
	{ "--spines", &config.spines, NULL, 1, 64, "each has one link to each rack" },
	{ "--oversubscription", NULL, &config.oversubscription, 0.1, 100,
	  "a rack's host links over its spine links" },
	{ "--mbps", &config.mbps, NULL, 1, 800000, "of a host's link" },
	{ "--rtt-us", NULL, &config.rtt_us, 0.1, 100000, "of the longest path, unloaded" },
	{ "--mtu", &config.mtu, NULL, 576, 9000, "bytes" },
	{ "--queues", &config.queues, NULL, 1, 8, "priority queues at a switch port" },
	{ "--ecn", &config.ecn, NULL, 0, 100000, "full frames above which a port marks; 0: never" },
	{ "--share", NULL, &config.share, 0.001, 2, "of the wire, with headers and replies" },
	{ "--seconds", NULL, &config.seconds, 0.000001, 1000, "of measured arrivals" },
	{ "--warmup", NULL, &config.warmup, 0, 1000, "seconds of arrivals before those" },
	{ "--seed", &config.seed, NULL, 0, INT32_MAX, "gives the same arrivals as in cp_node" },
};

static void help(void)
{
	puts("usage: sim [FLAG...] --out FOLDER\n"
	     "Simulate all-to-all RPCs over Homa's policy units. FOLDER gets a file of\n"
	     "cp_node's samples for each host, and the switches' peak buffering.\n");
	for (const struct number *n = numbers; n < numbers + ARRAY_SIZE(numbers); n++)
		printf("  %-19s %s (%g)\n", n->flag, n->help, n->whole ? *n->whole : *n->real);
	puts("  --workload          w1 to w5, or a length in bytes (w4)\n"
	     "  --unloaded          time one request at a time, from the first host to the last");
	exit(0);
}

static void set_number(const struct number *n, const char *text)
{
	char *end;
	double value = strtod(text, &end);

	if (end == text || *end || !(value >= n->least && value <= n->most) ||
	    (n->whole && value != (int)value))
		errx(EXIT_USAGE, "%s takes a %snumber from %.10g to %.10g, not '%s'", n->flag,
		     n->whole ? "whole " : "", n->least, n->most, text);
	if (n->whole)
		*n->whole = value;
	else
		*n->real = value;
}

static void set(const char *flag, const char *text)
{
	for (const struct number *n = numbers; n < numbers + ARRAY_SIZE(numbers); n++) {
		if (!strcmp(flag, n->flag)) {
			set_number(n, text);
			return;
		}
	}
	if (!strcmp(flag, "--out"))
		config.out = text;
	else if (strcmp(flag, "--workload"))
		errx(EXIT_USAGE, "no flag %s; see --help", flag);
	else if (workload_parse(&config.workload, text) || config.workload.length > 1000000)
		errx(EXIT_USAGE, "--workload takes w1 to w5 or up to 1000000, not '%s'", text);
}

void config_parse(int argc, char **argv)
{
	set("--workload", "w4");
	for (int i = 1; i < argc; i++) {
		const char *flag = argv[i];

		if (!strcmp(flag, "--help"))
			help();
		else if (!strcmp(flag, "--unloaded"))
			config.unloaded = true;
		else
			set(flag, ++i < argc ? argv[i] : "");
	}
	if (config.hosts % config.racks)
		errx(EXIT_USAGE, "%d hosts do not fill %d racks evenly", config.hosts,
		     config.racks);
	if (!config.out || !*config.out)
		errx(EXIT_USAGE, "--out must name a folder for the results");
}
