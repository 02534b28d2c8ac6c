/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Sends and receives between two ranks. */
#ifndef COLLECTIVES_PAIR_H
#define COLLECTIVES_PAIR_H

#include "state.h"

/* Its lane is ready when it is done. */
void pair_begin(struct homa_work *work);

/* Takes over an announcement or a clearance. */
void pair_handle(struct homa_group *group, struct note *note);

/* Forgets all that waits. */
void pair_cancel(struct homa_group *group);

#endif /* COLLECTIVES_PAIR_H */
