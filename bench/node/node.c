// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Starts as cp_node does: a server by its arguments, and a client by a line at its prompt. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "base.h"
#include "node.h"

struct node node;

void must(bool ok, const char *what)
{
	if (ok)
		return;
	log_error("%s: %m", what);
	exit(1);
}

static void take_option(const char *flag, char *value)
{
	if (!strcmp(flag, "--samples"))
		node.samples = value;
	else if (!strcmp(flag, "--servers"))
		node.servers = value;
	else if (!strcmp(flag, "--first-port"))
		node.port = atoi(value);
	else if (!strcmp(flag, "--start-at"))
		node.start_at = atoll(value) * NS_PER_SEC;
	else
		node_option(flag, value);
}

int main(int argc, char **argv)
{
	char line[1024], *rest, *flag, *value;

	prctl(PR_SET_TIMERSLACK, 1);
	for (int i = 2; i + 1 < argc; i += 2)
		take_option(argv[i], argv[i + 1]);
	if (argc > 1 && strcmp(argv[1], "server"))
		return !!log_error("bench/scenarios/ shows how to run this");
	if (argc > 1)
		node_serve();

	log_line("%%");
	if (!fgets(line, sizeof(line), stdin))
		return !!log_error("no command");
	strtok_r(line, " ", &rest);
	while ((flag = strtok_r(NULL, "\n ", &rest)) && (value = strtok_r(NULL, "\n ", &rest)))
		take_option(flag, value);
	node_call();
	return 0;
}
