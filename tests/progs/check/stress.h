/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef STRESS_H
#define STRESS_H

#include "host.h"

#define STRESS_NODES	2
#define STRESS_ACTIONS	20

/* In memory that the supervisor shares with its workers */
struct tally {
	atomic_long workers, messages, failures, placed;
	atomic_long actions[STRESS_ACTIONS];
};

/* Abuses sockets in the current host until it is killed. */
__noreturn void stress_worker(u64 seed, struct tally *tally);

/* Whether every kind of abuse has taken place */
bool stress_complete(const struct tally *tally);
void stress_report(const struct tally *tally);

#endif
