/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A job's group in Homa's library. Any failure ends the process. */
#ifndef BENCH_COLLECTIVES_GROUP_H
#define BENCH_COLLECTIVES_GROUP_H

#include <stdbool.h>

#include "homa_collectives.h"

void group_must(struct homa_group *group, int result, const char *call);

struct homa_group *group_open(void);
void group_join(struct homa_group *group, int rank);

/* Says whether the plan in force differs from @plan, and leaves it there. */
bool group_plan_changed(struct homa_group *group, struct homa_plan *plan);

/* Follows group_join(), and returns once the service's plan is in force. */
void group_await_plan(struct homa_group *group);

#endif
