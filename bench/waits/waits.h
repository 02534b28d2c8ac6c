/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Quick calls among calls that keep their server waiting, which cp_node cannot make. */
#ifndef WAITS_H
#define WAITS_H

#include <stdlib.h>

#include "base.h"
#include "homa.h"

#define MAX_POLLS	4096

/* A request starts with this. Every host of the rig has the same clock. */
struct order {
	int64_t reply_at;
	int reply_bytes;
};

struct options {
	int length;		/* of each timed request */
	int reply_bytes;	/* 0: as long as the request */
	int count;
	int64_t slow_ns;	/* every fourth timed call follows one that takes this long */
	int polls;		/* these are open while the timed calls run */
	int64_t poll_ns;	/* and are all answered this long after the start */
	int poll_bytes;
};

void run_client(const struct options *options);

#endif
