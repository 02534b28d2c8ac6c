// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Starts as cp_node does: a server by its arguments, and a client by a line at its prompt. */
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>

#include "base.h"
#include "node.h"

int main(int argc, char **argv)
{
	char line[1024], *rest, *flag, *value;

	prctl(PR_SET_TIMERSLACK, 1);
	for (int i = 2; i + 1 < argc; i += 2)
		node_option(argv[i], argv[i + 1]);
	if (argc > 1 && strcmp(argv[1], "server"))
		return !!log_error("bench/scenarios/ shows how to run this");
	if (argc > 1)
		node_serve();

	log_line("%%");
	if (!fgets(line, sizeof(line), stdin))
		return !!log_error("no command");
	strtok_r(line, " ", &rest);
	while ((flag = strtok_r(NULL, "\n ", &rest)) && (value = strtok_r(NULL, "\n ", &rest)))
		node_option(flag, value);
	node_call();
	return 0;
}
