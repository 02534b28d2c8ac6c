// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdlib.h>
#include <sys/param.h>

#include "cli.h"
#include "shares.h"

/* A shorter turn would be over before its grants had come back. */
#define LEAST_TURN_US	100

struct division {
	const struct topology *topology;
	uint64_t pool;				/* the ports that may be given out */
	struct tenant *owners[HOMA_NUM_PATHS];	/* of the topology's paths */
};

static uint64_t weight_of(const struct tenant *tenant)
{
	return tenant->pin.terms.weight ?: tenant->own.weight ?: 1;
}

static uint64_t allowed_ports(const struct tenant *tenant)
{
	return tenant->own.paths ?: UINT64_MAX;
}

static bool may_use(const struct division *division, const struct tenant *tenant, int path)
{
	return division->topology->paths[path] & division->pool & allowed_ports(tenant);
}

/* Finds @tenant a path, if need be by moving others to paths that are not in @tried. */
static bool give_first_path(struct division *division, struct tenant *tenant, uint64_t *tried)
{
	for (int moving = 0; moving < 2; moving++) {
		for (int path = 0; path < division->topology->num_paths; path++) {
			struct tenant *owner = division->owners[path];

			if (!may_use(division, tenant, path) || *tried >> path & 1 ||
			    (owner && !moving))
				continue;
			*tried |= UINT64_C(1) << path;
			if (!owner || give_first_path(division, owner, tried)) {
				division->owners[path] = tenant;
				return true;
			}
		}
	}
	return false;
}

static int paths_of(const struct division *division, const struct tenant *tenant)
{
	int count = 0;

	for (int path = 0; path < division->topology->num_paths; path++)
		count += division->owners[path] == tenant;
	return count;
}

/* This is Sainte-Lague's method, which favours neither the heavy nor the light. */
static void give_spare_path(struct division *division, int path, struct tenant **rivals, int count)
{
	struct tenant *best = NULL;

	for (int i = 0; i < count; i++)
		if (may_use(division, rivals[i], path) &&
		    (!best || weight_of(rivals[i]) * (2 * paths_of(division, best) + 1) >
			      weight_of(best) * (2 * paths_of(division, rivals[i]) + 1)))
			best = rivals[i];
	division->owners[path] = best;
}

/* Returns false if there are not enough for each to have one, or one could not keep to its own. */
static bool divide_paths(struct division *division, struct tenant **rivals, int count)
{
	const struct topology *topology = division->topology;

	for (int i = 0; i < count; i++)
		if (rivals[i]->pathless || !give_first_path(division, rivals[i], &(uint64_t) { 0 }))
			return false;
	for (int path = 0; path < topology->num_paths; path++) {
		struct tenant *owner;

		if (!division->owners[path])
			give_spare_path(division, path, rivals, count);
		owner = division->owners[path];
		if (owner)
			owner->wish.paths |= topology->paths[path] & division->pool &
					     allowed_ports(owner);
	}
	return true;
}

/* Those who already have windows from the operator keep them. */
static void take_turns(uint32_t period_us, struct tenant **rivals, int count)
{
	uint64_t total = 0, sum = 0, spare;
	uint32_t start = 0;
	int takers = 0;

	for (int i = 0; i < count; i++) {
		if (!rivals[i]->own.period_us && !rivals[i]->pin.has_windows) {
			total += weight_of(rivals[i]);
			rivals[takers++] = rivals[i];
		}
	}
	if (takers < 2 || takers > HOMA_MAX_TENANTS)
		return;
	period_us = MAX(period_us, 2U * takers * LEAST_TURN_US);
	spare = period_us - takers * LEAST_TURN_US;
	for (int i = 0; i < takers; i++) {
		struct terms *wish = &rivals[i]->wish;

		sum += weight_of(rivals[i]);
		wish->period_us = period_us;
		wish->num_windows = 1;
		wish->windows[0].start_us = start;
		start = (i + 1) * LEAST_TURN_US + spare * sum / total;
		wish->windows[0].end_us = start;
	}
}

/* Tenants that are pinned to paths keep those, and so do any that may use none of ours. */
static void share_paths(const struct topology *topology, struct tenant **crossers, int count)
{
	struct division division = { .topology = topology };
	uint64_t pinned = 0;
	int rivals = 0;

	for (int path = 0; path < topology->num_paths; path++)
		for (int i = 0; i < count; i++)
			if (topology->paths[path] & crossers[i]->pin.terms.paths &
			    allowed_ports(crossers[i]))
				pinned |= topology->paths[path];
	for (int path = 0; path < topology->num_paths; path++)
		division.pool |= topology->paths[path] & ~pinned;
	for (int i = 0; i < count; i++)
		if (!crossers[i]->pin.has_paths && allowed_ports(crossers[i]) & division.pool)
			crossers[rivals++] = crossers[i];
	if ((rivals < 2 && !pinned) || divide_paths(&division, crossers, rivals))
		return;
	for (int i = 0; pinned && i < rivals; i++)
		crossers[i]->wish.paths = division.pool & allowed_ports(crossers[i]);
	take_turns(topology->period_us, crossers, rivals);
}

void share_core(const struct topology *topology, struct tenant *tenants, int count)
{
	struct tenant **crossers = allocate(count, sizeof(*crossers));
	int crossing = 0;

	for (int i = 0; i < count; i++) {
		tenants[i].wish = tenants[i].pin.terms;
		if (tenants[i].crosses)
			crossers[crossing++] = &tenants[i];
	}
	if (topology->sharing == SHARE_PATHS)
		share_paths(topology, crossers, crossing);
	else if (topology->sharing == SHARE_TURNS)
		take_turns(topology->period_us, crossers, crossing);
	free(crossers);
}
