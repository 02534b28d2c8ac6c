/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The server ports to which a client sends. */
#ifndef CP_TARGETS_H
#define CP_TARGETS_H

#include "message.h"
#include "options.h"

struct target {
	union homa_addr addr;
	char name[TEXT_MAX];
	int node;	/* N of nodeN, or else the host's place in --servers */
	int port_index;
};

struct targets {
	struct target *items;	/* the caller frees it, after failure too */
	int count;
	int family;
};

int targets_resolve(struct targets *targets, const struct options *options);

#endif
