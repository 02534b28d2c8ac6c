/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Reads a rank's hello, and the tenant of the socket that comes with it. */
#ifndef HOMAD_HELLO_H
#define HOMAD_HELLO_H

#include <pthread.h>
#include <stdbool.h>
#include <linux/homa_netlink.h>

#include "steering.h"

struct greeting {
	struct steering_hello hello;
	char tenant[HOMA_MAX_TENANT_NAME + 1];
	bool ipv4;
	const char *fault;	/* why it is refused, or NULL */

	/* It passed some file, which a thread is closing. Join that when it has ended. */
	bool has_closer;
	pthread_t closer;
};

/* Returns false if the rank has gone without a word. */
bool read_hello(int connection, struct greeting *greeting);

#endif /* HOMAD_HELLO_H */
