/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A memory cgroup for the case, which is removed when the case ends. */
#ifndef CGROUP_H
#define CGROUP_H

void join_cgroup(void);
void leave_cgroup(void);

/* The path lasts until the next call. */
const char *cgroup_file(const char *name);
long memory_current(void);

#endif
