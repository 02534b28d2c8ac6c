/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Plans as data. The library and the planner share these pure functions. */
#ifndef COLLECTIVES_PLAN_H
#define COLLECTIVES_PLAN_H

#include <stdbool.h>

#include "homa_collectives.h"

/* Only the first @size entries of a plan's order count. */
void plan_default(struct homa_plan *plan, int size);
bool plan_is_valid(const struct homa_plan *plan, int size);

const struct homa_rule *plan_rule(const struct homa_plan *plan, uint64_t bytes);

#endif /* COLLECTIVES_PLAN_H */
