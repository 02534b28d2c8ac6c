/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A group's plan, and its link to the host's agent. */
#ifndef COLLECTIVES_STEER_H
#define COLLECTIVES_STEER_H

#include "state.h"

uint64_t steer_hash(const struct homa_plan *plan, int size);

/* The group has joined. */
void steer_start(struct homa_group *group, const struct homa_name *names);
void steer_stop(struct homa_group *group);
void steer_tick(struct homa_group *group, int64_t now);

/* As a collective begins, and as it ends well. */
void steer_propose(struct homa_group *group);
void steer_decide(struct homa_group *group);

/* NULL means the default, until the agent's is agreed. */
void steer_fix(struct homa_group *group, const struct homa_plan *plan);

#endif /* COLLECTIVES_STEER_H */
