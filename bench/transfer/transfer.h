/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef TRANSFER_H
#define TRANSFER_H

#include <stdbool.h>

#include "cli.h"

/* A way to move a message from one buffer to another. Any failure ends the program. */
struct method {
	const char *name;

	void (*connect)(const union homa_addr *server);
	/* Returns the reply, once @data is free again. */
	char (*call)(const char *data, size_t length);

	void (*listen)(const union homa_addr *address);
	void (*receive)(char *data, size_t length);
	void (*reply)(char answer);
};

extern const struct method homa_placing, homa_copying, tcp_copying, tcp_zerocopy;

/* Whether a TCP receiver sleeps until much of its message has come. */
extern bool low_water;

#endif
