/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What all of the provider's libfabric objects have in common. */
#ifndef PROVIDER_OBJECT_H
#define PROVIDER_OBJECT_H

#include <pthread.h>
#include <stdatomic.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_errno.h>

#include "homa.h"

/* Fills the slots of operations that we do not offer. */
static inline ssize_t unsupported(void)
{
	return -FI_ENOSYS;
}

#define UNSUPPORTED	((void *)unsupported)

#define FID_OPS(close_function) {		\
	.size = sizeof(struct fi_ops),		\
	.close = (close_function),		\
	.bind = UNSUPPORTED,			\
	.control = UNSUPPORTED,			\
	.ops_open = UNSUPPORTED,		\
}

/*
 * @lock guards everything under the domain. The calls that come from libfabric
 * take it, and the functions below them expect it to be held. An object cannot
 * be closed until @users, the number of objects that depend on it, is zero.
 */
struct domain {
	struct fid_domain fid;
	struct fabric *fabric;
	pthread_mutex_t lock;
	union homa_addr addr;		/* its port is 0 */
	atomic_int users;
};

#endif /* PROVIDER_OBJECT_H */
