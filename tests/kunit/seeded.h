/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Random numbers that repeat from run to run. */
#ifndef _HOMA_SEEDED_H
#define _HOMA_SEEDED_H

#include <kunit/test.h>
#include <linux/prandom.h>

static inline struct rnd_state seeded(u64 seed)
{
	struct rnd_state state;

	prandom_seed_state(&state, seed);
	return state;
}

static inline u32 below(struct rnd_state *state, u32 limit)
{
	return prandom_u32_state(state) % limit;
}

#endif /* _HOMA_SEEDED_H */
