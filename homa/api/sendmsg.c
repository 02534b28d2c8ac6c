// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* sendmsg(), for a message of up to 1,000,000 bytes. */
#include "api.h"
#include "send.h"

/* Each call sends one whole message, and none raises SIGPIPE. */
#define HOMA_SEND_FLAGS (MSG_DONTWAIT | MSG_EOR | MSG_NOSIGNAL | MSG_BATCH | \
			 MSG_CMSG_COMPAT)

static_assert(HOMA_SENDMSG_PRIVATE == HOMA_SEND_PRIVATE);

/* With msg_controllen 0, Linux leaves msg_control pointing to user memory. */
static int read_args(struct homa_send *send, struct msghdr *msg, size_t length)
{
	struct homa_sendmsg_args __user *uargs = msg->msg_control_user;
	struct homa_sock *hsk = send->hsk;
	struct homa_sendmsg_args args;

	if (msg->msg_flags & ~HOMA_SEND_FLAGS)
		return homa_error(hsk, -EOPNOTSUPP, "unsupported MSG_ flag");
	if (msg->msg_controllen)
		return homa_error(hsk, -EINVAL, "msg_controllen must be 0");
	if (!uargs || !msg->msg_control_is_user || copy_from_user(&args, uargs, sizeof(args)))
		return homa_error(hsk, -EFAULT, "cannot read msg_control");
	if (args.flags & ~HOMA_SENDMSG_VALID_FLAGS || args.reserved)
		return homa_error(hsk, -EINVAL, "unknown flag or reserved field");
	if (!length || length > HOMA_MAX_MESSAGE_LENGTH)
		return homa_error(hsk, -EINVAL,
				  "a message has 1 to 1,000,000 bytes");
	if (args.id && args.completion_cookie)
		return homa_error(hsk, -EINVAL, "a reply cannot have a cookie");
	send->id = args.id;
	send->cookie = args.completion_cookie;
	send->flags = args.flags;
	send->user_id = &uargs->id;
	return 0;
}

static noinline int send_message(struct sock *sk, struct msghdr *msg, size_t length)
{
	struct homa_send send = {
		.hsk = homa_sk(sk),
		.timeout = sock_sndtimeo(sk, msg->msg_flags & MSG_DONTWAIT),
		.data = &msg->msg_iter,
	};

	return homa_address_read(send.hsk, msg->msg_name, msg->msg_namelen, &send.flow) ?:
	       read_args(&send, msg, length) ?: homa_send(&send);
}

int homa_sendmsg(struct socket *sock, struct msghdr *msg, size_t length)
{
	return homa_only_asks_leave(sock, msg) ? 0 : send_message(sock->sk, msg, length);
}
