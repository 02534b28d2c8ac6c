/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Runs a group's calls. */
#ifndef COLLECTIVES_RUN_H
#define COLLECTIVES_RUN_H

#include "state.h"

/* Takes over a new call. */
void run_add(struct homa_work *work);

/* Does one piece of whatever the group can do now. Returns false if there was none. */
bool run_next(struct homa_group *group);

#endif /* COLLECTIVES_RUN_H */
