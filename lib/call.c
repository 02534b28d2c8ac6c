// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A whole RPC, for a thread that waits. A short one takes one system call. */
#include "syscall_steps.h"

#define STILL_READING	(HOMA_SEND_PIECEMEAL | HOMA_SEND_ZEROCOPY)

static int start(struct homa_socket *sock, struct homa_send_op *op, int64_t deadline)
{
	for (;;) {
		struct homa_exchange_args args = {
			.num_sends = 1,
			.flags = HOMA_EXCHANGE_TIMED,
			.sends = (uintptr_t)op,
			.timeout_ns = libhoma_time_left(deadline),
		};

		if (!exchange(sock, &args))
			return 0;
		if (errno != EINTR)
			return -1;
	}
}

static int call_error(int error)
{
	return error == EAGAIN ? ETIMEDOUT : error;
}

/* Fills @response from the RPC's @last event. */
static int conclude(struct homa_socket *sock, const struct homa_send_op *op,
		    struct homa_event *last, struct homa_msg *response)
{
	homa_release(sock, response);
	last->peer = op->peer;
	libhoma_deliver(sock, last, response, true);
	return outcome_of(response);
}

static int abandon(struct homa_socket *sock, const struct homa_send_op *op, int error,
		   struct homa_msg *response)
{
	struct homa_event last;

	/* The response may have won the race. */
	if (!libhoma_give_up(sock, op, &last) || last.error)
		last = (struct homa_event){
			.id = op->id,
			.completion_cookie = op->completion_cookie,
			.error = call_error(error),
		};
	return conclude(sock, op, &last, response);
}

/* Follows an RPC to its end. @event is its first, if @has_event. */
static int follow(struct homa_socket *sock, struct homa_send_op *op, int64_t deadline,
		  struct homa_event *event, bool has_event, struct homa_msg *response)
{
	for (;; has_event = false) {
		/* The request may lie in the response before it. */
		if (!(op->flags & STILL_READING))
			homa_release(sock, response);
		if (!has_event && libhoma_await(sock, op, deadline, event))
			return abandon(sock, op, errno, response);
		if (event->error || event->kind <= HOMA_EVENT_PLACED)
			return conclude(sock, op, event, response);
		if (event->kind == HOMA_EVENT_OFFER)
			libhoma_intake_offer(sock, event);
		op->flags &= ~HOMA_SEND_PIECEMEAL;
	}
}

static int call_in_steps(struct homa_socket *sock, struct homa_send_op *op, int64_t deadline,
			 struct homa_msg *response)
{
	struct homa_event event;

	op->flags |= HOMA_SEND_PIECEMEAL;
	if (start(sock, op, deadline))
		return fail_without_rpc(sock, response, call_error(errno));
	return follow(sock, op, deadline, &event, false, response);
}

/* Goes on from a first system call that did not bring a response in the pool. */
static int resume(struct homa_socket *sock, const struct homa_exchange_args *args, int error,
		  int64_t deadline, struct homa_msg *response)
{
	struct homa_send_op *op = (void *)(uintptr_t)args->sends;

	if (!args->num_sends)
		return error == EINTR ? call_in_steps(sock, op, deadline, response) :
					fail_without_rpc(sock, response, call_error(error));
	mark_released(response);
	if (error && error != EINTR)
		return abandon(sock, op, error, response);
	return follow(sock, op, deadline, (void *)(uintptr_t)args->events, !error, response);
}

static __always_inline int call(struct homa_socket *sock, struct homa_send_op *op, bool simple,
				struct homa_msg *response, int timeout_ms)
{
	int64_t started = timeout_ms > 0 ? libhoma_roughly_now() : 0;
	int64_t timeout = timeout_ms * NS_PER_MS;
	uint32_t offsets[HOMA_MAX_BPAGES];
	int pieces = list_pieces(sock, response, offsets);
	struct homa_event event;
	struct homa_exchange_args args = {
		.num_sends = 1,
		.num_releases = pieces,
		.num_events = 1,
		.flags = HOMA_EXCHANGE_TIMED,
		.sends = (uintptr_t)op,
		.releases = (uintptr_t)offsets,
		.events = (uintptr_t)&event,
		.only = (uintptr_t)op,
		.timeout_ns = timeout,
	};
	int error;

	op->flags |= HOMA_SEND_PRIVATE;
	if (unlikely(!simple || pieces < 0))
		return call_in_steps(sock, op, libhoma_deadline(started, timeout), response);

	error = unlikely(exchange(sock, &args)) ? errno : 0;
	if (unlikely(error || !is_in_pool(&event)))
		return resume(sock, &args, error, libhoma_deadline(started, timeout), response);
	deliver_from_pool(sock, &event, response);
	return 0;
}

int homa_call(struct homa_socket *sock, const struct sockaddr *to,
	      const struct iovec *iov, int iovcnt, struct homa_msg *response,
	      int timeout_ms)
{
	struct homa_send_op op;

	if (prepare(&op, 0, to, iov, iovcnt, 0))
		return fail_without_rpc(sock, response, errno);
	return call(sock, &op, !is_large(iov, iovcnt), response, timeout_ms);
}

int homa_invoke(struct homa_socket *sock, struct homa_out *request,
		struct homa_msg *response)
{
	struct homa_send_op op;
	int ret;

	if (request->request)
		return fail_without_rpc(sock, response, EINVAL);
	if (prepare_out(sock, &op, request))
		return fail_without_rpc(sock, response, errno);
	ret = call(sock, &op, !request->flags && !is_large(request->iov, request->iovcnt),
		   response, -1);
	request->id = response->id;
	return ret;
}
