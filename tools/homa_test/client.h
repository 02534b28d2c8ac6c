/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The client, which checks every byte of its echoes. */
#ifndef HOMA_TEST_CLIENT_H
#define HOMA_TEST_CLIENT_H

#include <limits.h>
#include <stdbool.h>
#include <sys/param.h>
#include <homa.h>

#define MAX_SIZE	((long)MIN(HOMA_MAX_LARGE_LENGTH, LONG_MAX))

struct client_options {
	const char *sizes;	/* separated by commas */
	long count;		/* of each size */
	long concurrency;
	long timeout_s;
	bool quiet;
};

/* Checks the list's syntax; returns a new array that ends with 0. */
size_t *parse_sizes(const char *list);
size_t longest_size(const char *list);

/* Returns if all is well. */
void run_client(const union homa_addr *server,
		const struct client_options *options);

#endif
