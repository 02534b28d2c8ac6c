/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Who reads a member's socket, and when. Callers hold its lock. */
#ifndef COLLECTIVES_PROGRESS_H
#define COLLECTIVES_PROGRESS_H

#include "state.h"

/* Does all that can be done without waiting. */
void progress_settle(struct member *member);

/*
 * Returns true once @done, or false at @deadline_ms. The lock is dropped while it sleeps, as by
 * a condition variable.
 */
bool progress_until(struct member *member, bool (*done)(const void *arg), const void *arg,
		    int64_t deadline_ms);

/* The caller will not wait, so our own thread must carry on with any calls. */
void progress_hand_over(struct member *member);

/* That thread, which takes the lock itself. It returns when the member has no group. */
void *progress_thread(void *member);

#endif /* COLLECTIVES_PROGRESS_H */
