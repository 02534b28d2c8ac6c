// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* libfabric's ten ways to post an atomic operation, and its ways to ask which we have. */
#include <errno.h>

#include "atomic.h"
#include "post.h"
#include "wire.h"

/* An array of elements, in pieces */
struct elements {
	const struct fi_ioc *ioc;
	size_t count;
};

#define ONE_PIECE(buf, count)	(&(struct fi_ioc) { (void *)(buf), (count) })

struct atomic_call {
	uint64_t kind;			/* 0, FI_FETCH_ATOMIC or FI_COMPARE_ATOMIC */
	struct elements compare;
	struct elements result;
};

static int to_buffer(struct buffer *buffer, struct elements elements, size_t size)
{
	struct iovec iov[IOV_LIMIT];

	if (elements.count > IOV_LIMIT)
		return EINVAL;
	for (size_t i = 0; i < elements.count; i++) {
		if (elements.ioc[i].count > ATOMIC_MAX / size)
			return EMSGSIZE;
		iov[i] = (struct iovec) { elements.ioc[i].addr, elements.ioc[i].count * size };
	}
	return buffer_init(buffer, iov, elements.count);
}

static int describe(struct operation *op, const struct fi_msg_atomic *msg,
		    const struct atomic_call *call)
{
	size_t size = atomic_size(op->datatype, op->op, op->atomic_flags);
	struct elements operand = { msg->msg_iov, op->op == FI_ATOMIC_READ ? 0 : msg->iov_count };
	size_t length;
	int error;

	if (!size)
		return EOPNOTSUPP;
	error = to_buffer(&op->buffer, operand, size) ?:
		to_buffer(&op->compare, call->compare, size) ?:
		to_buffer(&op->result, call->result, size);
	if (error)
		return error;
	length = op->op == FI_ATOMIC_READ ? op->result.length : op->buffer.length;
	if (length > ATOMIC_MAX)
		return EMSGSIZE;
	if (length / size > msg->rma_iov->count || (call->kind && op->result.length < length) ||
	    (call->kind == FI_COMPARE_ATOMIC && op->compare.length < length))
		return EINVAL;
	op->compare = buffer_slice(&op->compare, 0, length);
	op->result = buffer_slice(&op->result, 0, length);
	return 0;
}

static ssize_t post_atomic(struct fid_ep *ep, const struct fi_msg_atomic *msg,
			   const struct atomic_call *call, uint64_t flags)
{
	struct operation op = {
		.flags = flags | FI_ATOMIC | (call->kind ? FI_READ : FI_WRITE),
		.key = msg->rma_iov->key,
		.offset = msg->rma_iov->addr,
		.data = msg->data,
		.op = msg->op,
		.datatype = msg->datatype,
		.atomic_flags = atomic_flags(msg->op, call->kind),
		.context = msg->context,
	};
	int error = describe(&op, msg, call);

	return error ? -error : post(ep, &op, msg->addr);
}

static ssize_t post_msg(struct fid_ep *ep, const struct fi_msg_atomic *msg,
			const struct atomic_call *call, uint64_t flags)
{
	if (flags & ~SEND_CALL_FLAGS)
		return -FI_EBADFLAGS;
	return msg->rma_iov_count == 1 ? post_atomic(ep, msg, call, flags) : -FI_EINVAL;
}

static ssize_t post_ioc(struct fid_ep *ep, const struct fi_ioc *iov, size_t count,
			const struct atomic_call *call, fi_addr_t to, uint64_t addr, uint64_t key,
			enum fi_datatype datatype, enum fi_op op, void *context, uint64_t flags)
{
	struct fi_rma_ioc remote = { .addr = addr, .count = SIZE_MAX, .key = key };
	struct fi_msg_atomic msg = {
		.msg_iov = iov, .iov_count = count, .addr = to, .rma_iov = &remote,
		.datatype = datatype, .op = op, .context = context,
	};

	return post_atomic(ep, &msg, call, flags | DEFAULTS);
}

static const struct atomic_call plain;

static ssize_t plain_v(struct fid_ep *ep, const struct fi_ioc *iov, void **desc, size_t count,
		       fi_addr_t to, uint64_t addr, uint64_t key, enum fi_datatype datatype,
		       enum fi_op op, void *context)
{
	return post_ioc(ep, iov, count, &plain, to, addr, key, datatype, op, context, 0);
}

static ssize_t plain_one(struct fid_ep *ep, const void *buf, size_t count, void *desc, fi_addr_t to,
			 uint64_t addr, uint64_t key, enum fi_datatype datatype, enum fi_op op,
			 void *context)
{
	return plain_v(ep, ONE_PIECE(buf, count), NULL, 1, to, addr, key, datatype, op, context);
}

static ssize_t plain_msg(struct fid_ep *ep, const struct fi_msg_atomic *msg, uint64_t flags)
{
	return post_msg(ep, msg, &plain, flags);
}

static ssize_t plain_inject(struct fid_ep *ep, const void *buf, size_t count, fi_addr_t to,
			    uint64_t addr, uint64_t key, enum fi_datatype datatype, enum fi_op op)
{
	return post_ioc(ep, ONE_PIECE(buf, count), 1, &plain, to, addr, key, datatype, op, NULL,
			FI_INJECT | SILENT);
}

static ssize_t fetch_v(struct fid_ep *ep, const struct fi_ioc *iov, void **desc, size_t count,
		       struct fi_ioc *result, void **result_desc, size_t result_count, fi_addr_t to,
		       uint64_t addr, uint64_t key, enum fi_datatype datatype, enum fi_op op,
		       void *context)
{
	struct atomic_call call = { FI_FETCH_ATOMIC, .result = { result, result_count } };

	return post_ioc(ep, iov, count, &call, to, addr, key, datatype, op, context, 0);
}

static ssize_t fetch_one(struct fid_ep *ep, const void *buf, size_t count, void *desc, void *result,
			 void *result_desc, fi_addr_t to, uint64_t addr, uint64_t key,
			 enum fi_datatype datatype, enum fi_op op, void *context)
{
	return fetch_v(ep, ONE_PIECE(buf, count), NULL, 1, ONE_PIECE(result, count), NULL, 1, to,
		       addr, key, datatype, op, context);
}

static ssize_t fetch_msg(struct fid_ep *ep, const struct fi_msg_atomic *msg, struct fi_ioc *result,
			 void **result_desc, size_t result_count, uint64_t flags)
{
	struct atomic_call call = { FI_FETCH_ATOMIC, .result = { result, result_count } };

	return post_msg(ep, msg, &call, flags);
}

static ssize_t compare_v(struct fid_ep *ep, const struct fi_ioc *iov, void **desc, size_t count,
			 const struct fi_ioc *compare, void **compare_desc, size_t compare_count,
			 struct fi_ioc *result, void **result_desc, size_t result_count,
			 fi_addr_t to, uint64_t addr, uint64_t key, enum fi_datatype datatype,
			 enum fi_op op, void *context)
{
	struct atomic_call call = {
		FI_COMPARE_ATOMIC, { compare, compare_count }, { result, result_count },
	};

	return post_ioc(ep, iov, count, &call, to, addr, key, datatype, op, context, 0);
}

static ssize_t compare_one(struct fid_ep *ep, const void *buf, size_t count, void *desc,
			   const void *compare, void *compare_desc, void *result, void *result_desc,
			   fi_addr_t to, uint64_t addr, uint64_t key, enum fi_datatype datatype,
			   enum fi_op op, void *context)
{
	return compare_v(ep, ONE_PIECE(buf, count), NULL, 1, ONE_PIECE(compare, count), NULL, 1,
			 ONE_PIECE(result, count), NULL, 1, to, addr, key, datatype, op, context);
}

static ssize_t compare_msg(struct fid_ep *ep, const struct fi_msg_atomic *msg,
			   const struct fi_ioc *compare, void **compare_desc, size_t compare_count,
			   struct fi_ioc *result, void **result_desc, size_t result_count,
			   uint64_t flags)
{
	struct atomic_call call = {
		FI_COMPARE_ATOMIC, { compare, compare_count }, { result, result_count },
	};

	return post_msg(ep, msg, &call, flags);
}

int atomic_query(struct fid_domain *domain, enum fi_datatype datatype, enum fi_op op,
		 struct fi_atomic_attr *attr, uint64_t flags)
{
	size_t size = atomic_size(datatype, op, atomic_flags(op, flags));

	if (flags && flags != FI_FETCH_ATOMIC && flags != FI_COMPARE_ATOMIC)
		return flags & FI_TAGGED ? -FI_EOPNOTSUPP : -FI_EBADFLAGS;
	if (!size)
		return -FI_EOPNOTSUPP;
	*attr = (struct fi_atomic_attr) { .count = ATOMIC_MAX / size, .size = size };
	return 0;
}

static int valid(enum fi_datatype datatype, enum fi_op op, uint64_t kind, size_t *count)
{
	struct fi_atomic_attr attr;
	int result = atomic_query(NULL, datatype, op, &attr, kind);

	if (!result)
		*count = attr.count;
	return result;
}

static int plain_valid(struct fid_ep *ep, enum fi_datatype datatype, enum fi_op op, size_t *count)
{
	return valid(datatype, op, 0, count);
}

static int fetch_valid(struct fid_ep *ep, enum fi_datatype datatype, enum fi_op op, size_t *count)
{
	return valid(datatype, op, FI_FETCH_ATOMIC, count);
}

static int compare_valid(struct fid_ep *ep, enum fi_datatype datatype, enum fi_op op, size_t *count)
{
	return valid(datatype, op, FI_COMPARE_ATOMIC, count);
}

struct fi_ops_atomic atomic_ops = {
	.size = sizeof(struct fi_ops_atomic),
	.write = plain_one,
	.writev = plain_v,
	.writemsg = plain_msg,
	.inject = plain_inject,
	.readwrite = fetch_one,
	.readwritev = fetch_v,
	.readwritemsg = fetch_msg,
	.compwrite = compare_one,
	.compwritev = compare_v,
	.compwritemsg = compare_msg,
	.writevalid = plain_valid,
	.readwritevalid = fetch_valid,
	.compwritevalid = compare_valid,
};
