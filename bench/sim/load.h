/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The applications: on each host, cp_node's client and a server that answers at once. */
#ifndef SIM_LOAD_H
#define SIM_LOAD_H

#include "samples.h"

void load_start(void);

/* Counts those of the warm-up too. */
long load_unanswered(void);

const struct samples *load_samples(int host);

#endif
