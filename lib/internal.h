/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What libhoma's files share. The steps of a short RPC are inline, and take no
 * lock: pool space is always held by one of the caller's messages, so there is no
 * hidden list where it could sit while the program sleeps.
 */
#ifndef LIBHOMA_INTERNAL_H
#define LIBHOMA_INTERNAL_H

#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/cdefs.h>
#include <sys/ioctl.h>

#include "homa.h"

#pragma GCC visibility push(hidden)

#define likely(x)	__builtin_expect(!!(x), 1)
#define unlikely(x)	__builtin_expect(!!(x), 0)

#define MAX_IOVECS	1024
#define NO_OFFERS	SIZE_MAX
#define NO_DEADLINE	(-1)
#define NS_PER_MS	INT64_C(1000000)

struct intake;

struct homa_socket {
	int fd;
	bool fallback;			/* the module lacks HOMAIOCEXCHANGE */
	atomic_bool lends_requests;	/* it has sent a zero-copy request */
	char *pool;
	size_t pool_bytes;
	atomic_size_t limit;
	atomic_size_t memory;		/* that requests may take as they arrive */
	atomic_size_t offer_above;	/* the program sees longer offers */
	atomic_size_t least_offer_above;

	struct intake *_Atomic intake;	/* NULL until offers can come */

	int (*carry_on)(void *arg);	/* see homa_on_signal() */
	void *carry_on_arg;
};

/* What ends a wait that may take several system calls */
struct patience {
	int64_t deadline;		/* of the wait, which then fails with EAGAIN */
	int64_t expiry;			/* of a request that has a timeout_ns */
	bool heeds_signals;		/* unless the socket's hook says to carry on */
};

/* deadline.c: times are nanoseconds of CLOCK_MONOTONIC. */
int64_t libhoma_now(void);
int64_t libhoma_roughly_now(void);
int64_t libhoma_deadline(int64_t rough_start, int64_t timeout);
int64_t libhoma_time_left(int64_t deadline);
int64_t libhoma_expiry(int64_t start, uint64_t timeout);
void libhoma_shorten(struct homa_send_op *op, int64_t expiry);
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

/* send.c */
int libhoma_send_large(struct homa_socket *sock, struct homa_send_op *op, int flags);
bool libhoma_carries_on(const struct homa_socket *sock, const struct patience *patience);
int libhoma_start(const struct homa_socket *sock, struct homa_send_op *op,
		  const struct patience *patience);
int libhoma_await(const struct homa_socket *sock, const struct homa_send_op *op,
		  const struct patience *patience, struct homa_event *event);
bool libhoma_give_up(const struct homa_socket *sock, const struct homa_send_op *op,
		     struct homa_event *last);

#pragma GCC visibility pop

static inline int fail(int error)
{
	errno = error;
	return -1;
}

/*
 * Returns the outcome that @msg holds. On a 32-bit machine, a program built before
 * there was an @error would see that of a failed call as pieces.
 */
static inline int outcome_of(struct homa_msg *msg)
{
	int error = msg->error;

	if (sizeof(void *) == 4 && !(msg->id & 1))
		msg->error = 0;
	return error ? fail(error) : 0;
}

static inline socklen_t address_length(const struct sockaddr *addr)
{
	return addr->sa_family == AF_INET6 ? sizeof(struct sockaddr_in6) :
					     sizeof(struct sockaddr_in);
}

/* With no @iov, this refuses. */
static inline int answer_offer(int fd, uint64_t id, const void *peer, const struct iovec *iov,
			       int iovcnt, uint64_t cookie)
{
	struct homa_accept_args args = {
		.id = id,
		.completion_cookie = cookie,
		.into = (uintptr_t)iov,
		.into_count = iovcnt,
	};

	memcpy(&args.peer, peer, sizeof(args.peer));
	return ioctl(fd, HOMAIOCACCEPT, &args);
}

static __always_inline bool is_large(const struct iovec *iov, int iovcnt)
{
	size_t length = 0;

	if (likely(iovcnt == 1))
		return iov->iov_len > HOMA_MAX_MESSAGE_LENGTH;
	for (int i = 0; i < iovcnt; i++)
		length += iov[i].iov_len;
	return length > HOMA_MAX_MESSAGE_LENGTH;
}

/* Lists the pool offsets of @msg, and returns how many; or -1 if it is in a mapping instead. */
static __always_inline int list_pieces(const struct homa_socket *sock, const struct homa_msg *msg,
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

static inline bool is_last(const struct homa_event *event)
{
	return event->error || event->kind <= HOMA_EVENT_PLACED;
}

static __always_inline void deliver_from_pool(const struct homa_socket *sock,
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

#endif /* LIBHOMA_INTERNAL_H */
