// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Time limits that last for more than one system call, and those of a server's callers. */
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

/* Up to two ticks behind, but it reads no hardware. Most calls never use the result. */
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
	return rough_start + 2 * to_ns(&tick) + timeout;
}

int64_t libhoma_time_left(int64_t deadline)
{
	int64_t left;

	if (deadline <= 0)
		return deadline;
	left = deadline - libhoma_now();
	return left > 0 ? left : 0;
}

/* When a request's @timeout runs out. One of centuries is as good as none. */
int64_t libhoma_expiry(int64_t start, uint64_t timeout)
{
	if (!timeout || timeout > INT64_MAX / 2)
		return NO_DEADLINE;
	return start + timeout;
}

/* The kernel counts from each system call, so a late one must ask for less. */
void libhoma_shorten(struct homa_send_op *op, int64_t expiry)
{
	uint64_t left = libhoma_time_left(expiry);

	if (left < op->timeout_ns)
		op->timeout_ns = left ? left : 1;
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

int64_t homa_time_left(struct homa_socket *sock, const struct homa_msg *request)
{
	struct homa_time_left_args args = { .id = request->id };

	if (!(request->id & 1))
		return fail(EINVAL);
	if (sock->fallback)
		return fail(EOPNOTSUPP);
	memcpy(&args.peer, &request->peer, sizeof(args.peer));
	return ioctl(sock->fd, HOMAIOCTIMELEFT, &args) ? -1 : args.left_ns;
}
