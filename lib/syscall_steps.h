/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Making a HOMAIOCEXCHANGE, for the functions that send and receive. */
#ifndef LIBHOMA_SYSCALL_STEPS_H
#define LIBHOMA_SYSCALL_STEPS_H

#include "internal.h"

static __always_inline int exchange(const struct homa_socket *sock, struct homa_exchange_args *args)
{
	if (unlikely(sock->fallback))
		return libhoma_fallback(sock, args);
	return ioctl(sock->fd, HOMAIOCEXCHANGE, args);
}

/* With a timeout_ns of 0, this makes MSG_DONTWAIT. */
static inline uint32_t exchange_flags(int flags)
{
	return flags ? HOMA_EXCHANGE_TIMED : 0;
}

/* Describes a plain message, which is a request if @id is 0. */
static __always_inline int prepare(struct homa_send_op *op, uint64_t id, const struct sockaddr *to,
				   const struct iovec *iov, int iovcnt, uint64_t cookie)
{
	if (unlikely(!to))
		return fail(EINVAL);
	if (unlikely((unsigned int)iovcnt > MAX_IOVECS))
		return fail(EMSGSIZE);
	if (unlikely(!iov))
		return fail(iovcnt ? EFAULT : EINVAL);
	op->id = id;
	op->completion_cookie = cookie;
	op->data = (uintptr_t)iov;
	op->into = 0;
	op->data_count = iovcnt;
	op->into_count = 0;
	op->flags = 0;
	memset(&op->peer, 0, sizeof(op->peer));
	op->reserved = 0;
	op->timeout_ns = 0;
	if (to->sa_family == AF_INET6)
		memcpy(&op->peer, to, sizeof(op->peer.in6));
	else
		memcpy(&op->peer, to, sizeof(op->peer.in4));
	return 0;
}

static __always_inline int prepare_reply(struct homa_send_op *op, const struct homa_msg *request,
					 const struct iovec *iov, int iovcnt)
{
	/* With id 0 the kernel would start a new RPC. */
	if (unlikely(!(request->id & 1)))
		return fail(EINVAL);
	return prepare(op, request->id, &request->peer.sa, iov, iovcnt, 0);
}

static __always_inline int prepare_out(struct homa_socket *sock, struct homa_send_op *op,
				       const struct homa_out *out)
{
	if (unlikely(out->reserved || (out->to && out->request)))
		return fail(EINVAL);
	if (out->request ? prepare_reply(op, out->request, out->iov, out->iovcnt) :
			   prepare(op, 0, out->to, out->iov, out->iovcnt, out->cookie))
		return -1;
	op->timeout_ns = out->timeout_ns;
	if (likely(!(out->flags | out->intocnt)))
		return 0;

	if (out->flags & ~MSG_ZEROCOPY || (unsigned int)out->intocnt > MAX_IOVECS)
		return fail(EINVAL);
	if (out->intocnt) {
		op->into = (uintptr_t)out->into;
		op->into_count = out->intocnt;
	}
	if (out->flags) {
		op->flags = HOMA_SEND_ZEROCOPY;
		op->completion_cookie = out->cookie;
		if (!op->id && !sock->lends_requests)
			sock->lends_requests = true;
	}
	return 0;
}

/* Leaves @msg as a call does that fails before it concerns any RPC. */
static inline int fail_without_rpc(struct homa_socket *sock, struct homa_msg *msg, int error)
{
	homa_release(sock, msg);
	msg->id = 0;
	msg->cookie = 0;
	msg->kind = HOMA_MESSAGE;
	msg->error = 0;
	return fail(error);
}

#endif /* LIBHOMA_SYSCALL_STEPS_H */
