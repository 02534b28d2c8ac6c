/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef CALLERS_H
#define CALLERS_H

#include <stdbool.h>

#include "homa.h"
#include "../kit/assertions.h"

#define MAX_ITEMS	16
#define MOST_BYTES	4000000

enum phase { UNBEGUN, REQUEST, HANDLER, RESPONSE, ENDED };

/* Namespaces go by their names in /run/netns. */
struct route {
	const char *client, *host, *server;
};

struct size {
	uint32_t request, response;
};

struct plan {
	struct route route[MAX_ITEMS];
	struct size size[MAX_ITEMS];
	const char *server[2 * MAX_ITEMS];
	int routes, sizes, servers;
	int threads, rounds, pause_ms, deadline_ms;
	int fail_seconds;
	bool may_fail;
	enum phase during;
	const char *command;
};

void traffic_run(const struct plan *plan);

#endif /* CALLERS_H */
