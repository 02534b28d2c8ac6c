/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The agent's connections to ranks, none of which is trusted or waited for. */
#ifndef HOMAD_RANKS_H
#define HOMAD_RANKS_H

#include <stdbool.h>
#include <sys/queue.h>
#include <json.h>

TAILQ_HEAD(rank_list, rank);

struct ranks {
	int epoll;		/* readable when there is something to serve */
	int door;
	bool inherited;		/* an earlier agent had left its socket */
	struct rank_list list;
	double warned;
};

/* Faults end the program. */
void ranks_open(struct ranks *ranks, const char *path);

/* Returns whether a rank has come or gone. */
bool ranks_serve(struct ranks *ranks);

/* Adds a row for each rank. Without UDP, those on IPv4 are "pathless". */
void ranks_list(const struct ranks *ranks, bool udp, json_object *rows);

/* Sends each rank its job's plan, if that is among @plans and is new to it. */
void ranks_deliver(struct ranks *ranks, json_object *plans);

#endif /* HOMAD_RANKS_H */
