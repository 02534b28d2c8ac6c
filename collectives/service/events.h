/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What both of the daemon's loops wait with. */
#ifndef HOMAD_EVENTS_H
#define HOMAD_EVENTS_H

#include <poll.h>

/* Returns a descriptor that SIGTERM, SIGINT and SIGHUP make readable. */
int catch_signals(void);

/* Returns one that has come, or 0. */
int next_signal(int fd);

/* @until is a time of now_ms(). */
void wait_for_events(struct pollfd *fds, int count, double until);

#endif /* HOMAD_EVENTS_H */
