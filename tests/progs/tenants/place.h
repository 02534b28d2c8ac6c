/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The namespaces and cgroups that decide whose a socket is. */
#ifndef PLACE_H
#define PLACE_H

#include <homa.h>

#define COUNT(array)	(sizeof(array) / sizeof(*(array)))
#define CGROUPS		"/sys/fs/cgroup"

/* Moves this thread to a namespace of the rig. */
void enter_netns(const char *name);

/* Moves this process to a cgroup such as "/a/b", which it makes if need be. */
void enter_cgroup(const char *path);

/* Opens a socket in the thread's namespace and in @cgroup, and returns to the root cgroup. */
struct homa_socket *open_in_cgroup(const char *cgroup, int family, int port);

union homa_addr address_of(const char *host, int family, int port);
void set_option(struct homa_socket *sock, int name, unsigned int value);

/* Returns a packet socket for the frames that arrive in @netns, with room for all of a test's. */
int open_tap(const char *netns);

#endif /* PLACE_H */
