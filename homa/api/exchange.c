// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* HOMAIOCEXCHANGE: any number of messages out and events in, for one system call. */
#include "api.h"
#include "reader.h"
#include "send.h"

#define HOMA_MAX_RELEASES	(UIO_MAXIOV * HOMA_MAX_BPAGES)
#define HOMA_SEND_OP_FLAGS	(HOMA_SEND_PRIVATE | HOMA_SEND_ZEROCOPY | HOMA_SEND_PIECEMEAL)

/* What has been done, as the first three fields of the arguments report it */
struct homa_tally {
	u32 sends;
	u32 releases;
	u32 events;
};

struct homa_exchange {
	struct homa_exchange_args args;
	struct homa_tally done;
	u64 began;		/* for a batch's deadlines; else 0 */
	struct homa_reader reader;
};

static bool is_nonblocking(const struct sock *sk)
{
	return sk->sk_socket->file->f_flags & O_NONBLOCK;
}

static long send_timeout(const struct homa_exchange *call)
{
	const struct sock *sk = &call->reader.hsk->inet.sk;
	ktime_t deadline = call->reader.deadline;
	s64 left;

	if (!(call->args.flags & HOMA_EXCHANGE_TIMED))
		return sock_sndtimeo(sk, is_nonblocking(sk));
	if (!deadline || deadline == KTIME_MAX)
		return deadline ? MAX_SCHEDULE_TIMEOUT : 0;
	/* This clock is cheap, and lags by less than the jiffy that it would be rounded to. */
	left = deadline - ktime_get_coarse();
	return left > 0 ? min_t(u64, div_u64(left, TICK_NSEC) + 1, INT_MAX) : 0;
}

static int check_op(struct homa_sock *hsk, const struct homa_send_op *op)
{
	if (op->flags & ~HOMA_SEND_OP_FLAGS || op->reserved)
		return homa_error(hsk, -EINVAL, "unknown flag or reserved field");
	if (op->id && (op->into_count || op->flags & HOMA_SEND_PRIVATE || op->timeout_ns))
		return homa_error(hsk, -EINVAL, "a reply has no response to wait for");
	return 0;
}

/* A short message in one piece, which is the usual kind, needs no allocation. */
static int import_data(struct homa_send *send, const struct homa_send_op *op)
{
	struct homa_buffer *buffer;
	struct iovec one;

	if (op->data_count == 1 && !(op->flags & HOMA_SEND_ZEROCOPY) &&
	    (u64)homa_iovecs_read(&one, u64_to_user_ptr(op->data), 1) <= HOMA_MAX_MESSAGE_LENGTH) {
		iov_iter_ubuf(send->data, ITER_SOURCE, one.iov_base, one.iov_len);
		return 0;
	}
	buffer = homa_buffer_import(u64_to_user_ptr(op->data), op->data_count);
	if (IS_ERR(buffer))
		return homa_error(send->hsk, PTR_ERR(buffer), "cannot use the message's buffer");
	send->lendable = buffer;
	homa_buffer_iter(buffer, ITER_SOURCE, 0, send->data);
	return 0;
}

static int import_into(struct homa_send *send, const struct homa_send_op *op)
{
	struct homa_buffer *buffer;

	if (!op->into_count)
		return 0;
	buffer = homa_buffer_import(u64_to_user_ptr(op->into), op->into_count);
	if (IS_ERR(buffer))
		return homa_error(send->hsk, PTR_ERR(buffer), "cannot use the response's buffer");
	send->into = buffer;
	return 0;
}

static int send_one(struct homa_exchange *call, struct homa_send_op __user *uop)
{
	struct homa_sock *hsk = call->reader.hsk;
	struct socket *sock = hsk->inet.sk.sk_socket;
	struct homa_send_op op __uninitialized;
	struct msghdr msg = {
		.msg_name = &op.peer,
		.msg_namelen = sizeof(op.peer),
		.msg_control = sock,
	};
	struct homa_send send = { .hsk = hsk, .user_id = &uop->id, .data = &msg.msg_iter };
	int err;

	if (copy_from_user(&op, uop, sizeof(op)))
		return -EFAULT;
	send.id = op.id;
	send.cookie = op.completion_cookie;
	send.flags = op.flags;
	send.companions = call->args.num_sends - 1;
	send.timeout = send_timeout(call);
	if (op.timeout_ns)
		send.deadline = (call->began ?: ktime_get_ns()) +
				min(op.timeout_ns, HOMA_MAX_DEADLINE_NS);
	err = check_op(hsk, &op) ?: homa_address_read(hsk, &op.peer, sizeof(op.peer), &send.flow) ?:
	      import_data(&send, &op) ?: import_into(&send, &op);
	if (!err && !msg_data_left(&msg))
		err = homa_error(hsk, -EINVAL, "a message cannot be empty");
	err = err ?: sock_sendmsg(sock, &msg) ?: homa_send(&send);
	if (unlikely(send.lendable || send.into)) {
		kfree(send.lendable);
		kfree(send.into);
	}
	if (err)
		return err;
	call->done.sends++;
	return send.flags == op.flags ? 0 : put_user(send.flags, &uop->flags);
}

static int release_all(struct homa_exchange *call)
{
	const u32 __user *from = u64_to_user_ptr(call->args.releases);
	struct homa_inbox *inbox = &call->reader.hsk->inbox;
	u32 offsets[HOMA_MAX_BPAGES] __uninitialized;
	u32 count, i;

	while ((count = call->args.num_releases - call->done.releases)) {
		count = min_t(u32, count, ARRAY_SIZE(offsets));
		for (i = 0; i < count; i++)
			if (get_user(offsets[i], from++))
				return -EFAULT;
		i = homa_inbox_take_back(inbox, offsets, count);
		call->done.releases += i;
		if (i < count)
			return homa_error(call->reader.hsk, -EINVAL, "that buffer is not in use");
	}
	return 0;
}

static int read_only(struct homa_reader *reader, const struct homa_send_op __user *uop)
{
	union homa_peer_addr peer;
	struct homa_flow flow;
	int err;
	u64 id;

	if (get_user(id, &uop->id))
		return -EFAULT;
	if (!homa_is_server_id(id))
		return homa_read_private(reader, id, NULL);
	if (copy_from_user(&peer, &uop->peer, sizeof(peer)))
		return -EFAULT;
	err = homa_address_read(reader->hsk, &peer, sizeof(peer), &flow);
	return err ?: homa_read_private(reader, id, &flow.daddr);
}

static int read_one(struct homa_exchange *call, struct homa_event __user *uevent)
{
	struct homa_reader *reader = &call->reader;
	struct homa_event *event = &reader->event;
	size_t size = offsetof(struct homa_event, head);
	u32 bpages;
	int err;

	/* No message is taken for a caller that cannot be told of it. */
	if (put_user(0, &uevent->id) || put_user(0, &uevent->head[HOMA_HEAD_BYTES - 1]))
		return -EFAULT;
	err = call->args.only ? read_only(reader, u64_to_user_ptr(call->args.only)) :
				homa_read_any(reader);
	if (err)
		return err;
	bpages = homa_event_bpages(event);
	size += event->kind == HOMA_EVENT_OFFER ? min_t(u64, event->length, HOMA_HEAD_BYTES) :
						  min_t(u32, bpages, HOMA_MAX_BPAGES) * sizeof(u32);
	if (!_copy_to_user(uevent, event, ALIGN(size, sizeof(u64))))
		return 0;
	homa_release(reader->hsk, event->bpage_offsets, bpages);
	return -EFAULT;
}

static int read_all(struct homa_exchange *call)
{
	struct homa_event __user *events = u64_to_user_ptr(call->args.events);
	struct homa_reader *reader = &call->reader;
	struct sock *sk = &reader->hsk->inet.sk;
	struct msghdr msg = { .msg_control = sk->sk_socket };
	u32 most = call->args.only ? 1 : call->args.num_events;
	int err = sock_recvmsg(sk->sk_socket, &msg, 0);

	if (err)
		return err;
	reader->batch = most > 1;
	reader->borrower = homa_inbox_borrower(&reader->hsk->inbox);
	if (IS_ERR(reader->borrower))
		return PTR_ERR(reader->borrower);
	if (!(call->args.flags & HOMA_EXCHANGE_TIMED))
		reader->deadline = homa_deadline_of(sock_rcvtimeo(sk, is_nonblocking(sk)));
	while (call->done.events < most && !(err = read_one(call, events++))) {
		call->done.events++;
		reader->deadline = 0;
		reader->hurried = true;
	}
	return call->done.events ? 0 : err;
}

static int run(struct homa_exchange *call)
{
	const struct homa_exchange_args *args = &call->args;
	struct homa_send_op __user *sends = u64_to_user_ptr(args->sends);
	int err = 0;

	if (args->flags & ~HOMA_EXCHANGE_TIMED || args->reserved || args->num_sends > UIO_MAXIOV ||
	    args->num_events > UIO_MAXIOV || args->num_releases > HOMA_MAX_RELEASES)
		return homa_error(call->reader.hsk, -EINVAL, "unknown flag, or too much at once");
	if (args->flags & HOMA_EXCHANGE_TIMED)
		call->reader.deadline = homa_deadline_in(args->timeout_ns);
	if (args->num_sends > 1)
		call->began = ktime_get_ns();
	if (args->num_events)
		err = homa_reader_view(&call->reader);
	while (!err && call->done.sends < args->num_sends)
		err = send_one(call, sends++);
	err = err ?: release_all(call);
	/* A thread that our sending has woken on this CPU may answer before we need to sleep. */
	cond_resched();
	return err || !args->num_events ? err : read_all(call);
}

homa_fast_path int homa_exchange(struct homa_sock *hsk, struct homa_exchange_args __user *uargs)
{
	struct homa_exchange call = { .reader.hsk = hsk };
	int err;

	/* Nothing is done for a caller that cannot be told of it. */
	if (copy_from_user(&call.args, uargs, sizeof(call.args)) || put_user(0, &uargs->num_events))
		return -EFAULT;
	err = run(&call);
	return put_user(call.done.sends, &uargs->num_sends) ?:
	       put_user(call.done.releases, &uargs->num_releases) ?:
	       put_user(call.done.events, &uargs->num_events) ?: err;
}
