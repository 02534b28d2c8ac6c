/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Random collectives, with their inputs and the results that a naive model expects. */
#ifndef TEST_COLLECTIVES_TRIAL_H
#define TEST_COLLECTIVES_TRIAL_H

#include <linux/types.h>
#include <stdbool.h>

#include "call.h"

#define MOST_RANKS	40

struct trial {
	struct signature signature;
	int size;
	__u64 seed;
	bool in_place;
	bool inexact;		/* so the order of a reduction shows in its bits */
};

/* One rank's buffers. */
struct part {
	const struct trial *trial;
	int rank;
	struct call call;
	struct iovec ins[MOST_RANKS], outs[MOST_RANKS];
	char *memory[2];
};

/* Mostly far below @most, and sometimes 0. */
size_t draw_bytes(__u64 *random, size_t most);
void draw_plan(__u64 *random, struct homa_plan *plan, int size);

/* No buffer is longer than @most_bytes. */
struct trial draw_trial(__u64 *random, int size, size_t most_bytes);

void part_prepare(struct part *part, const struct trial *trial, int rank);

/* Checks the result and frees the buffers. Returns a hash of a reduction that is inexact. */
__u64 part_finish(struct part *part);

#endif /* TEST_COLLECTIVES_TRIAL_H */
