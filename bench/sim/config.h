/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The command line. */
#ifndef SIM_CONFIG_H
#define SIM_CONFIG_H

#include "workload.h"

/* "sim --help" describes each. */
struct config {
	int hosts, racks, spines, mbps, mtu, queues, ecn, seed;
	double oversubscription, rtt_us, share, seconds, warmup;
	bool unloaded;
	struct workload workload;
	const char *out;
};

extern struct config config;

/* Bad input ends the program. */
void config_parse(int argc, char **argv);

#endif
