/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The flags of the client and server commands. */
#ifndef CP_OPTIONS_H
#define CP_OPTIONS_H

#include <stdbool.h>

#include "workload.h"

enum role {
	CLIENT = 1,
	SERVER = 2,
};

#define TEXT_MAX	256
#define LIST_MAX	16384

/* "cp_node help" describes each. */
struct options {
	char protocol[TEXT_MAX];
	char workload_name[TEXT_MAX];
	char exp[2 * TEXT_MAX];
	char cc[TEXT_MAX];
	char samples[LIST_MAX];
	char servers[LIST_MAX];
	double gbps, duration, warmup, start_at;
	int ports, first_port, buf_bpages, reply_bytes;
	int port_threads, pin;
	int client_max, port_receivers, first_server, server_nodes;
	int server_ports, id, unloaded, pool, seed, wire_mtu, burst, count;
	bool one_way, ipv6, verify, ignored;

	bool tcp;
	struct workload workload;
};

static inline bool options_run_ends(const struct options *options)
{
	return options->duration || options->count || options->unloaded;
}

/* @words ends with NULL. Logs what is wrong and returns -1. */
int options_parse(struct options *options, enum role side, char **words);
void options_help(enum role side);

#endif
