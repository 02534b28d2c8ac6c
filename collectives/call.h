/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What a program asked for. */
#ifndef COLLECTIVES_CALL_H
#define COLLECTIVES_CALL_H

#include "homa_collectives.h"

enum call_kind {
	CALL_BARRIER,
	CALL_ALL_REDUCE,
	CALL_REDUCE_SCATTER,
	CALL_REDUCE,
	CALL_ALL_GATHER,
	CALL_BROADCAST,
	CALL_GATHER,
	CALL_SCATTER,
	CALL_ALL_TO_ALL,
	CALL_UNEVEN,
	CALL_SET_PLAN,
	CALL_SEND,
	CALL_RECEIVE,
};

/* This much must be alike on all ranks. It goes in every message, and has no padding. */
struct signature {
	uint64_t bytes;		/* for one rank; for CALL_SET_PLAN, the plan's hash */
	uint16_t kind;
	uint16_t type;
	uint16_t op;
	uint16_t root;
};

struct call {
	struct signature signature;
	const char *in;
	char *out;
	const struct iovec *ins, *outs;		/* for CALL_UNEVEN */
};

#endif /* COLLECTIVES_CALL_H */
