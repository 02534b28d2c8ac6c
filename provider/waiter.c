// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Sleeping until a queue or a counter has news, or one of its endpoints needs progress. */
#include <errno.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "waiter.h"

static int watch(const struct waiter *waiter, int fd)
{
	struct epoll_event event = { .events = EPOLLIN };

	return fd < 0 || epoll_ctl(waiter->epoll_fd, EPOLL_CTL_ADD, fd, &event) ? errno : 0;
}

static int open_descriptors(struct waiter *waiter)
{
	int error;

	waiter->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (waiter->epoll_fd < 0)
		return errno;
	waiter->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	error = watch(waiter, waiter->wake_fd);
	if (error)
		return error;
	waiter->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	return watch(waiter, waiter->timer_fd);
}

bool waiter_kind_offered(enum fi_wait_obj kind)
{
	return kind == FI_WAIT_NONE || kind == FI_WAIT_UNSPEC || kind == FI_WAIT_FD ||
	       kind == FI_WAIT_YIELD;
}

int waiter_open(struct waiter *waiter, struct domain *domain, enum fi_wait_obj kind)
{
	int error;

	if (!waiter_kind_offered(kind))
		return ENOSYS;
	*waiter = (struct waiter) {
		.domain = domain,
		.epoll_fd = -1,
		.wake_fd = -1,
		.timer_fd = -1,
		.news = PTHREAD_COND_INITIALIZER,
	};
	domain->users++;
	error = kind == FI_WAIT_NONE ? 0 : open_descriptors(waiter);
	if (error)
		waiter_close(waiter);
	return error;
}

/* Takes the domain's lock. */
int waiter_close(struct waiter *waiter)
{
	int fds[] = { waiter->epoll_fd, waiter->wake_fd, waiter->timer_fd };
	bool busy;

	pthread_mutex_lock(&waiter->domain->lock);
	busy = !LIST_EMPTY(&waiter->bindings);
	pthread_mutex_unlock(&waiter->domain->lock);
	if (busy)
		return EBUSY;
	for (size_t i = 0; i < sizeof(fds) / sizeof(*fds); i++)
		if (fds[i] >= 0)
			close(fds[i]);
	waiter->domain->users--;
	return 0;
}

/* Answers fi_control() for an object whose news make @fd readable. */
int waiter_control(int fd, int command, void *arg)
{
	switch (command) {
	case FI_GETWAIT:
		if (fd < 0)
			return ENODATA;
		*(int *)arg = fd;
		return 0;
	case FI_GETWAITOBJ:
		*(enum fi_wait_obj *)arg = fd < 0 ? FI_WAIT_NONE : FI_WAIT_FD;
		return 0;
	default:
		return ENOSYS;
	}
}

int waiter_bind(struct waiter *waiter, struct binding *binding, struct endpoint *ep, int fd)
{
	int error = waiter->epoll_fd < 0 ? 0 : watch(waiter, fd);

	if (error)
		return error;
	*binding = (struct binding) { .waiter = waiter, .ep = ep, .fd = fd };
	LIST_INSERT_HEAD(&waiter->bindings, binding, link);
	return 0;
}

void waiter_unbind(struct binding *binding)
{
	if (!binding->waiter)
		return;
	if (binding->waiter->epoll_fd >= 0)
		epoll_ctl(binding->waiter->epoll_fd, EPOLL_CTL_DEL, binding->fd, NULL);
	LIST_REMOVE(binding, link);
	binding->waiter = NULL;
}

/* Makes @epoll_fd readable at the next news, and after @ms at the latest. */
void waiter_arm(struct waiter *waiter, int ms)
{
	struct itimerspec timer = { .it_value = { ms / 1000, ms % 1000 * 1000000 } };
	eventfd_t stale;

	eventfd_read(waiter->wake_fd, &stale);
	timerfd_settime(waiter->timer_fd, 0, &timer, NULL);
	waiter->armed = true;
}

static void follow(struct waiter *waiter, int ms)
{
	struct timespec until;

	clock_gettime(CLOCK_MONOTONIC, &until);
	until.tv_nsec += ms % 1000 * 1000000;
	until.tv_sec += ms / 1000 + until.tv_nsec / 1000000000;
	until.tv_nsec %= 1000000000;
	pthread_cond_clockwait(&waiter->news, &waiter->domain->lock, CLOCK_MONOTONIC, &until);
}

/*
 * Sleeps for at most @ms, without the domain's lock. Only one thread polls, because a
 * second could take the wake-up that was meant for the first.
 */
void waiter_sleep(struct waiter *waiter, int ms)
{
	struct epoll_event event;

	if (waiter->polling) {
		follow(waiter, ms);
		return;
	}
	waiter_arm(waiter, ms);
	waiter->polling = true;
	pthread_mutex_unlock(&waiter->domain->lock);
	epoll_wait(waiter->epoll_fd, &event, 1, ms);
	pthread_mutex_lock(&waiter->domain->lock);
	waiter->polling = false;
	pthread_cond_broadcast(&waiter->news);
}

void waiter_wake(struct waiter *waiter)
{
	if (waiter->armed)
		eventfd_write(waiter->wake_fd, 1);
	waiter->armed = false;
}
