/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef OVERLOAD_H
#define OVERLOAD_H

#include <pthread.h>
#include <stdbool.h>
#include <homa.h>

#define PORT		4000
#define NS_PER_MS	INT64_C(1000000)
#define NS_PER_SECOND	(1000 * NS_PER_MS)

struct setup {
	const char *address;	/* the server's */
	int workers;
	int64_t service_ns;	/* the mean */
	bool exponential;
	bool deadlines;		/* or else callers only time out, with homa_call() */
	bool heeded;		/* the server stops work at the deadline */
	int64_t measured_ns;
	unsigned int seed;
};

extern struct setup setup;

void must(bool ok, const char *what);
int64_t now(void);
void sleep_until(int64_t time);
int64_t draw_exponential(double mean);
pthread_t start_thread(void *(*function)(void *));

void start_server(void);
void measure(void);

#endif
