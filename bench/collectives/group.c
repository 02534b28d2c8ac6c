// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <err.h>
#include <string.h>
#include <unistd.h>

#include "group.h"
#include "team.h"

#define TIMEOUT_MS	10000
#define PLAN_TRIES	200
#define PLAN_PAUSE_US	10000

void group_must(struct homa_group *group, int result, const char *call)
{
	if (result < 0)
		err(1, "%s (%s)", call, homa_group_error(group, NULL) ?: "the group is sound");
}

struct homa_group *group_open(void)
{
	struct homa_group *group = homa_group_open("eth0", NULL, 0);

	if (!group)
		err(1, "homa_group_open");
	homa_group_set_timeout(group, TIMEOUT_MS);
	return group;
}

void group_join(struct homa_group *group, int rank)
{
	struct homa_name name, names[MOST_HOSTS];

	homa_group_name(group, &name);
	team_gather(&name, sizeof(name), rank, names);
	group_must(group, homa_group_join(group, names, team.hosts), "homa_group_join");
}

bool group_plan_changed(struct homa_group *group, struct homa_plan *plan)
{
	struct homa_plan old = *plan;

	group_must(group, homa_group_get_plan(group, plan), "homa_group_get_plan");
	return memcmp(old.rules, plan->rules, sizeof(old.rules)) ||
	       memcmp(old.order, plan->order, team.hosts * sizeof(*old.order));
}

/* A plan takes effect only as a collective ends. */
void group_await_plan(struct homa_group *group)
{
	struct homa_plan plan;

	group_must(group, homa_group_get_plan(group, &plan), "homa_group_get_plan");
	for (int i = 0; i < PLAN_TRIES; i++) {
		usleep(PLAN_PAUSE_US);
		group_must(group, homa_barrier(group, NULL), "homa_barrier");
		if (group_plan_changed(group, &plan))
			return;
	}
	errx(1, "no plan came from the service");
}
