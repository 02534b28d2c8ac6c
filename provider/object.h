/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What all of the provider's libfabric objects have in common. */
#ifndef PROVIDER_OBJECT_H
#define PROVIDER_OBJECT_H

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>
#include <sys/random.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_errno.h>

#include "compat.h"
#include "homa.h"

/* Fills the slots of operations that we do not offer. */
static inline ssize_t unsupported(void)
{
	return -FI_ENOSYS;
}

#define UNSUPPORTED	((void *)unsupported)

#define FID_OPS(close_function, bind_function, control_function) {	\
	.size = sizeof(struct fi_ops),					\
	.close = (close_function),					\
	.bind = (bind_function),					\
	.control = (control_function),					\
	.ops_open = UNSUPPORTED,					\
}

/* Taking such a lock twice fails, as when a signal handler interrupts us and calls exit(). */
#define CHECKED_LOCK	PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP

LIST_HEAD(endpoint_list, endpoint);

/* An object cannot be closed until its @users, the objects that depend on it, have been. */
struct fabric {
	struct fid_fabric fid;
	atomic_int users;
};

/*
 * @lock guards everything under the domain. The calls that come from libfabric
 * take it, and the functions below them expect it to be held.
 */
struct domain {
	struct fid_domain fid;
	struct fabric *fabric;
	pthread_mutex_t lock;
	union homa_addr addr;		/* its port is 0 */
	int mr_mode;
	void *regions;			/* a tsearch() tree, by key */
	struct endpoint_list endpoints;
	atomic_int users;
};

static inline uint64_t random_u64(void)
{
	uint64_t value;

	/* A read this short fails only if a signal comes while Linux boots. */
	while (getrandom(&value, sizeof(value), 0) < 0 && errno == EINTR)
		;
	return value;
}

/* Orders the nodes of a tsearch() tree that start with a 64-bit key. */
static inline int compare_keys(const void *left, const void *right)
{
	const uint64_t *x = left, *y = right;

	return (*x > *y) - (*x < *y);
}

/* For tdestroy(), if the tree does not own its nodes */
static inline void keep_node(void *node)
{
}

#endif /* PROVIDER_OBJECT_H */
