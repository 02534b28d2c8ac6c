/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Stands in for libhoma, the module and the clock. As Homa may, it delivers
 * messages in any order and runs out of send memory. All follows from a seed.
 */
#ifndef SIM_H
#define SIM_H

#include "node.h"
#include "wire.h"

struct sim {
	/* Settings */
	size_t send_memory;
	int delay_percent;	/* of homa_recv() calls, which find nothing */
	int refuse_percent;	/* of sends, which get EAGAIN */
	int fail_percent;	/* of RPCs, which time out at some stage */
	int oom_percent;	/* of malloc() calls */
	bool hold_payload;	/* replies to pulls do not arrive */
	void (*mangle)(bool request, char *bytes, size_t *length);
	void (*on_message)(const struct sockaddr_in6 *from,
			   const struct sockaddr_in6 *to, size_t index);

	/* State */
	int64_t now_ms;
	size_t pulled_bytes;
	size_t bytes_in_flight;
	size_t peak_bytes_in_flight;
	int rpcs;
};

extern struct sim sim;

void sim_reset(unsigned int new_seed);
unsigned int below(unsigned int limit);
bool chance(int percent);

/* The Makefile points the provider's calls at these. */
int sim_clock_gettime(clockid_t clock, struct timespec *now);
ssize_t sim_getrandom(void *buf, size_t size, unsigned int flags);
void *sim_malloc(size_t size);

/* model.c */
void model_run(void);

#endif /* SIM_H */
