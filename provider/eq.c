// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Event queues. With no connections, they hold only what the application writes. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

#include "clock.h"
#include "eq.h"
#include "waiter.h"

struct event {
	STAILQ_ENTRY(event) link;
	uint32_t type;
	size_t size;
	char bytes[];
};

STAILQ_HEAD(event_list, event);

struct eq {
	struct fid_eq fid;
	struct fabric *fabric;
	pthread_mutex_t lock;
	struct event_list events;
	int fd;				/* a semaphore that counts them */
};

static struct eq *eq_of(struct fid *fid)
{
	return container_of(fid, struct eq, fid.fid);
}

static void drop_first(struct eq *eq)
{
	struct event *first = STAILQ_FIRST(&eq->events);

	STAILQ_REMOVE_HEAD(&eq->events, link);
	eventfd_read(eq->fd, &(eventfd_t) { 0 });
	free(first);
}

static ssize_t eq_read(struct fid_eq *fid, uint32_t *type, void *buf, size_t size, uint64_t flags)
{
	struct eq *eq = eq_of(&fid->fid);
	ssize_t result = -FI_EAGAIN;
	struct event *first;

	pthread_mutex_lock(&eq->lock);
	first = STAILQ_FIRST(&eq->events);
	if (first && size < first->size) {
		result = -FI_ETOOSMALL;
	} else if (first) {
		*type = first->type;
		memcpy(buf, first->bytes, first->size);
		result = first->size;
		if (!(flags & FI_PEEK))
			drop_first(eq);
	}
	pthread_mutex_unlock(&eq->lock);
	return result;
}

static ssize_t eq_readerr(struct fid_eq *fid, struct fi_eq_err_entry *buf, uint64_t flags)
{
	return -FI_EAGAIN;
}

static ssize_t eq_write(struct fid_eq *fid, uint32_t type, const void *buf, size_t size,
			uint64_t flags)
{
	struct event *event = size <= SSIZE_MAX ? malloc(sizeof(*event) + size) : NULL;
	struct eq *eq = eq_of(&fid->fid);

	if (!event)
		return -FI_ENOMEM;
	*event = (struct event) { .type = type, .size = size };
	memcpy(event->bytes, buf, size);
	pthread_mutex_lock(&eq->lock);
	STAILQ_INSERT_TAIL(&eq->events, event, link);
	eventfd_write(eq->fd, 1);
	pthread_mutex_unlock(&eq->lock);
	return size;
}

static bool is_readable(const struct eq *eq, int timeout)
{
	return poll(&(struct pollfd) { .fd = eq->fd, .events = POLLIN }, 1, timeout) > 0;
}

static ssize_t eq_sread(struct fid_eq *fid, uint32_t *type, void *buf, size_t size, int timeout,
			uint64_t flags)
{
	int64_t deadline = now_ms() + timeout;
	ssize_t result = -FI_EAGAIN;

	/* Another thread may take the event first. */
	while (result == -FI_EAGAIN && is_readable(eq_of(&fid->fid), timeout)) {
		result = eq_read(fid, type, buf, size, flags);
		if (timeout > 0)
			timeout = MAX(deadline - now_ms(), 0);
	}
	return result;
}

int eq_trywait(struct fid *fid)
{
	return is_readable(eq_of(fid), 0) ? EAGAIN : 0;
}

static const char *eq_strerror(struct fid_eq *fid, int error, const void *data, char *buf,
			       size_t size)
{
	return fi_strerror(error);
}

static int eq_control(struct fid *fid, int command, void *arg)
{
	return -waiter_control(eq_of(fid)->fd, command, arg);
}

static int eq_close(struct fid *fid)
{
	struct eq *eq = eq_of(fid);

	while (!STAILQ_EMPTY(&eq->events))
		drop_first(eq);
	close(eq->fd);
	eq->fabric->users--;
	free(eq);
	return 0;
}

static struct fi_ops fid_ops = FID_OPS(eq_close, UNSUPPORTED, eq_control);

static struct fi_ops_eq eq_ops = {
	.size = sizeof(struct fi_ops_eq),
	.read = eq_read,
	.readerr = eq_readerr,
	.write = eq_write,
	.sread = eq_sread,
	.strerror = eq_strerror,
};

int eq_open(struct fid_fabric *fid, struct fi_eq_attr *attr, struct fid_eq **result, void *context)
{
	struct eq *eq;
	int fd;

	if (!waiter_kind_offered(attr->wait_obj))
		return -FI_ENOSYS;
	fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE);
	if (fd < 0)
		return -errno;
	eq = malloc(sizeof(*eq));
	if (!eq) {
		close(fd);
		return -FI_ENOMEM;
	}
	*eq = (struct eq) {
		.fid = { { FI_CLASS_EQ, context, &fid_ops }, &eq_ops },
		.fabric = container_of(fid, struct fabric, fid),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.events = STAILQ_HEAD_INITIALIZER(eq->events),
		.fd = fd,
	};
	eq->fabric->users++;
	*result = &eq->fid;
	return 0;
}
