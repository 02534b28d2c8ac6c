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

/* After a system call has failed, tells whether to repeat it. If not, errno says why. */
bool libhoma_carries_on(const struct homa_socket *sock, const struct patience *patience)
{
	bool carry_on;

	if (errno != EINTR)
		return false;
	carry_on = !patience->heeds_signals ||
		   (sock->carry_on && sock->carry_on(sock->carry_on_arg));
	errno = EINTR;
	return carry_on;
}

/* Hands @op to the kernel, which may have to wait for send memory. */
int libhoma_start(const struct homa_socket *sock, struct homa_send_op *op,
		  const struct patience *patience)
{
	do {
		struct homa_exchange_args args = {
			.num_sends = 1,
			.flags = HOMA_EXCHANGE_TIMED,
			.sends = (uintptr_t)op,
			.timeout_ns = libhoma_time_left(patience->deadline),
		};

		libhoma_shorten(op, patience->expiry);
		if (!exchange(sock, &args))
			return 0;
	} while (libhoma_carries_on(sock, patience));
	return -1;
}

/* Waits for the next event of the RPC that @op named. */
int libhoma_await(const struct homa_socket *sock, const struct homa_send_op *op,
		  const struct patience *patience, struct homa_event *event)
{
	do {
		struct homa_exchange_args args = {
			.num_events = 1,
			.flags = HOMA_EXCHANGE_TIMED,
			.events = (uintptr_t)event,
			.only = (uintptr_t)op,
			.timeout_ns = libhoma_time_left(patience->deadline),
		};

		if (!exchange(sock, &args))
			return 0;
	} while (libhoma_carries_on(sock, patience));
	return -1;
}

/*
 * Ends an RPC that nobody else can collect, and waits until the kernel has let go
 * of its buffers. Returns true if that brought a @last event.
 */
bool libhoma_give_up(const struct homa_socket *sock, const struct homa_send_op *op,
		     struct homa_event *last)
{
	static const struct patience endless = { .deadline = NO_DEADLINE };

	if (op->id & 1)
		answer_offer(sock->fd, op->id, &op->peer, NULL, 0, 0);
	else
		ioctl(sock->fd, HOMAIOCABORT, &(struct homa_abort_args){ .id = op->id });

	while (!libhoma_await(sock, op, &endless, last))
		if (is_last(last))
			return true;
	return false;
}

static int start_large(const struct homa_socket *sock, struct homa_send_op *op, int flags,
		       const struct patience *patience)
{
	if (flags || !sock->carry_on)
		return send_op(sock, op, flags);
	if (!libhoma_start(sock, op, patience))
		return 0;
	if (errno != EINTR || !op->id)
		return -1;
	/* The caller cannot tell how far a cancelled reply had got, so each ends its RPC. */
	answer_offer(sock->fd, op->id, &op->peer, NULL, 0, 0);
	return fail(EINTR);
}

/* Sends a message that may not fit in send memory, and returns when it has all been copied. */
int libhoma_send_large(struct homa_socket *sock, struct homa_send_op *op, int flags)
{
	int64_t timeout = flags ? 0 : libhoma_socket_timeout(sock, SO_SNDTIMEO);
	struct patience patience = {
		.deadline = timeout > 0 ? libhoma_now() + timeout : timeout,
		.expiry = libhoma_expiry(libhoma_now(), op->timeout_ns),
		.heeds_signals = sock->carry_on,
	};
	struct homa_event event;

	if (timeout)
		op->flags |= HOMA_SEND_PIECEMEAL;
	if (start_large(sock, op, flags, &patience))
		return -1;
	if (!(op->flags & HOMA_SEND_PIECEMEAL))
		return 0;

	if (libhoma_await(sock, op, &patience, &event)) {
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

void homa_on_signal(struct homa_socket *sock, int (*carry_on)(void *arg), void *arg)
{
	sock->carry_on_arg = arg;
	sock->carry_on = carry_on;
}

int homa_abort(struct homa_socket *sock, uint64_t id, int error)
{
	struct homa_abort_args args = { .id = id, .error = error };

	if (!error)
		libhoma_intake_silence(sock->intake, id);
	return ioctl(sock->fd, HOMAIOCABORT, &args);
}
