/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What libhoma's files share. The steps of a short RPC are inline, and take no
 * lock: pool space is always held by one of the caller's messages, so there is no
 * hidden list where it could sit while the program sleeps.
 */
#ifndef LIBHOMA_INTERNAL_H
#define LIBHOMA_INTERNAL_H

#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <sys/ioctl.h>

#include "homa.h"

#pragma GCC visibility push(hidden)

#define likely(x)	__builtin_expect(!!(x), 1)
#define unlikely(x)	__builtin_expect(!!(x), 0)
#define force_inline	inline __attribute__((__always_inline__))

#define MAX_IOVECS	1024
#define NO_OFFERS	SIZE_MAX
#define NO_DEADLINE	(-1)
#define NS_PER_MS	INT64_C(1000000)

struct intake;

struct homa_socket {
	int fd;
	bool fallback;			/* the module lacks HOMAIOCEXCHANGE */
	_Atomic bool lends_requests;	/* it has sent a zero-copy request */
	char *pool;
	size_t pool_bytes;
	struct intake *_Atomic intake;	/* NULL until offers can come */
	_Atomic size_t limit;
	_Atomic size_t offer_above;	/* the program sees longer offers */
	_Atomic size_t least_offer_above;
};

/* deadline.c: times are nanoseconds of CLOCK_MONOTONIC. */
int64_t libhoma_now(void);
int64_t libhoma_roughly_now(void);
int64_t libhoma_deadline(int64_t rough_start, int64_t timeout);
int64_t libhoma_time_left(int64_t deadline);
int64_t libhoma_socket_timeout(const struct homa_socket *sock, int option);

/* fallback.c */
int libhoma_fallback(const struct homa_socket *sock, struct homa_exchange_args *args);

/* intake.c */
enum intake_outcome {
	INTAKE_UNKNOWN,		/* the library did not accept this message */
	INTAKE_ENDED,
	INTAKE_SILENCED,	/* it failed, after homa_abort() with no error */
};

int libhoma_intake_open(struct homa_socket *sock);
void libhoma_intake_close(struct intake *intake);
void libhoma_intake_offer(struct homa_socket *sock, const struct homa_event *offer);
enum intake_outcome libhoma_intake_end(struct intake *intake, const struct homa_event *event,
				       void **bytes);
int libhoma_intake_release(struct intake *intake, const void *bytes);
void libhoma_intake_silence(struct intake *intake, uint64_t id);

/* message.c */
bool libhoma_deliver(struct homa_socket *sock, const struct homa_event *event,
		     struct homa_msg *msg, bool in_call);

/* offer.c */
int libhoma_accept(int fd, uint64_t id, const void *peer, const struct iovec *iov,
		   int iovcnt, uint64_t cookie);

/* send.c */
int libhoma_send_large(struct homa_socket *sock, struct homa_send_op *op, int flags);
int libhoma_await(const struct homa_socket *sock, const struct homa_send_op *op,
		  int64_t deadline, struct homa_event *event);
bool libhoma_give_up(const struct homa_socket *sock, const struct homa_send_op *op,
		     struct homa_event *last);

#pragma GCC visibility pop

static inline int fail(int error)
{
	errno = error;
	return -1;
}

static force_inline int exchange(const struct homa_socket *sock, struct homa_exchange_args *args)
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

static inline socklen_t address_length(const struct sockaddr *addr)
{
	return addr->sa_family == AF_INET6 ? sizeof(struct sockaddr_in6) :
					     sizeof(struct sockaddr_in);
}

/* Describes a plain message, which is a request if @id is 0. */
static force_inline int prepare(struct homa_send_op *op, uint64_t id, const struct sockaddr *to,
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
	if (to->sa_family == AF_INET6)
		memcpy(&op->peer, to, sizeof(op->peer.in6));
	else
		memcpy(&op->peer, to, sizeof(op->peer.in4));
	return 0;
}

static force_inline int prepare_reply(struct homa_send_op *op, const struct homa_msg *request,
				      const struct iovec *iov, int iovcnt)
{
	/* With id 0 the kernel would start a new RPC. */
	if (unlikely(!(request->id & 1)))
		return fail(EINVAL);
	return prepare(op, request->id, &request->peer.sa, iov, iovcnt, 0);
}

static force_inline int prepare_out(struct homa_socket *sock, struct homa_send_op *op,
				    const struct homa_out *out)
{
	if (unlikely(out->reserved[0] | out->reserved[1] || (out->to && out->request)))
		return fail(EINVAL);
	if (out->request ? prepare_reply(op, out->request, out->iov, out->iovcnt) :
			   prepare(op, 0, out->to, out->iov, out->iovcnt, out->cookie))
		return -1;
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

static force_inline bool is_large(const struct iovec *iov, int iovcnt)
{
	size_t length = 0;

	if (likely(iovcnt == 1))
		return iov->iov_len > HOMA_MAX_MESSAGE_LENGTH;
	for (int i = 0; i < iovcnt; i++)
		length += iov[i].iov_len;
	return length > HOMA_MAX_MESSAGE_LENGTH;
}

/* Lists the pool offsets of @msg, and returns how many; or -1 if it is in a mapping instead. */
static force_inline int list_pieces(const struct homa_socket *sock, const struct homa_msg *msg,
				    uint32_t *offsets)
{
	size_t first = (uintptr_t)msg->iov[0].iov_base - (uintptr_t)sock->pool;
	int i;

	if (msg->iovcnt <= 0)
		return 0;
	if (unlikely(first >= sock->pool_bytes))
		return -1;
	offsets[0] = first;
	for (i = 1; unlikely(i < msg->iovcnt) && i < HOMA_MAX_BPAGES; i++)
		offsets[i] = (char *)msg->iov[i].iov_base - sock->pool;
	return i;
}

static inline void mark_released(struct homa_msg *msg)
{
	msg->length = 0;
	msg->iovcnt = 0;
}

static inline bool is_in_pool(const struct homa_event *event)
{
	return event->kind == HOMA_EVENT_POOL && !event->error;
}

static force_inline void deliver_from_pool(const struct homa_socket *sock,
					   const struct homa_event *event, struct homa_msg *msg)
{
	uint32_t left = event->length;
	int i;

	msg->id = event->id;
	msg->cookie = event->completion_cookie;
	memcpy(&msg->peer, &event->peer, sizeof(msg->peer));
	msg->length = left;
	msg->kind = HOMA_MESSAGE;
	msg->error = 0;
	for (i = 0; unlikely(left > HOMA_BPAGE_SIZE); i++, left -= HOMA_BPAGE_SIZE)
		msg->iov[i] = (struct iovec){ sock->pool + event->bpage_offsets[i],
					      HOMA_BPAGE_SIZE };
	msg->iov[i] = (struct iovec){ sock->pool + event->bpage_offsets[i], left };
	msg->iovcnt = i + 1;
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

#endif /* LIBHOMA_INTERNAL_H */
