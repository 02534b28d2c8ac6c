/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef CHURN_H
#define CHURN_H

#include <stdatomic.h>
#include <linux/types.h>

#include "place.h"

#define CALLERS		4
#define SPOTS		6

/* Where the suite has put hosts and containers, and the cgroups that come and go. */
extern const char * const namespaces[4];
extern const char * const cgroups[SPOTS];

struct board {
	atomic_uint servers, rpcs, containers;
	atomic_ullong cookies[CALLERS];		/* of each caller's latest container */
	atomic_bool stop;
};

/* All the processes share this. */
extern struct board *board;

/* Each process has its own. */
extern __u64 dice;

unsigned int roll(unsigned int sides);
#define PICK(...)	((__VA_ARGS__)[roll(COUNT(__VA_ARGS__))])

__u64 netns_cookie(void);
void serve(unsigned int number);
void call(unsigned int number);

#endif /* CHURN_H */
