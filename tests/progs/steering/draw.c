// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "assertions.h"
#include "draw.h"
#include "pattern.h"

static __u64 seed, state;

static void report_seed(const char *text)
{
	fprintf(stderr, "%s\nwith HOMA_SEED=%llu\n", text, seed);
}

bool next_draw(int done, int total)
{
	seed = atoll(getenv("HOMA_SEED") ?: "1") + done;
	state = seed;
	report_failure = report_seed;
	return done < total;
}

uint64_t draw_bits(void)
{
	return random_next(&state);
}

int draw(int low, int high)
{
	return low + draw_bits() % (high - low + 1);
}

void shuffle(void *items, int count, size_t size)
{
	char held[size];

	for (int i = count - 1; i > 0; i--) {
		char *a = (char *)items + i * size, *b = (char *)items + draw(0, i) * size;

		memcpy(held, a, size);
		memmove(a, b, size);
		memcpy(b, held, size);
	}
}

const char *host_name(int rack, int host)
{
	static char names[MOST_RACKS + 1][RACK_HOSTS][32];

	snprintf(names[rack][host], sizeof(names[rack][host]), "h%d-r%d", host, rack);
	return names[rack][host];
}

int rack_in_name(const char *name)
{
	return atoi(strchr(name, 'r') + 1);
}

void make_topology(struct topology *topology, int racks, int paths)
{
	topology_init(topology);
	for (int rack = 0; rack < racks; rack++)
		for (int host = 0; host < RACK_HOSTS; host++)
			topology_add_host(topology, host_name(rack, host), host_name(rack, 0));
	topology->num_paths = paths;
	for (int port = 0; paths && port < HOMA_NUM_PATHS; port++)
		topology->paths[port * paths / HOMA_NUM_PATHS] |= UINT64_C(1) << port;
}
