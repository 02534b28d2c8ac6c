// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The values are whole, so their sum is exact in any order. They repeat, so that filling and
 * checking are only copying and comparing, which are cheap to emulate.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "team.h"
#include "values.h"

#define PERIOD	1021	/* a prime, so that a part in the wrong place shows */

static float own[2 * PERIOD], sums[2 * PERIOD];
static int phase;

void values_init(void)
{
	unsigned int seed = team.job;

	for (int i = 0; i < PERIOD; i++) {
		for (int host = 0; host < team.hosts; host++) {
			float value = 1 + rand_r(&seed) % 100000;

			sums[i] += value;
			if (host == team.host)
				own[i] = value;
		}
		own[PERIOD + i] = own[i];
		sums[PERIOD + i] = sums[i];
	}
}

void values_fill(float *data, size_t count)
{
	phase = (phase + 1) % PERIOD;
	for (size_t i = 0; i < count; i += PERIOD)
		memcpy(data + i, own + phase, MIN(PERIOD, count - i) * sizeof(float));
}

bool values_are_summed(const float *data, size_t count)
{
	for (size_t i = 0; i < count; i += PERIOD)
		if (memcmp(data + i, sums + phase, MIN(PERIOD, count - i) * sizeof(float)))
			return false;
	return true;
}
