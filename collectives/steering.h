/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What a rank and its host's agent say, on a SOCK_SEQPACKET connection for each group. Closing
 * it leaves the job. Both ends are on one host, so integers are in its order.
 */
#ifndef COLLECTIVES_STEERING_H
#define COLLECTIVES_STEERING_H

#include "homa_collectives.h"

/* $HOMA_AGENT names another, or if empty, none. */
#define STEERING_PATH		"/run/homa/agent"
#define STEERING_VERSION	1

/* The rank's only message. A Homa socket of its making comes with it, as SCM_RIGHTS. */
struct steering_hello {
	uint32_t version;
	uint16_t rank;
	uint16_t size;
	unsigned char job[16];	/* alike on all of a group's ranks, and secret from others */
};

/* The agent sends one of these whenever the plan changes. It ends after the job's @order. */
struct steering_plan {
	uint32_t version;
	uint32_t reserved;
	struct homa_plan plan;
};

static inline size_t steering_plan_size(int ranks)
{
	return offsetof(struct steering_plan, plan.order) + ranks * sizeof(uint16_t);
}

#endif /* COLLECTIVES_STEERING_H */
