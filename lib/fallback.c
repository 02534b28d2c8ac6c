// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * HOMAIOCEXCHANGE made of older system calls, for messages of up to 1 MB. It
 * serves other implementations, and an older module that stays loaded after an
 * upgrade.
 */
#include <limits.h>
#include <poll.h>
#include <sys/param.h>

#include "internal.h"

static int send_until(int fd, const struct msghdr *header, int64_t deadline)
{
	struct pollfd writable = { .fd = fd, .events = POLLOUT };

	for (;;) {
		int64_t left = libhoma_time_left(deadline);

		if (!left)
			return fail(EAGAIN);
		if (poll(&writable, 1, left < 0 ? -1 : MIN(left / NS_PER_MS + 1, INT_MAX)) < 0)
			return -1;
		if (sendmsg(fd, header, MSG_DONTWAIT) >= 0)
			return 0;
		if (errno != EAGAIN)
			return -1;
	}
}

/* After sendmsg() has failed, waits up to @timeout for send memory if that was the reason. */
static int send_later(int fd, const struct msghdr *header, int64_t timeout)
{
	if (errno != EAGAIN || !timeout)
		return -1;
	return send_until(fd, header, timeout < 0 ? NO_DEADLINE : libhoma_now() + timeout);
}

static int send_one(int fd, struct homa_send_op *op, const struct homa_exchange_args *args)
{
	struct homa_sendmsg_args control = {
		.id = op->id,
		.completion_cookie = op->completion_cookie,
		.flags = op->flags & HOMA_SEND_PRIVATE ? HOMA_SENDMSG_PRIVATE : 0,
	};
	/* msg_controllen stays 0, so that the kernel can write the id back. */
	struct msghdr header = {
		.msg_name = &op->peer,
		.msg_namelen = address_length((struct sockaddr *)&op->peer),
		.msg_iov = (struct iovec *)(uintptr_t)op->data,
		.msg_iovlen = op->data_count,
		.msg_control = &control,
	};

	if (op->flags & HOMA_SEND_ZEROCOPY || op->into_count || op->timeout_ns)
		return fail(EOPNOTSUPP);
	if (is_large(header.msg_iov, op->data_count))
		return fail(EMSGSIZE);
	if (sendmsg(fd, &header, args->flags ? MSG_DONTWAIT : 0) < 0 &&
	    send_later(fd, &header, args->timeout_ns))
		return -1;
	op->id = control.id;
	op->flags &= ~HOMA_SEND_PIECEMEAL;
	return 0;
}

static int receive_one(int fd, const struct homa_exchange_args *args,
		       const struct homa_release_args *pieces)
{
	const struct homa_send_op *only = (void *)(uintptr_t)args->only;
	struct homa_event *event = (void *)(uintptr_t)args->events;
	struct homa_wait_args wait = {
		.recv.num_bpages = pieces->num_bpages,
		.timeout_ns = args->timeout_ns,
	};
	struct msghdr header = {
		.msg_name = &event->peer,
		.msg_namelen = sizeof(event->peer),
		.msg_control = &wait.recv,
		.msg_controllen = sizeof(wait.recv),
	};
	ssize_t length;

	memcpy(wait.recv.bpage_offsets, pieces->bpage_offsets, sizeof(pieces->bpage_offsets));
	*event = (struct homa_event){ .kind = HOMA_EVENT_POOL };
	if (only) {
		wait.recv.id = only->id;
		event->peer = only->peer;
		length = ioctl(fd, HOMAIOCWAIT, &wait);
	} else {
		length = recvmsg(fd, &header, args->flags ? MSG_DONTWAIT : 0);
	}
	if (length < 0 && (only || !wait.recv.id))
		return -1;

	event->id = wait.recv.id;
	event->completion_cookie = wait.recv.completion_cookie;
	event->error = length < 0 ? errno : 0;
	event->length = length < 0 ? 0 : length;
	memcpy(event->bpage_offsets, wait.recv.bpage_offsets, sizeof(event->bpage_offsets));
	return 0;
}

int libhoma_fallback(const struct homa_socket *sock, struct homa_exchange_args *args)
{
	const uint32_t *offsets = (void *)(uintptr_t)args->releases;
	struct homa_send_op *ops = (void *)(uintptr_t)args->sends;
	const struct homa_exchange_args asked = *args;
	struct homa_release_args pieces = {};

	args->num_releases = 0;
	args->num_events = 0;
	for (args->num_sends = 0; args->num_sends < asked.num_sends; args->num_sends++)
		if (send_one(sock->fd, &ops[args->num_sends], args))
			return -1;

	/* The last pieces go with the receiving call, since not every module has the ioctl. */
	while (args->num_releases < asked.num_releases) {
		if (pieces.num_bpages == HOMA_MAX_BPAGES) {
			if (ioctl(sock->fd, HOMAIOCRELEASE, &pieces))
				return -1;
			pieces.num_bpages = 0;
		}
		pieces.bpage_offsets[pieces.num_bpages++] = offsets[args->num_releases++];
	}
	if (!asked.num_events)
		return pieces.num_bpages ? ioctl(sock->fd, HOMAIOCRELEASE, &pieces) : 0;
	if (receive_one(sock->fd, args, &pieces))
		return -1;
	args->num_events = 1;
	return 0;
}
