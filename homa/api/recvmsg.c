// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* recvmsg() and HOMAIOCWAIT, which return one message in the pool. */
#include "api.h"
#include "reader.h"

/* A message always comes whole and with its true length, and no descriptors. */
#define HOMA_RECV_FLAGS		(MSG_DONTWAIT | MSG_WAITALL | MSG_TRUNC | \
				 MSG_NOSIGNAL | MSG_CMSG_CLOEXEC | MSG_CMSG_COMPAT)

static int read_event(struct homa_reader *reader, u64 id)
{
	reader->borrower = homa_inbox_borrower(&reader->hsk->inbox);
	if (IS_ERR(reader->borrower))
		return PTR_ERR(reader->borrower);
	if (!id)
		return homa_read_any(reader);
	/* No client has this address, so a server's id is not found. */
	return homa_read_private(reader, id, &in6addr_any);
}

/* With @keep_id, the caller's id stays even if the call fails. */
static homa_fast_path int receive_to_pool(struct homa_reader *reader,
					  struct homa_recvmsg_args *args,
					  struct homa_recvmsg_args __user *uargs, bool keep_id)
{
	const struct homa_event *event = &reader->event;
	struct homa_sock *hsk = reader->hsk;
	int err;

	if (args->num_bpages > HOMA_MAX_BPAGES || args->reserved)
		return homa_error(hsk, -EINVAL, "bad num_bpages or reserved field");
	err = homa_reader_view(reader);
	if (err == -EFAULT)
		return err;

	/* We write this now, so that a retry cannot give the buffers back twice, and so
	 * that no message is taken for a caller that cannot be told of it.
	 */
	if (put_user(0, &uargs->num_bpages))
		return -EFAULT;
	err = err ?: homa_release(hsk, args->bpage_offsets, args->num_bpages);
	if (err)
		return err;

	err = read_event(reader, args->id) ?: -event->error;
	if (!keep_id)
		args->id = event->id;
	args->completion_cookie = event->completion_cookie;
	args->num_bpages = homa_event_bpages(event);
	if (!err)
		memcpy(args->bpage_offsets, event->bpage_offsets, sizeof(args->bpage_offsets));
	if (!copy_to_user(uargs, args, sizeof(*args)))
		return err ?: event->length;
	homa_release(hsk, args->bpage_offsets, args->num_bpages);
	return -EFAULT;
}

static noinline int receive_message(struct sock *sk, struct msghdr *msg, int flags)
{
	struct homa_reader reader = { .hsk = homa_sk(sk), .pool_only = true };
	struct homa_recvmsg_args args;
	int ret;

	if (flags & ~HOMA_RECV_FLAGS)
		return homa_error(reader.hsk, -EOPNOTSUPP, "unsupported MSG_ flag");
	if (!msg->msg_control || !msg->msg_control_is_user || msg->msg_controllen != sizeof(args))
		return homa_error(reader.hsk, -EINVAL,
				  "msg_control is not a homa_recvmsg_args");
	if (copy_from_user(&args, msg->msg_control_user, sizeof(args)))
		return -EFAULT;
	reader.deadline = homa_deadline_of(sock_rcvtimeo(sk, flags & MSG_DONTWAIT));
	ret = receive_to_pool(&reader, &args, msg->msg_control_user, false);
	if (ret > 0 && msg->msg_name) {
		*(union homa_peer_addr *)msg->msg_name = reader.event.peer;
		msg->msg_namelen = sk->sk_family == AF_INET ? sizeof(struct sockaddr_in) :
							      sizeof(struct sockaddr_in6);
	}
	return ret;
}

int homa_recvmsg(struct socket *sock, struct msghdr *msg, size_t length, int flags)
{
	return homa_only_asks_leave(sock, msg) ? 0 : receive_message(sock->sk, msg, flags);
}

/* This serves HOMAIOCWAIT. */
int homa_wait_private(struct homa_sock *hsk, struct homa_wait_args __user *uargs)
{
	struct homa_reader reader = { .hsk = hsk, .pool_only = true };
	struct homa_wait_args args;

	if (copy_from_user(&args, uargs, sizeof(args)))
		return -EFAULT;
	if (!args.recv.id)
		return homa_error(hsk, -EINVAL, "no RPC to wait for");
	reader.deadline = homa_deadline_in(args.timeout_ns);
	return receive_to_pool(&reader, &args.recv, &uargs->recv, true);
}
