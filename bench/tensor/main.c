// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* This is started as bench/traffic.sh starts cp_node: a server by its arguments, and a
 * client by a line at its prompt. Flags that mean something only to cp_node are skipped.
 */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "tensor.h"

void must(bool ok, const char *what)
{
	if (ok)
		return;
	log_error("%s: %m", what);
	exit(1);
}

uint64_t *resident_buffer(size_t length)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE;
	/* cppcheck-suppress invalidFunctionArg */
	void *buffer = mmap(NULL, length, PROT_READ | PROT_WRITE, flags, -1, 0);

	must(buffer != MAP_FAILED, "the tensor's buffer");
	return buffer;
}

static void set_option(struct options *o, const char *flag, const char *value)
{
	if (!strcmp(flag, "--samples"))
		o->samples = value;
	else if (!strcmp(flag, "--servers"))
		o->server = value;
	else if (!strcmp(flag, "--first-port"))
		o->port = atoi(value);
	else if (!strcmp(flag, "--start-at"))
		o->start_at = atoll(value) * NS_PER_SEC;
	else if (!strcmp(flag, "--workload"))
		o->length = atoll(value);
	else if (!strcmp(flag, "--zerocopy"))
		o->zerocopy = atoi(value);
}

int main(int argc, char **argv)
{
	struct options options = {};
	char line[1024], *rest, *flag, *value;

	prctl(PR_SET_TIMERSLACK, 1);
	for (int i = 2; i + 1 < argc; i += 2)
		set_option(&options, argv[i], argv[i + 1]);
	if (argc > 1 && strcmp(argv[1], "server"))
		return !!log_error("bench/scenarios/tensor.py shows how to run this");
	if (argc > 1)
		run_server(&options);

	log_line("%%");
	must(fgets(line, sizeof(line), stdin), "command");
	strtok_r(line, " ", &rest);
	while ((flag = strtok_r(NULL, "\n ", &rest)) && (value = strtok_r(NULL, "\n ", &rest)))
		set_option(&options, flag, value);
	run_client(&options);
	return 0;
}
