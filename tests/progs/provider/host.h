/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Stands in for the clock, the heap, randomness and stderr, and meters the provider. */
#ifndef HOST_H
#define HOST_H

#include <sys/epoll.h>
#include <time.h>

#include "node.h"

struct host {
	/* Settings */
	int oom_percent;	/* of allocations */
	void (*on_nap)(void);	/* runs whenever the provider sleeps */

	/* State */
	int64_t now_ms;
	uint64_t steps;		/* basic blocks that the provider has run */
	size_t own_heap;	/* the simulation's */
	unsigned int naps;
};

extern struct host host;

void host_reset(unsigned int new_seed);
void host_nap(int ms);

/* The bytes on the heap, apart from the simulation's. */
size_t heap_in_use(void);

/* Memory for the simulation; it is not zeroed. */
void *host_allocate(size_t size);
void host_free(void *memory);

/* Counts @text in what the provider has printed since the last reset. */
int times_printed(const char *text);

unsigned int below(unsigned int limit);
bool chance(int percent);

/*
 * Runs seeds 1 to @count, or to SEEDS in the environment, and returns true. SEED
 * there repeats one.
 */
bool run_seeds(void (*run)(unsigned int), unsigned int count);

/* The Makefile points the provider at these. */
extern FILE *host_stderr;
int host_clock_gettime(clockid_t clock, struct timespec *now);
ssize_t host_getrandom(void *buf, size_t size, unsigned int flags);
void *host_malloc(size_t size);
void *host_calloc(size_t count, size_t size);
void *host_realloc(void *memory, size_t size);
void *host_tsearch(const void *key, void **tree, int (*compare)(const void *, const void *));
int host_epoll_wait(int fd, struct epoll_event *events, int count, int ms);
void __sanitizer_cov_trace_pc(void);

/* GCC has this function, but no header for it. */
size_t __sanitizer_get_current_allocated_bytes(void);

#endif /* HOST_H */
