// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Time limits that last for more than one system call. */
#include <fcntl.h>
#include <sys/time.h>
#include <time.h>

#include "internal.h"

#define NS_PER_SECOND	(1000 * NS_PER_MS)

static int64_t to_ns(const struct timespec *time)
{
	return time->tv_sec * NS_PER_SECOND + time->tv_nsec;
}

int64_t libhoma_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return to_ns(&now);
}

/* Up to a tick behind, but it reads no hardware. Most calls never use the result. */
int64_t libhoma_roughly_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return to_ns(&now);
}

int64_t libhoma_deadline(int64_t rough_start, int64_t timeout)
{
	struct timespec tick;

	if (timeout <= 0)
		return timeout ? NO_DEADLINE : 0;
	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	return rough_start + to_ns(&tick) + timeout;
}

int64_t libhoma_time_left(int64_t deadline)
{
	int64_t left;

	if (deadline <= 0)
		return deadline;
	left = deadline - libhoma_now();
	return left > 0 ? left : 0;
}

/* How long SO_SNDTIMEO or SO_RCVTIMEO lets a call wait: 0 with O_NONBLOCK, -1 for ever. */
int64_t libhoma_socket_timeout(const struct homa_socket *sock, int option)
{
	struct timeval limit = {};
	socklen_t size = sizeof(limit);

	if (fcntl(sock->fd, F_GETFL) & O_NONBLOCK)
		return 0;
	getsockopt(sock->fd, SOL_SOCKET, option, &limit, &size);
	if (!timerisset(&limit) || limit.tv_sec >= INT32_MAX)
		return -1;
	return limit.tv_sec * NS_PER_SECOND + limit.tv_usec * INT64_C(1000);
}
