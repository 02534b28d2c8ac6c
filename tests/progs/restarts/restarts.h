/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef RESTARTS_H
#define RESTARTS_H

#include <stdatomic.h>
#include <homa.h>

#include "../kit/assertions.h"
#include "../kit/pattern.h"

#define PORT		4000
#define LONGEST		4000000
#define MOST_CALLS	(1 << 20)
#define MOST_SERVERS	1024

/* Each request starts with this. The rest of it, and its response, are body(number). */
struct order {
	uint32_t number;
	uint32_t response_length;
};

/* In memory that all the processes share */
struct ledger {
	atomic_bool stop;
	atomic_uint calls;			/* that were started */
	atomic_uint failures;
	atomic_uint drained;			/* requests that were read after a drain began */
	atomic_uint drained_large;
	atomic_bool bound[MOST_SERVERS];
	atomic_uint served[MOST_SERVERS];
	atomic_uchar runs[MOST_CALLS];		/* by call number */
};

extern struct ledger *ledger;

/* LONGEST bytes that differ from call to call */
char *body(uint32_t number);
bool has_body(const struct homa_msg *msg, size_t offset, uint32_t number);

void serve(int generation, bool drains);
void call_until_stopped(const char *address);

#endif
