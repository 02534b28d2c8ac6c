// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Choosing which messages a socket takes, and where they land. */
#include <sys/param.h>

#include "internal.h"

static int configure(struct homa_socket *sock, size_t limit, size_t above)
{
	/* The pool holds no more than this, so the library takes the offers in between. */
	struct homa_large_args args = {
		.limit = limit,
		.offer_above = above < HOMA_MAX_MESSAGE_LENGTH ? above : HOMA_MAX_MESSAGE_LENGTH,
	};

	if (sock->fallback)
		return fail(EOPNOTSUPP);
	if (libhoma_intake_open(sock) ||
	    setsockopt(sock->fd, IPPROTO_HOMA, SO_HOMA_LARGE, &args, sizeof(args)))
		return -1;
	sock->limit = limit;
	if (above < sock->least_offer_above)
		sock->least_offer_above = above;
	sock->offer_above = above;
	return 0;
}

int homa_take_large(struct homa_socket *sock, size_t limit)
{
	struct homa_large_args args = {};
	socklen_t size = sizeof(args);
	uint64_t bytes = limit;

	if (limit && limit < HOMA_MAX_MESSAGE_LENGTH)
		return fail(EINVAL);
	if (!sock->fallback && getsockopt(sock->fd, IPPROTO_HOMA, SO_HOMA_LARGE, &args, &size))
		return -1;
	/* The kernel's figure is a quarter of a cgroup, and these are messages that we read. */
	sock->memory = MAX(MIN(2 * args.affordable, SIZE_MAX), HOMA_MAX_MESSAGE_LENGTH);
	if (!limit)
		bytes = MIN(sock->memory, HOMA_DEFAULT_LIMIT);
	return configure(sock, MIN(bytes, HOMA_MAX_LARGE_LENGTH), sock->offer_above);
}

int homa_take_offers(struct homa_socket *sock, size_t above)
{
	return configure(sock, sock->limit, above);
}

int homa_accept(struct homa_socket *sock, const struct homa_msg *offer,
		const struct iovec *iov, int iovcnt, uint64_t cookie)
{
	if (iovcnt <= 0)
		return fail(EINVAL);
	return answer_offer(sock->fd, offer->id, &offer->peer, iov, iovcnt, cookie);
}

int homa_refuse(struct homa_socket *sock, const struct homa_msg *msg)
{
	return answer_offer(sock->fd, msg->id, &msg->peer, NULL, 0, 0);
}
