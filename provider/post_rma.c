// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* libfabric's nine ways to read or write a peer's memory. */
#include "post.h"

static ssize_t post_rma(struct fid_ep *ep, const struct fi_msg_rma *msg, uint64_t flags)
{
	struct operation op = {
		.flags = flags | FI_RMA,
		.key = msg->rma_iov->key,
		.offset = msg->rma_iov->addr,
		.data = msg->data,
		.context = msg->context,
	};
	struct buffer *local = flags & FI_READ ? &op.result : &op.buffer;
	int error = buffer_init(local, msg->msg_iov, msg->iov_count);

	if (error)
		return -error;
	if (local->length > msg->rma_iov->len)
		return -FI_EINVAL;
	return post(ep, &op, msg->addr);
}

static ssize_t post_iov(struct fid_ep *ep, const struct iovec *iov, size_t count, fi_addr_t peer,
			uint64_t addr, uint64_t key, uint64_t data, void *context, uint64_t flags)
{
	struct fi_rma_iov remote = { .addr = addr, .len = SIZE_MAX, .key = key };
	struct fi_msg_rma msg = {
		.msg_iov = iov, .iov_count = count, .addr = peer, .rma_iov = &remote,
		.data = data, .context = context,
	};

	return post_rma(ep, &msg, flags | DEFAULTS);
}

static ssize_t write_one(struct fid_ep *ep, const void *buf, size_t len, fi_addr_t to,
			 uint64_t addr, uint64_t key, uint64_t data, void *context, uint64_t flags)
{
	return post_iov(ep, &(struct iovec) { (void *)buf, len }, 1, to, addr, key, data, context,
			flags | FI_WRITE);
}

static ssize_t rma_readv(struct fid_ep *ep, const struct iovec *iov, void **desc, size_t count,
			 fi_addr_t from, uint64_t addr, uint64_t key, void *context)
{
	return post_iov(ep, iov, count, from, addr, key, 0, context, FI_READ);
}

static ssize_t rma_read(struct fid_ep *ep, void *buf, size_t len, void *desc, fi_addr_t from,
			uint64_t addr, uint64_t key, void *context)
{
	return rma_readv(ep, &(struct iovec) { buf, len }, NULL, 1, from, addr, key, context);
}

static ssize_t rma_readmsg(struct fid_ep *ep, const struct fi_msg_rma *msg, uint64_t flags)
{
	if (flags & ~(SEND_FLAGS | FI_MORE))
		return -FI_EBADFLAGS;
	return msg->rma_iov_count == 1 ? post_rma(ep, msg, flags | FI_READ) : -FI_EINVAL;
}

static ssize_t rma_write(struct fid_ep *ep, const void *buf, size_t len, void *desc, fi_addr_t to,
			 uint64_t addr, uint64_t key, void *context)
{
	return write_one(ep, buf, len, to, addr, key, 0, context, 0);
}

static ssize_t rma_writev(struct fid_ep *ep, const struct iovec *iov, void **desc, size_t count,
			  fi_addr_t to, uint64_t addr, uint64_t key, void *context)
{
	return post_iov(ep, iov, count, to, addr, key, 0, context, FI_WRITE);
}

static ssize_t rma_writemsg(struct fid_ep *ep, const struct fi_msg_rma *msg, uint64_t flags)
{
	if (flags & ~SEND_CALL_FLAGS)
		return -FI_EBADFLAGS;
	return msg->rma_iov_count == 1 ? post_rma(ep, msg, flags | FI_WRITE) : -FI_EINVAL;
}

static ssize_t rma_inject(struct fid_ep *ep, const void *buf, size_t len, fi_addr_t to,
			  uint64_t addr, uint64_t key)
{
	return write_one(ep, buf, len, to, addr, key, 0, NULL, FI_INJECT | SILENT);
}

static ssize_t rma_writedata(struct fid_ep *ep, const void *buf, size_t len, void *desc,
			     uint64_t data, fi_addr_t to, uint64_t addr, uint64_t key,
			     void *context)
{
	return write_one(ep, buf, len, to, addr, key, data, context, FI_REMOTE_CQ_DATA);
}

static ssize_t rma_injectdata(struct fid_ep *ep, const void *buf, size_t len, uint64_t data,
			      fi_addr_t to, uint64_t addr, uint64_t key)
{
	return write_one(ep, buf, len, to, addr, key, data, NULL,
			 FI_REMOTE_CQ_DATA | FI_INJECT | SILENT);
}

struct fi_ops_rma rma_ops = {
	.size = sizeof(struct fi_ops_rma),
	.read = rma_read,
	.readv = rma_readv,
	.readmsg = rma_readmsg,
	.write = rma_write,
	.writev = rma_writev,
	.writemsg = rma_writemsg,
	.inject = rma_inject,
	.writedata = rma_writedata,
	.injectdata = rma_injectdata,
};
