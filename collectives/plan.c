// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <string.h>

#include "plan.h"

/* About what a link carries while a message crosses the network. */
#define HOP_BYTES	12288

/* Beyond so many ranks, a message to each costs more than the hops of a tree. */
#define FEW_RANKS	16

/* A ring needs parts this long to keep the links busy through its many hops. */
#define RING_PART	262144

void plan_default(struct homa_plan *plan, int size)
{
	struct homa_rule ring = { UINT64_MAX, HOMA_RING, 0 };

	/* An exchange saves a hop over two direct phases, and sends @extra / @size times more. */
	uint64_t extra = (size - 1) * (size - 2);

	if (size > FEW_RANKS)
		plan->rules[0] = (struct homa_rule) { 4 * HOP_BYTES, HOMA_TREE, 0 };
	else
		plan->rules[0] = (struct homa_rule) { extra ? HOP_BYTES * size / extra : RING_PART,
						      HOMA_EXCHANGE, 0 };
	plan->rules[1] = (struct homa_rule) { (uint64_t)size * RING_PART, HOMA_DIRECT, 0 };
	plan->rules[2] = ring;
	plan->rules[3] = ring;
	for (int rank = 0; rank < size; rank++)
		plan->order[rank] = rank;
}

static bool rule_is_valid(const struct homa_rule *rule, int size)
{
	if (rule->algorithm == HOMA_TWO_LEVEL)
		return rule->width && size % rule->width == 0;
	return rule->algorithm < HOMA_TWO_LEVEL;
}

bool plan_is_valid(const struct homa_plan *plan, int size)
{
	bool seen[HOMA_MAX_RANKS];

	for (int i = 0; i < HOMA_PLAN_RULES; i++)
		if (!rule_is_valid(&plan->rules[i], size))
			return false;
	memset(seen, 0, size);
	for (int i = 0; i < size; i++) {
		if (plan->order[i] >= size || seen[plan->order[i]])
			return false;
		seen[plan->order[i]] = true;
	}
	return true;
}

const struct homa_rule *plan_rule(const struct homa_plan *plan, uint64_t bytes)
{
	const struct homa_rule *rule = plan->rules;

	while (rule < plan->rules + HOMA_PLAN_RULES - 1 && rule->up_to < bytes)
		rule++;
	return rule;
}
