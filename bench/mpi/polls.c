// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Tells idle.c of each look that Open MPI takes at the network: poll() or
 * epoll_wait() for its own TCP, and fi_cq_read() for any libfabric provider.
 * sched_yield() would not do: a blocking send over libfabric never calls it, and
 * over TCP it is called even when the wait has just ended.
 */
#undef _FORTIFY_SOURCE	/* which would define poll() */
#include <dlfcn.h>
#include <poll.h>
#include <rdma/fi_domain.h>
#include <sys/epoll.h>

#include "idle.h"

/* Open MPI opens one of each. */
static struct fi_ops_fabric *real_fabric, fabric_ops;
static struct fi_ops_domain *real_domain, domain_ops;
static struct fi_ops_cq *real_cq, cq_ops;

int poll(struct pollfd *fds, nfds_t count, int ms)
{
	struct timespec limit = { ms / 1000, ms % 1000 * 1000000L };
	int ready = ppoll(fds, count, ms < 0 ? NULL : &limit, NULL);

	if (!ms && ready >= 0 && !real_cq)
		idle_after_poll(ready);
	return ready;
}

int epoll_wait(int fd, struct epoll_event *events, int most, int ms)
{
	/* cppcheck-suppress nullPointer */
	int ready = epoll_pwait(fd, events, most, ms, NULL);

	if (!ms && ready >= 0 && !real_cq)
		idle_after_poll(ready);
	return ready;
}

static ssize_t read_cq(struct fid_cq *cq, void *entries, size_t most)
{
	ssize_t result = real_cq->read(cq, entries, most);

	idle_after_poll(result != -FI_EAGAIN);
	return result;
}

static int open_cq(struct fid_domain *domain, struct fi_cq_attr *attr,
		   struct fid_cq **cq, void *context)
{
	int error = real_domain->cq_open(domain, attr, cq, context);

	if (error)
		return error;
	real_cq = (*cq)->ops;
	cq_ops = *real_cq;
	cq_ops.read = read_cq;
	(*cq)->ops = &cq_ops;
	return 0;
}

static int open_domain(struct fid_fabric *fabric, struct fi_info *info,
		       struct fid_domain **domain, void *context)
{
	int error = real_fabric->domain(fabric, info, domain, context);

	if (error)
		return error;
	real_domain = (*domain)->ops;
	domain_ops = *real_domain;
	domain_ops.cq_open = open_cq;
	(*domain)->ops = &domain_ops;
	return 0;
}

int fi_fabric(struct fi_fabric_attr *attr, struct fid_fabric **fabric, void *context)
{
	/* A plug-in loaded libfabric, so RTLD_NEXT may not reach it. */
	typeof(fi_fabric) *real = dlsym(dlopen("libfabric.so.1", RTLD_LAZY), "fi_fabric");
	static int depth;
	int error;

	depth++;
	error = real(attr, fabric, context);
	/* A layered provider opens a fabric of its own, which is left alone. */
	if (--depth || error)
		return error;
	real_fabric = (*fabric)->ops;
	fabric_ops = *real_fabric;
	fabric_ops.domain = open_domain;
	(*fabric)->ops = &fabric_ops;
	return 0;
}
