/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef PROVIDER_WAITER_H
#define PROVIDER_WAITER_H

#include <stdbool.h>
#include <rdma/fi_eq.h>

#include "object.h"

/* Ties an endpoint to a queue or a counter, whose readers then make progress on it. */
struct binding {
	LIST_ENTRY(binding) link;
	struct waiter *waiter;
	struct endpoint *ep;
	int fd;
};

LIST_HEAD(binding_list, binding);

/* What queues and counters need for sleeping. The descriptors are -1 with FI_WAIT_NONE. */
struct waiter {
	struct domain *domain;
	struct binding_list bindings;
	int epoll_fd;			/* has the endpoints' sockets, and these two */
	int wake_fd;
	int timer_fd;
	bool armed;			/* somebody may be asleep on @epoll_fd */
	bool polling;			/* a thread of ours is, so others wait on @news */
	pthread_cond_t news;
};

bool waiter_kind_offered(enum fi_wait_obj kind);
int waiter_open(struct waiter *waiter, struct domain *domain, enum fi_wait_obj kind);
int waiter_close(struct waiter *waiter);
int waiter_control(int fd, int command, void *arg);
int waiter_bind(struct waiter *waiter, struct binding *binding, struct endpoint *ep, int fd);
void waiter_unbind(struct binding *binding);
void waiter_arm(struct waiter *waiter, int ms);
void waiter_sleep(struct waiter *waiter, int ms);
void waiter_wake(struct waiter *waiter);

#endif /* PROVIDER_WAITER_H */
