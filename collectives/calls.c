// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Checks the program's calls, and turns them into work. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "arithmetic.h"
#include "member.h"
#include "plan.h"
#include "progress.h"
#include "run.h"
#include "steer.h"
#include "verdict.h"

/* Slices are counted in 32 bits, and none is shorter than this allows. */
#define MOST_BYTES	(UINT64_C(1) << 40)

struct request {
	struct call call;
	int peer;		/* or the root */
	uint32_t tag;
	bool invalid;
};

enum extent { NONE, ONE, ALL, ROOTS_ONE, ROOTS_ALL };

/* For how many ranks each buffer has bytes. */
static const struct {
	enum extent in, out;
} extents[] = {
	[CALL_ALL_REDUCE] = { ONE, ONE },
	[CALL_REDUCE_SCATTER] = { ALL, ONE },
	[CALL_REDUCE] = { ONE, ROOTS_ONE },
	[CALL_ALL_GATHER] = { ONE, ALL },
	[CALL_BROADCAST] = { NONE, ONE },
	[CALL_GATHER] = { ONE, ROOTS_ALL },
	[CALL_SCATTER] = { ROOTS_ALL, ONE },
	[CALL_ALL_TO_ALL] = { ALL, ALL },
	[CALL_SEND] = { ONE, NONE },
	[CALL_RECEIVE] = { NONE, ONE },
};

static uint64_t length_of(const struct homa_group *group, const struct request *request,
			  enum extent extent)
{
	int ranks = extent == ALL || extent == ROOTS_ALL ? group->size : 1;

	if (extent == NONE || (extent >= ROOTS_ONE && request->peer != group->rank))
		return 0;
	return request->call.signature.bytes * ranks;
}

static bool is_buffer(const void *start, uint64_t bytes, size_t unit)
{
	uintptr_t address = (uintptr_t)start;

	return !bytes || (address && address % unit == 0 && bytes <= UINTPTR_MAX - address);
}

static bool overlap(uintptr_t a, uint64_t a_bytes, uintptr_t b, uint64_t b_bytes)
{
	return a_bytes && b_bytes && a < b + b_bytes && b < a + a_bytes;
}

static bool has_valid_buffers(const struct homa_group *group, const struct request *request)
{
	const struct signature *signature = &request->call.signature;
	uint64_t in_bytes = length_of(group, request, extents[signature->kind].in);
	uint64_t out_bytes = length_of(group, request, extents[signature->kind].out);
	uintptr_t in = (uintptr_t)request->call.in, out = (uintptr_t)request->call.out;
	uint64_t own = group->rank * signature->bytes;
	size_t unit = arithmetic_size(signature->type);

	if (signature->bytes > MOST_BYTES || !is_buffer(request->call.in, in_bytes, unit) ||
	    !is_buffer(request->call.out, out_bytes, unit))
		return false;
	if (!overlap(in, in_bytes, out, out_bytes))
		return true;
	if (signature->kind == CALL_ALL_TO_ALL)
		return false;
	return in + (in_bytes > out_bytes ? own : 0) == out + (out_bytes > in_bytes ? own : 0);
}

/* Comparing every pair would be slow, but this catches an attempt to work in place. */
static bool has_valid_blocks(const struct homa_group *group, const struct call *call)
{
	if (!call->ins || !call->outs)
		return false;
	for (int rank = 0; rank < group->size; rank++) {
		const struct iovec *in = &call->ins[rank], *out = &call->outs[rank];

		if (!is_buffer(in->iov_base, in->iov_len, 1) ||
		    !is_buffer(out->iov_base, out->iov_len, 1) ||
		    overlap((uintptr_t)in->iov_base, in->iov_len, (uintptr_t)out->iov_base,
			    out->iov_len))
			return false;
	}
	return call->ins[group->rank].iov_len == call->outs[group->rank].iov_len;
}

static bool is_valid(const struct homa_group *group, const struct request *request)
{
	const struct call *call = &request->call;
	int kind = call->signature.kind;

	if (request->invalid || request->peer >= group->size ||
	    request->peer < (kind == CALL_RECEIVE ? HOMA_ANY_RANK : 0))
		return false;
	if (kind == CALL_SET_PLAN)
		return !call->in || plan_is_valid((const void *)call->in, group->size);
	if (kind == CALL_UNEVEN)
		return has_valid_blocks(group, call);
	return has_valid_buffers(group, request);
}

static int check(const struct homa_group *group, const struct request *request)
{
	if (has_failed(group))
		return verdict_errno(group);
	if (!group->size)
		return ENOTCONN;
	if (!is_valid(group, request))
		return EINVAL;
	if (request->call.signature.kind == CALL_SEND &&
	    group->peers[request->peer].sends == MOST_SENDS)
		return ENOBUFS;
	return 0;
}

static struct homa_work *new_work(struct homa_group *group, const struct request *request)
{
	const struct call *call = &request->call;
	bool has_plan = call->signature.kind == CALL_SET_PLAN && call->in;
	size_t blocks = call->ins ? group->size * sizeof(struct iovec) : 0;
	struct homa_work *work;

	work = malloc(sizeof(*work) + 2 * blocks + (has_plan ? sizeof(struct homa_plan) : 0));
	if (!work)
		return NULL;
	*work = (struct homa_work) {
		.group = group,
		.call = *call,
		.timeout_ms = group->timeout_ms,
		.peer = request->peer,
		.tag = request->tag,
	};
	work->call.signature.root = request->peer;
	if (blocks) {
		work->call.ins = memcpy(work->arguments, call->ins, blocks);
		work->call.outs = memcpy((char *)work->arguments + blocks, call->outs, blocks);
	} else if (has_plan) {
		work->call.in = memcpy(work->arguments, call->in, sizeof(struct homa_plan));
		work->call.signature.bytes = steer_hash((const void *)call->in, group->size);
	}
	return work;
}

static bool has_ended(const void *work)
{
	return ((const struct homa_work *)work)->ended;
}

/* Returns the result or a negative errno. Frees @work if the caller @is_done_with it. */
static int await(struct homa_work *work, int64_t deadline_ms, bool is_done_with)
{
	struct homa_group *group = work->group;
	int error = EINPROGRESS, result;

	if (progress_until(group->member, has_ended, work, deadline_ms))
		error = work->failed ? verdict_errno(group) : 0;
	result = work->call.signature.kind == CALL_RECEIVE ? work->peer : 0;
	if (is_done_with) {
		TAILQ_REMOVE(&group->ended, work, link);
		free(work);
	}
	return error ? -error : result;
}

/* Unlocks, and returns a result that is 0 or more as it is. */
static int conclude(struct member *member, int result)
{
	return member_unlock(member, result < 0 ? -result : 0) ?: result;
}

static int submit(struct homa_group *group, struct request request, struct homa_work **handle)
{
	struct member *member = group->member;
	struct homa_work *work;
	int error;

	if (member_lock(member))
		return -1;
	error = check(group, &request);
	work = error ? NULL : new_work(group, &request);
	if (!work)
		return member_unlock(member, error ?: ENOMEM);
	run_add(work);
	progress_settle(member);
	if (!handle)
		return conclude(member, await(work, NEVER, true));
	*handle = work;
	progress_hand_over(member);
	return member_unlock(member, 0);
}

int homa_work_wait(struct homa_work *work, int64_t timeout_ms)
{
	struct member *member = work->group->member;

	if (member_lock(member))
		return -1;
	return conclude(member, await(work, deadline_after(now_ms(), timeout_ms), false));
}

void homa_work_free(struct homa_work *work)
{
	struct member *member = work ? work->group->member : NULL;

	if (!work || member_lock(member))
		return;
	await(work, NEVER, true);
	member_unlock(member, 0);
}

static struct request moving(enum call_kind kind, const void *in, void *out, size_t bytes, int peer)
{
	return (struct request) {
		.call = { .signature = { .kind = kind, .bytes = bytes }, .in = in, .out = out },
		.peer = peer,
	};
}

static struct request reducing(enum call_kind kind, const void *in, void *out, size_t count,
			       enum homa_type type, enum homa_op op, int root)
{
	struct request request = moving(kind, in, out, 0, root);
	struct signature *signature = &request.call.signature;

	signature->type = type;
	signature->op = op;
	request.invalid = !arithmetic_is_valid(type, op) ||
			  __builtin_mul_overflow(count, arithmetic_size(type), &signature->bytes);
	return request;
}

int homa_all_reduce(struct homa_group *group, const void *in, void *out, size_t count,
		    enum homa_type type, enum homa_op op, struct homa_work **work)
{
	return submit(group, reducing(CALL_ALL_REDUCE, in, out, count, type, op, 0), work);
}

int homa_reduce_scatter(struct homa_group *group, const void *in, void *out, size_t count,
			enum homa_type type, enum homa_op op, struct homa_work **work)
{
	return submit(group, reducing(CALL_REDUCE_SCATTER, in, out, count, type, op, 0), work);
}

int homa_reduce(struct homa_group *group, const void *in, void *out, size_t count,
		enum homa_type type, enum homa_op op, int root, struct homa_work **work)
{
	return submit(group, reducing(CALL_REDUCE, in, out, count, type, op, root), work);
}

int homa_all_gather(struct homa_group *group, const void *in, void *out, size_t bytes,
		    struct homa_work **work)
{
	return submit(group, moving(CALL_ALL_GATHER, in, out, bytes, 0), work);
}

int homa_broadcast(struct homa_group *group, void *data, size_t bytes, int root,
		   struct homa_work **work)
{
	return submit(group, moving(CALL_BROADCAST, NULL, data, bytes, root), work);
}

int homa_barrier(struct homa_group *group, struct homa_work **work)
{
	return submit(group, moving(CALL_BARRIER, NULL, NULL, 0, 0), work);
}

int homa_gather(struct homa_group *group, const void *in, void *out, size_t bytes, int root,
		struct homa_work **work)
{
	return submit(group, moving(CALL_GATHER, in, out, bytes, root), work);
}

int homa_scatter(struct homa_group *group, const void *in, void *out, size_t bytes, int root,
		 struct homa_work **work)
{
	return submit(group, moving(CALL_SCATTER, in, out, bytes, root), work);
}

int homa_all_to_all(struct homa_group *group, const void *in, void *out, size_t bytes,
		    struct homa_work **work)
{
	return submit(group, moving(CALL_ALL_TO_ALL, in, out, bytes, 0), work);
}

int homa_all_to_all_uneven(struct homa_group *group, const struct iovec *in,
			   const struct iovec *out, struct homa_work **work)
{
	struct request request = moving(CALL_UNEVEN, NULL, NULL, 0, 0);

	request.call.ins = in;
	request.call.outs = out;
	return submit(group, request, work);
}

int homa_send_to(struct homa_group *group, const void *data, size_t bytes, int to, uint32_t tag,
		 struct homa_work **work)
{
	struct request request = moving(CALL_SEND, data, NULL, bytes, to);

	request.tag = tag;
	return submit(group, request, work);
}

int homa_receive_from(struct homa_group *group, void *data, size_t bytes, int from, uint32_t tag,
		      struct homa_work **work)
{
	struct request request = moving(CALL_RECEIVE, NULL, data, bytes, from);

	request.tag = tag;
	return submit(group, request, work);
}

int homa_group_set_plan(struct homa_group *group, const struct homa_plan *plan,
			struct homa_work **work)
{
	return submit(group, moving(CALL_SET_PLAN, plan, NULL, 0, 0), work);
}
