/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The requests of one client port: when, how long, and to which server. */
#ifndef CP_ARRIVALS_H
#define CP_ARRIVALS_H

#include <stdint.h>

#include "options.h"

struct arrival {
	int64_t due;	/* with --gbps: ns from the end of the warm-up */
	int length;
	int server;
};

/* A copy yields the same requests as its original, whatever the protocol. */
struct arrivals {
	const struct options *options;
	int servers;
	uint64_t seed;
	uint64_t random;
	double time;
	double mean_gap;
	int64_t index;	/* of the next measured request; -1 in the warm-up */
	int64_t count;
	double measured_gap;
};

void arrivals_init(struct arrivals *arrivals, const struct options *options,
		   int port, int servers);

/* Returns false after the last one. */
bool arrivals_next(struct arrivals *arrivals, struct arrival *next);

#endif
