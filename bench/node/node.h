/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A program that bench/traffic.sh starts in place of cp_node defines the node_ functions. */
#ifndef BENCH_NODE_H
#define BENCH_NODE_H

#include <stdbool.h>
#include <stdint.h>

/* The flags that every such program has */
struct node {
	const char *samples;
	char *servers;		/* separated by commas */
	int port;
	int64_t start_at;	/* in nanoseconds of the wall clock */
};

extern struct node node;

void must(bool ok, const char *what);

/* Gets the other flags. Those that mean something only to cp_node are to be skipped. */
void node_option(const char *flag, char *value);
void node_serve(void);
void node_call(void);

#endif
