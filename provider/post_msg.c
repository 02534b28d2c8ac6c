// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* libfabric's eighteen ways to post a send or a receive. */
#include "post.h"

#define PEEK_FLAGS	(FI_PEEK | FI_CLAIM | FI_DISCARD)

static ssize_t post_tagged(struct fid_ep *ep, const struct fi_msg_tagged *msg, uint64_t flags)
{
	struct operation op = {
		.flags = flags,
		.tag = msg->tag,
		.ignore = msg->ignore,
		.data = msg->data,
		.context = msg->context,
	};
	int error = 0;

	if (!(flags & (FI_PEEK | FI_DISCARD)))
		error = buffer_init(&op.buffer, msg->msg_iov, msg->iov_count);
	return error ? -error : post(ep, &op, msg->addr);
}

static ssize_t post_iov(struct fid_ep *ep, const struct iovec *iov, size_t count,
			fi_addr_t addr, uint64_t tag, uint64_t ignore,
			void *context, uint64_t flags)
{
	struct fi_msg_tagged msg = {
		.msg_iov = iov, .iov_count = count, .addr = addr, .tag = tag,
		.ignore = ignore, .context = context,
	};

	return post_tagged(ep, &msg, flags | DEFAULTS);
}

static ssize_t send_one(struct fid_ep *ep, const void *buf, size_t len,
			fi_addr_t to, uint64_t tag, uint64_t data, void *context,
			uint64_t flags)
{
	struct iovec iov = { (void *)buf, len };
	struct fi_msg_tagged msg = {
		.msg_iov = &iov, .iov_count = 1, .addr = to, .tag = tag,
		.data = data, .context = context,
	};

	return post_tagged(ep, &msg, flags | FI_SEND | DEFAULTS);
}

static ssize_t post_untagged(struct fid_ep *ep, const struct fi_msg *from,
			     uint64_t flags)
{
	struct fi_msg_tagged msg = {
		.msg_iov = from->msg_iov, .iov_count = from->iov_count,
		.addr = from->addr, .data = from->data, .context = from->context,
	};

	return post_tagged(ep, &msg, flags | FI_MSG);
}

static ssize_t msg_recvv(struct fid_ep *ep, const struct iovec *iov, void **desc,
			 size_t count, fi_addr_t from, void *context)
{
	return post_iov(ep, iov, count, from, 0, 0, context, FI_MSG | FI_RECV);
}

static ssize_t msg_recv(struct fid_ep *ep, void *buf, size_t len, void *desc,
			fi_addr_t from, void *context)
{
	return msg_recvv(ep, &(struct iovec) { buf, len }, NULL, 1, from, context);
}

static ssize_t msg_recvmsg(struct fid_ep *ep, const struct fi_msg *msg,
			   uint64_t flags)
{
	if (flags & ~(RECV_FLAGS | FI_MORE))
		return -FI_EBADFLAGS;
	return post_untagged(ep, msg, flags | FI_RECV);
}

static ssize_t msg_send(struct fid_ep *ep, const void *buf, size_t len,
			void *desc, fi_addr_t to, void *context)
{
	return send_one(ep, buf, len, to, 0, 0, context, FI_MSG);
}

static ssize_t msg_sendv(struct fid_ep *ep, const struct iovec *iov, void **desc,
			 size_t count, fi_addr_t to, void *context)
{
	return post_iov(ep, iov, count, to, 0, 0, context, FI_MSG | FI_SEND);
}

static ssize_t msg_sendmsg(struct fid_ep *ep, const struct fi_msg *msg,
			   uint64_t flags)
{
	if (flags & ~SEND_CALL_FLAGS)
		return -FI_EBADFLAGS;
	return post_untagged(ep, msg, flags | FI_SEND);
}

static ssize_t msg_inject(struct fid_ep *ep, const void *buf, size_t len,
			  fi_addr_t to)
{
	return send_one(ep, buf, len, to, 0, 0, NULL, FI_MSG | FI_INJECT | SILENT);
}

static ssize_t msg_senddata(struct fid_ep *ep, const void *buf, size_t len,
			    void *desc, uint64_t data, fi_addr_t to, void *context)
{
	return send_one(ep, buf, len, to, 0, data, context,
			FI_MSG | FI_REMOTE_CQ_DATA);
}

static ssize_t msg_injectdata(struct fid_ep *ep, const void *buf, size_t len,
			      uint64_t data, fi_addr_t to)
{
	return send_one(ep, buf, len, to, 0, data, NULL,
			FI_MSG | FI_REMOTE_CQ_DATA | FI_INJECT | SILENT);
}

struct fi_ops_msg msg_ops = {
	.size = sizeof(struct fi_ops_msg),
	.recv = msg_recv,
	.recvv = msg_recvv,
	.recvmsg = msg_recvmsg,
	.send = msg_send,
	.sendv = msg_sendv,
	.sendmsg = msg_sendmsg,
	.inject = msg_inject,
	.senddata = msg_senddata,
	.injectdata = msg_injectdata,
};

static ssize_t tagged_recvv(struct fid_ep *ep, const struct iovec *iov,
			    void **desc, size_t count, fi_addr_t from,
			    uint64_t tag, uint64_t ignore, void *context)
{
	return post_iov(ep, iov, count, from, tag, ignore, context,
			FI_TAGGED | FI_RECV);
}

static ssize_t tagged_recv(struct fid_ep *ep, void *buf, size_t len, void *desc,
			   fi_addr_t from, uint64_t tag, uint64_t ignore,
			   void *context)
{
	return tagged_recvv(ep, &(struct iovec) { buf, len }, NULL, 1, from, tag,
			    ignore, context);
}

static ssize_t tagged_recvmsg(struct fid_ep *ep, const struct fi_msg_tagged *msg,
			      uint64_t flags)
{
	uint64_t peek = flags & PEEK_FLAGS;

	if ((flags & ~(FI_COMPLETION | PEEK_FLAGS | FI_MORE)) ||
	    peek == FI_DISCARD || peek == PEEK_FLAGS)
		return -FI_EBADFLAGS;
	return post_tagged(ep, msg, flags | FI_TAGGED | FI_RECV);
}

static ssize_t tagged_send(struct fid_ep *ep, const void *buf, size_t len,
			   void *desc, fi_addr_t to, uint64_t tag, void *context)
{
	return send_one(ep, buf, len, to, tag, 0, context, FI_TAGGED);
}

static ssize_t tagged_sendv(struct fid_ep *ep, const struct iovec *iov,
			    void **desc, size_t count, fi_addr_t to, uint64_t tag,
			    void *context)
{
	return post_iov(ep, iov, count, to, tag, 0, context, FI_TAGGED | FI_SEND);
}

static ssize_t tagged_sendmsg(struct fid_ep *ep, const struct fi_msg_tagged *msg,
			      uint64_t flags)
{
	if (flags & ~SEND_CALL_FLAGS)
		return -FI_EBADFLAGS;
	return post_tagged(ep, msg, flags | FI_TAGGED | FI_SEND);
}

static ssize_t tagged_inject(struct fid_ep *ep, const void *buf, size_t len,
			     fi_addr_t to, uint64_t tag)
{
	return send_one(ep, buf, len, to, tag, 0, NULL,
			FI_TAGGED | FI_INJECT | SILENT);
}

static ssize_t tagged_senddata(struct fid_ep *ep, const void *buf, size_t len,
			       void *desc, uint64_t data, fi_addr_t to,
			       uint64_t tag, void *context)
{
	return send_one(ep, buf, len, to, tag, data, context,
			FI_TAGGED | FI_REMOTE_CQ_DATA);
}

static ssize_t tagged_injectdata(struct fid_ep *ep, const void *buf, size_t len,
				 uint64_t data, fi_addr_t to, uint64_t tag)
{
	return send_one(ep, buf, len, to, tag, data, NULL,
			FI_TAGGED | FI_REMOTE_CQ_DATA | FI_INJECT | SILENT);
}

struct fi_ops_tagged tagged_ops = {
	.size = sizeof(struct fi_ops_tagged),
	.recv = tagged_recv,
	.recvv = tagged_recvv,
	.recvmsg = tagged_recvmsg,
	.send = tagged_send,
	.sendv = tagged_sendv,
	.sendmsg = tagged_sendmsg,
	.inject = tagged_inject,
	.senddata = tagged_senddata,
	.injectdata = tagged_injectdata,
};
