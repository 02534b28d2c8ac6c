// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Receiving, one message at a time or in batches that send too. */
#include "syscall_steps.h"

/* The most for one system call. Its arguments then take 20 KiB of stack. */
#define BATCH	64

/* Only a socket whose offers the library takes may have to wait a second time. */
static __always_inline int64_t start_of_wait(const struct homa_socket *sock, int flags)
{
	if (likely(!sock->intake) || flags || sock->offer_above <= HOMA_MAX_MESSAGE_LENGTH)
		return 0;
	return libhoma_roughly_now();
}

/* Returns how many of @events became messages. */
static __always_inline int deliver_all(struct homa_socket *sock, const struct homa_event *events,
				       uint32_t count, struct homa_msg *in)
{
	int filled = 0;

	for (const struct homa_event *event = events; count--; event++) {
		if (likely(is_in_pool(event)))
			deliver_from_pool(sock, event, &in[filled++]);
		else
			filled += libhoma_deliver(sock, event, &in[filled], false);
	}
	return filled;
}

/* The events so far were the library's own. Waits for the rest of the caller's time. */
static int receive_again(struct homa_socket *sock, struct homa_event *events,
			 struct homa_msg *in, int nin, int flags, int64_t started)
{
	int64_t timeout = flags ? 0 : libhoma_socket_timeout(sock, SO_RCVTIMEO);
	int64_t deadline = libhoma_deadline(started ? started : libhoma_now(), timeout);

	for (;;) {
		struct homa_exchange_args args = {
			.num_events = nin,
			.flags = HOMA_EXCHANGE_TIMED,
			.events = (uintptr_t)events,
			.timeout_ns = libhoma_time_left(deadline),
		};
		int filled;

		if (exchange(sock, &args))
			return -1;
		filled = deliver_all(sock, events, args.num_events, in);
		if (filled)
			return filled;
		if (timeout && !args.timeout_ns)
			return fail(EAGAIN);
	}
}

int homa_recv(struct homa_socket *sock, struct homa_msg *msg, int flags)
{
	int64_t started = start_of_wait(sock, flags);
	uint32_t offsets[HOMA_MAX_BPAGES];
	int pieces = list_pieces(sock, msg, offsets);
	struct homa_event event;
	struct homa_exchange_args args = {
		.num_releases = pieces,
		.num_events = 1,
		.flags = exchange_flags(flags),
		.releases = (uintptr_t)offsets,
		.events = (uintptr_t)&event,
	};

	if (unlikely(flags & ~MSG_DONTWAIT))
		return fail_without_rpc(sock, msg, EINVAL);
	if (unlikely(pieces < 0)) {
		if (homa_release(sock, msg))
			goto failed;
		args.num_releases = 0;
	}
	mark_released(msg);
	if (exchange(sock, &args))
		goto failed;
	if (likely(is_in_pool(&event))) {
		deliver_from_pool(sock, &event, msg);
		return 0;
	}
	if (libhoma_deliver(sock, &event, msg, false) ||
	    receive_again(sock, &event, msg, 1, flags, started) > 0)
		return outcome_of(msg);
failed:
	msg->peer.sa.sa_family = AF_UNSPEC;
	return fail_without_rpc(sock, msg, errno);
}

static __always_inline bool may_be_piecemeal(const struct homa_out *out)
{
	return is_large(out->iov, out->iovcnt) && !out->flags;
}

/* Returns how many of @out, from the first, can go in one system call. */
static __always_inline int prepare_batch(struct homa_socket *sock, struct homa_send_op *ops,
					 const struct homa_out *out, int count)
{
	int i;

	for (i = 0; i < count && i < BATCH; i++)
		if (unlikely(prepare_out(sock, &ops[i], &out[i]) || may_be_piecemeal(&out[i])))
			break;
	return i;
}

static __always_inline void note_sent(struct homa_out *out, const struct homa_send_op *ops,
				      int count)
{
	for (int i = 0; i < count; i++) {
		out[i].id = ops[i].id;
		if (!(ops[i].flags & HOMA_SEND_ZEROCOPY))
			out[i].flags = 0;
	}
}

static void shorten_all(struct homa_send_op *ops, int count, int64_t started)
{
	for (int i = 0; i < count; i++)
		libhoma_shorten(&ops[i], libhoma_expiry(started, ops[i].timeout_ns));
}

static int send_large(struct homa_socket *sock, struct homa_send_op *op,
		      const struct homa_out *out, int flags, int64_t started)
{
	if (prepare_out(sock, op, out))
		return -1;
	shorten_all(op, 1, started);
	return libhoma_send_large(sock, op, flags);
}

/* Returns how many were sent; if that is not all, errno says why. */
static int send_in_steps(struct homa_socket *sock, struct homa_send_op *ops,
			 struct homa_out *out, int count, int flags)
{
	int64_t started = libhoma_now();
	int sent = 0, failed = 0;

	while (sent < count && !failed) {
		struct homa_exchange_args args = {
			.num_sends = prepare_batch(sock, ops, out + sent, count - sent),
			.flags = exchange_flags(flags),
			.sends = (uintptr_t)ops,
		};

		if (args.num_sends) {
			shorten_all(ops, args.num_sends, started);
			failed = exchange(sock, &args);
		} else {
			failed = send_large(sock, ops, out + sent, flags, started);
			args.num_sends = !failed;
		}
		note_sent(out + sent, ops, args.num_sends);
		sent += args.num_sends;
	}
	return sent;
}

/* Like list_pieces(), for all of @in. */
static __always_inline int list_batch(const struct homa_socket *sock, const struct homa_msg *in,
				      int nin, uint32_t *offsets)
{
	int total = 0;

	for (int i = 0; i < nin; i++) {
		int pieces = list_pieces(sock, &in[i], offsets + total);

		if (unlikely(pieces < 0))
			return -1;
		total += pieces;
	}
	return total;
}

/* Releases those of @in that one system call cannot. */
static int release_awkward(struct homa_socket *sock, struct homa_msg *in, int nin)
{
	uint32_t offsets[HOMA_MAX_BPAGES];

	for (int i = 0; i < nin; i++)
		if ((i >= BATCH || list_pieces(sock, &in[i], offsets) < 0) &&
		    homa_release(sock, &in[i]))
			return -1;
	return 0;
}

int homa_exchange(struct homa_socket *sock, struct homa_out *out, int *nout,
		  struct homa_msg *in, int nin, int flags)
{
	int count = nout ? *nout : 0, room = nin < BATCH ? nin : BATCH;
	uint32_t offsets[BATCH * HOMA_MAX_BPAGES];
	struct homa_event events[BATCH];
	struct homa_send_op ops[BATCH];
	struct homa_exchange_args args;
	int pieces, ret, sent;
	int64_t started;

	if (!nout)
		nout = &sent;
	if (unlikely(flags & ~MSG_DONTWAIT || (count | nin) < 0)) {
		*nout = 0;
		return fail(EINVAL);
	}
	pieces = list_batch(sock, in, room, offsets);
	/* What is sent may lie in what is released, so the order holds here too. */
	if (unlikely(pieces < 0 || nin > BATCH || prepare_batch(sock, ops, out, count) < count)) {
		*nout = send_in_steps(sock, ops, out, count, flags);
		if (*nout < count || release_awkward(sock, in, nin))
			return -1;
		pieces = list_batch(sock, in, room, offsets);
		count = 0;
	}

	started = start_of_wait(sock, flags);
	args = (struct homa_exchange_args){
		.num_sends = count,
		.num_releases = pieces,
		.num_events = room,
		.flags = exchange_flags(flags),
		.sends = (uintptr_t)ops,
		.releases = (uintptr_t)offsets,
		.events = (uintptr_t)events,
	};
	ret = exchange(sock, &args);
	note_sent(out, ops, args.num_sends);
	if (unlikely((int)args.num_sends < count)) {
		*nout = args.num_sends;
		return -1;
	}

	if (likely(!ret))
		ret = deliver_all(sock, events, args.num_events, in);
	for (int i = ret < 0 ? 0 : ret; i < room; i++)
		mark_released(&in[i]);
	if (unlikely(!ret && room))
		return receive_again(sock, events, in, room, flags, started);
	return ret;
}
