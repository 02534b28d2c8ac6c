// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Homa's library. "own" leaves the plan to it, and "steered" waits for the service's. The number
 * after "two-level" is its width.
 */
#include <err.h>
#include <stdio.h>
#include <string.h>

#include "backend.h"
#include "group.h"
#include "slow_clock.h"
#include "team.h"

static const char *const algorithms[] = {
	[HOMA_EXCHANGE] = "exchange",
	[HOMA_DIRECT] = "direct",
	[HOMA_TREE] = "tree",
	[HOMA_RING] = "ring",
	[HOMA_TWO_LEVEL] = "two-level",
	NULL
};

static struct homa_group *group;

void backend_start(void)
{
	await_slow_clock();
}

static void force(const char *algorithm, int width)
{
	struct homa_rule rule = { .up_to = UINT64_MAX, .width = width };
	struct homa_plan plan;

	while (strcmp(algorithms[rule.algorithm], algorithm))
		if (!algorithms[++rule.algorithm])
			errx(2, "Homa has no algorithm '%s'", algorithm);
	for (int i = 0; i < HOMA_PLAN_RULES; i++)
		plan.rules[i] = rule;
	for (int rank = 0; rank < team.hosts; rank++)
		plan.order[rank] = rank;
	group_must(group, homa_group_set_plan(group, &plan, NULL), "homa_group_set_plan");
}

static void print_plan(void)
{
	struct homa_plan plan;

	group_must(group, homa_group_get_plan(group, &plan), "homa_group_get_plan");
	printf("plan");
	for (int i = 0; i < HOMA_PLAN_RULES; i++)
		printf(" %s:%u", algorithms[plan.rules[i].algorithm], plan.rules[i].width);
	for (int i = 0; i < team.hosts; i++)
		printf(" %d", plan.order[i]);
	printf("\n");
}

void backend_group(int rank, const char *algorithm, int number)
{
	backend_stop();
	group = group_open();
	group_join(group, rank);
	if (!strcmp(algorithm, "steered"))
		group_await_plan(group);
	else if (strcmp(algorithm, "own"))
		force(algorithm, number);
	if (!team.host)
		print_plan();
}

void backend_prepare(float *data, size_t count)
{
}

void backend_all_reduce(float *data, size_t count)
{
	group_must(group, homa_all_reduce(group, data, data, count, HOMA_FLOAT32, HOMA_SUM, NULL),
		   "homa_all_reduce");
}

void backend_stop(void)
{
	if (group && homa_group_close(group))
		err(1, "homa_group_close");
	team_wait();
}
