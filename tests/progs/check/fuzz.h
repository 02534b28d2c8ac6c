/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the generators of bad packets and of bad system calls share. */
#ifndef FUZZ_H
#define FUZZ_H

#include "host.h"

#define SUITE "fuzz"

u32 roll(u32 limit);

/* Mostly values at which something changes. */
u64 awkward_number(void);

/*
 * Calls @step HOMA_FUZZ_STEPS times, with an echo to SERVER_PORT of the current host
 * after every few. Fails if an echo does, or if the module logs anything.
 */
void fuzz(int family, void (*step)(void));

#endif
