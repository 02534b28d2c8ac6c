// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Sending one message, and abandoning it. */
#include "syscall_steps.h"

static __always_inline int send_op(const struct homa_socket *sock, struct homa_send_op *op,
				   int flags)
{
	struct homa_exchange_args args = {
		.num_sends = 1,
		.flags = exchange_flags(flags),
		.sends = (uintptr_t)op,
	};

	return exchange(sock, &args);
}

/* Waits, through any signals, for the next event of the RPC that @op named. */
int libhoma_await(const struct homa_socket *sock, const struct homa_send_op *op,
		  int64_t deadline, struct homa_event *event)
{
	for (;;) {
		struct homa_exchange_args args = {
			.num_events = 1,
			.flags = HOMA_EXCHANGE_TIMED,
			.events = (uintptr_t)event,
			.only = (uintptr_t)op,
			.timeout_ns = libhoma_time_left(deadline),
		};

		if (!exchange(sock, &args))
			return 0;
		if (errno != EINTR)
			return -1;
	}
}

/*
 * Ends an RPC that nobody else can collect, and waits until the kernel has let go
 * of its buffers. Returns true if that brought a @last event.
 */
bool libhoma_give_up(const struct homa_socket *sock, const struct homa_send_op *op,
		     struct homa_event *last)
{
	if (op->id & 1)
		answer_offer(sock->fd, op->id, &op->peer, NULL, 0, 0);
	else
		ioctl(sock->fd, HOMAIOCABORT, &(struct homa_abort_args){ .id = op->id });

	while (!libhoma_await(sock, op, NO_DEADLINE, last))
		if (last->error || last->kind <= HOMA_EVENT_PLACED)
			return true;
	return false;
}

/* Sends a message that may not fit in send memory, and returns when it has all been copied. */
int libhoma_send_large(struct homa_socket *sock, struct homa_send_op *op, int flags)
{
	int64_t timeout = flags ? 0 : libhoma_socket_timeout(sock, SO_SNDTIMEO);
	int64_t deadline = timeout > 0 ? libhoma_now() + timeout : NO_DEADLINE;
	struct homa_event event;

	if (timeout)
		op->flags |= HOMA_SEND_PIECEMEAL;
	if (send_op(sock, op, flags))
		return -1;
	if (!(op->flags & HOMA_SEND_PIECEMEAL))
		return 0;

	if (libhoma_await(sock, op, deadline, &event)) {
		int error = errno;

		libhoma_give_up(sock, op, &event);
		return fail(error);
	}
	/* As with a short reply, what becomes of the client is no failure of the server's. */
	if (op->id & 1 && event.error != EFAULT && event.error != ENOMEM &&
	    event.error != ESHUTDOWN)
		return 0;
	return event.error ? fail(event.error) : 0;
}

static __always_inline int send_any(struct homa_socket *sock, struct homa_send_op *op,
				    const struct iovec *iov, int iovcnt, int flags)
{
	if (unlikely(flags & ~MSG_DONTWAIT))
		return fail(EINVAL);
	if (unlikely(is_large(iov, iovcnt)))
		return libhoma_send_large(sock, op, flags);
	return send_op(sock, op, flags);
}

int homa_send(struct homa_socket *sock, const struct sockaddr *to,
	      const struct iovec *iov, int iovcnt, uint64_t cookie,
	      uint64_t *id, int flags)
{
	struct homa_send_op op;

	if (prepare(&op, 0, to, iov, iovcnt, cookie) || send_any(sock, &op, iov, iovcnt, flags))
		return -1;
	if (id)
		*id = op.id;
	return 0;
}

int homa_reply(struct homa_socket *sock, const struct homa_msg *request,
	       const struct iovec *iov, int iovcnt, int flags)
{
	struct homa_send_op op;

	if (prepare_reply(&op, request, iov, iovcnt))
		return -1;
	return send_any(sock, &op, iov, iovcnt, flags);
}

int homa_abort(struct homa_socket *sock, uint64_t id, int error)
{
	struct homa_abort_args args = { .id = id, .error = error };

	if (!error)
		libhoma_intake_silence(sock->intake, id);
	return ioctl(sock->fd, HOMAIOCABORT, &args);
}
