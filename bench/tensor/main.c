// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The options, and what the client and the server share. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "node.h"
#include "tensor.h"

uint64_t *resident_buffer(size_t length)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE;
	/* cppcheck-suppress invalidFunctionArg */
	void *buffer = mmap(NULL, length, PROT_READ | PROT_WRITE, flags, -1, 0);

	must(buffer != MAP_FAILED, "the tensor's buffer");
	return buffer;
}

static struct options options;

void node_option(const char *flag, char *value)
{
	struct options *o = &options;

	if (!strcmp(flag, "--workload"))
		o->length = atoll(value);
	else if (!strcmp(flag, "--zerocopy"))
		o->zerocopy = atoi(value);
}

void node_call(void)
{
	run_client(&options);
}
