// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The options. */
#include <stdio.h>
#include <string.h>

#include "node.h"
#include "waits.h"

static struct options options;

void node_option(const char *flag, char *value)
{
	struct options *o = &options;

	if (!strcmp(flag, "--workload"))
		o->length = atoi(value);
	else if (!strcmp(flag, "--reply-bytes"))
		o->reply_bytes = atoi(value);
	else if (!strcmp(flag, "--count"))
		o->count = atoi(value);
	else if (!strcmp(flag, "--slow-us"))
		o->slow_ns = atoll(value) * 1000;
	else if (!strcmp(flag, "--polls"))
		o->polls = atoi(value);
	else if (!strcmp(flag, "--poll-us"))
		o->poll_ns = atoll(value) * 1000;
	else if (!strcmp(flag, "--poll-bytes"))
		o->poll_bytes = atoi(value);
}

void node_call(void)
{
	run_client(&options);
}
