// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A whole RPC, for a thread that waits. A short one takes one system call. */
#include "syscall_steps.h"

#define STILL_READING	(HOMA_SEND_PIECEMEAL | HOMA_SEND_ZEROCOPY)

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

/* Returns true if the RPC had a @last event after all. */
static bool stop(struct homa_socket *sock, const struct homa_send_op *op, int error,
		 struct homa_event *last)
{
	static const struct patience none = {};

	/* An abort would discard a response that came while the signal was handled. */
	if (error == EINTR && !libhoma_await(sock, op, &none, last) && is_last(last))
		return true;
	return libhoma_give_up(sock, op, last);
}

static int abandon(struct homa_socket *sock, const struct homa_send_op *op, int error,
		   struct homa_msg *response)
{
	struct homa_event last;

	/* The response may have won the race. */
	if (!stop(sock, op, error, &last) || last.error)
		last = (struct homa_event){
			.id = op->id,
			.completion_cookie = op->completion_cookie,
			.error = call_error(error),
		};
	return conclude(sock, op, &last, response);
}

/* Follows an RPC to its end. @event is its first, if @has_event. */
static int follow(struct homa_socket *sock, struct homa_send_op *op,
		  const struct patience *patience, struct homa_event *event, bool has_event,
		  struct homa_msg *response)
{
	for (;; has_event = false) {
		/* The request may lie in the response before it. */
		if (!(op->flags & STILL_READING))
			homa_release(sock, response);
		if (!has_event && libhoma_await(sock, op, patience, event))
			return abandon(sock, op, errno, response);
		if (is_last(event))
			return conclude(sock, op, event, response);
		if (event->kind == HOMA_EVENT_OFFER)
			libhoma_intake_offer(sock, event);
		op->flags &= ~HOMA_SEND_PIECEMEAL;
	}
}

static int call_in_steps(struct homa_socket *sock, struct homa_send_op *op,
			 const struct patience *patience, struct homa_msg *response)
{
	struct homa_event event;

	op->flags |= HOMA_SEND_PIECEMEAL;
	if (libhoma_start(sock, op, patience))
		return fail_without_rpc(sock, response, call_error(errno));
	return follow(sock, op, patience, &event, false, response);
}

/* Goes on from a first system call that did not bring a response in the pool. */
static int resume(struct homa_socket *sock, const struct homa_exchange_args *args, int error,
		  const struct patience *patience, struct homa_msg *response)
{
	struct homa_send_op *op = (void *)(uintptr_t)args->sends;
	bool failed;

	if (args->num_sends)
		mark_released(response);
	errno = error;
	failed = error && !libhoma_carries_on(sock, patience);
	if (!args->num_sends)
		return failed ? fail_without_rpc(sock, response, call_error(error)) :
				call_in_steps(sock, op, patience, response);
	if (failed)
		return abandon(sock, op, error, response);
	return follow(sock, op, patience, (void *)(uintptr_t)args->events, !error, response);
}

/* The call has either a @timeout of its own, or a request whose deadline the kernel keeps. */
static struct patience patience_of(const struct homa_send_op *op, int64_t started, int64_t timeout,
				   bool heeds_signals)
{
	return (struct patience){
		.deadline = libhoma_deadline(started, timeout),
		.expiry = started ? libhoma_expiry(started, op->timeout_ns) : NO_DEADLINE,
		.heeds_signals = heeds_signals,
	};
}

/* @started may be 0 if there is no time limit that a second system call would need. */
static __always_inline int call(struct homa_socket *sock, struct homa_send_op *op, bool simple,
				struct homa_msg *response, int64_t started, int64_t timeout,
				bool heeds_signals)
{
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
	struct patience patience;
	int error;

	op->flags |= HOMA_SEND_PRIVATE;
	if (unlikely(!simple || pieces < 0)) {
		patience = patience_of(op, started, timeout, heeds_signals);
		return call_in_steps(sock, op, &patience, response);
	}

	error = unlikely(exchange(sock, &args)) ? errno : 0;
	if (unlikely(error || !is_in_pool(&event))) {
		patience = patience_of(op, started, timeout, heeds_signals);
		return resume(sock, &args, error, &patience, response);
	}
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
	return call(sock, &op, !is_large(iov, iovcnt), response,
		    timeout_ms > 0 ? libhoma_roughly_now() : 0, timeout_ms * NS_PER_MS, false);
}

int homa_invoke(struct homa_socket *sock, struct homa_out *request,
		struct homa_msg *response)
{
	/* Only the hook can make us ask a second time for the request to be sent. */
	int64_t started = sock->carry_on && request->timeout_ns ? libhoma_now() : 0;
	struct homa_send_op op;
	int ret;

	if (request->request)
		return fail_without_rpc(sock, response, EINVAL);
	if (prepare_out(sock, &op, request))
		return fail_without_rpc(sock, response, errno);
	ret = call(sock, &op, !request->flags && !is_large(request->iov, request->iovcnt),
		   response, started, -1, true);
	request->id = response->id;
	return ret;
}
