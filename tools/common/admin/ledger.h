/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The kernel has one set of terms for a tenant. While the planner's are in force, the ledger
 * keeps the operator's own. All agents on a kernel share it with homactl, under a lock.
 */
#ifndef HOMA_TOOLS_LEDGER_H
#define HOMA_TOOLS_LEDGER_H

#include "terms.h"

struct ledger;

/* Takes the lock and reads the policy. Warns and returns NULL if it cannot. */
struct ledger *ledger_open(void);

/* Puts in force what is wished for now, restores the rest, and unlocks. */
void ledger_close(struct ledger *ledger);

/* Returns false if there is no such tenant. */
bool ledger_own_terms(struct ledger *ledger, const char *tenant, struct terms *own);

/* Replaces all that @agent has wished for by these rows of a name and terms, for @lease_ms. */
void ledger_wish(struct ledger *ledger, const char *agent, json_object *wishes, int lease_ms);

/*
 * Between these the operator's own terms are in force, so a change is made to those. The first
 * returns NULL, which the second takes, if no agent has run.
 */
struct ledger *ledger_suspend(void);
void ledger_resume(struct ledger *ledger);

#endif /* HOMA_TOOLS_LEDGER_H */
