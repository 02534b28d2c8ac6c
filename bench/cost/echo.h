/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the echo program's transports have in common. */
#ifndef ECHO_H
#define ECHO_H

#include <stdbool.h>

#include "cli.h"

#define ECHO_MAX_PEERS	10000
#define ECHO_MAX_BATCH	1024

struct options {
	union homa_addr server;
	union homa_addr source;	/* if given; the first of @sources */
	int size;
	int count;
	int warmup;
	int outstanding;
	int hold;
	int peers;
	int sources;
	int timeout;
	bool linger;
	const char *turns;
};

extern struct options opt;

/* A client has either @request and @response, which are called in order, or @run. */
struct transport {
	const char *name;
	void (*serve)(void);
	void (*open)(void);
	void (*request)(long serial);
	void (*response)(long serial);
	void (*run)(long count);
};

extern const struct transport homa_transport, libhoma_transport, udp_transport;
extern const struct transport tcp_transport, tcp_level_transport, tcp_edge_transport;

union homa_addr address_plus(union homa_addr base, long n);
int bound_socket(int type, int protocol, const union homa_addr *address);
const union homa_addr *given_source(void);
void announce_ready(void);

#endif
