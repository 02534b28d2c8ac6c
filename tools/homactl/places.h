/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Where a tenant lives: in a cgroup, or in a network namespace. */
#ifndef HOMACTL_PLACES_H
#define HOMACTL_PLACES_H

#include <stdbool.h>
#include <stdint.h>

/* Returns a new string, "/" or "/a/b", or NULL if @text cannot name a cgroup. */
char *cgroup_path(const char *text);
bool cgroup_exists(const char *path);

/* @name is one from "ip netns", or a path if it has a slash. Returns 0 or an errno. */
int netns_cookie(const char *name, uint64_t *cookie);

#endif /* HOMACTL_PLACES_H */
