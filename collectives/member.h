/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Opens and closes members, and sees them through forks and exit. */
#ifndef COLLECTIVES_MEMBER_H
#define COLLECTIVES_MEMBER_H

#include "state.h"

/* Returns a member whose only group is @group, or NULL with errno. */
struct member *member_open(const char *interface, struct homa_group *group);

/* The last group has gone. The caller holds no lock. */
void member_close(struct member *member);

/* Fails with EBADF in a forked child. */
int member_lock(struct member *member);

/* Returns 0, or -1 with errno set to @error if that is not 0. */
int member_unlock(struct member *member, int error);

#endif /* COLLECTIVES_MEMBER_H */
