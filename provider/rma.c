// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Serves peers' reads, writes and atomic operations, if a region allows all of each. */
#include <stdlib.h>

#include "atomic.h"
#include "av.h"
#include "rma.h"

static uint64_t access_of(const struct header *header)
{
	bool reads = header->prefix.type == WIRE_READ || (header->prefix.flags & WIRE_FETCH);
	bool writes = header->prefix.type == WIRE_WRITE ||
		      (header->prefix.type == WIRE_ATOMIC && header->op != FI_ATOMIC_READ);

	return (reads ? FI_REMOTE_READ : 0) | (writes ? FI_REMOTE_WRITE : 0);
}

static uint64_t kind_of(const struct header *header)
{
	return header->prefix.type == WIRE_ATOMIC ? FI_ATOMIC : FI_RMA;
}

/* An element must not span two pieces of a region. */
static bool has_whole_elements(const struct header *header, const struct buffer *range)
{
	size_t size = atomic_size(header->datatype, header->op, header->prefix.flags);

	for (int i = 0; size && i < range->count; i++)
		if (range->iov[i].iov_len % size)
			return false;
	return size && header->length <= ATOMIC_MAX;
}

/* Sets @call->region and @range, if the access is allowed. */
static bool allow(struct endpoint *ep, struct call *call, struct buffer *range)
{
	const struct header *header = &call->header;
	uint64_t access = access_of(header);

	if (ep->state != ENDPOINT_ENABLED || ((access | kind_of(header)) & ~ep->caps))
		return false;
	call->region = region_find(ep->domain, header->key, header->offset, header->length,
				   access, range);
	return call->region &&
	       (header->prefix.type != WIRE_ATOMIC || has_whole_elements(header, range));
}

/* Returns the completion that the application gets for an access with CQ data. */
static struct completion *new_notice(const struct endpoint *ep, const struct call *call)
{
	struct completion *notice = malloc(sizeof(*notice));

	if (!notice)
		return NULL;
	*notice = (struct completion) {
		.entry.flags = kind_of(&call->header) | FI_REMOTE_WRITE | FI_REMOTE_CQ_DATA,
		.entry.len = call->header.length,
		.entry.data = call->header.data,
		.source = ep->caps & FI_SOURCE ? av_index(ep->av, &call->from) : FI_ADDR_NOTAVAIL,
		.wanted = true,
	};
	return notice;
}

/* @scratch has room for the old values and the payload. */
static void serve_atomic(struct endpoint *ep, struct call *call, const struct buffer *range,
			 char *scratch)
{
	const struct header *header = &call->header;
	struct buffer old = buffer_of(scratch, header_result(header));
	char *operand = scratch + old.length;
	size_t to_compare = header->prefix.flags & WIRE_COMPARE ? header->length : 0;

	buffer_copy(&old, range);
	buffer_flatten(operand, &call->data);
	for (int i = 0; header->op != FI_ATOMIC_READ && i < range->count; i++) {
		atomic_apply(header->datatype, header->op, range->iov[i].iov_base, operand,
			     operand + to_compare, range->iov[i].iov_len);
		operand += range->iov[i].iov_len;
	}
	call_answer(ep, call, WIRE_OK, &old);
}

/* Serves all but an offered write. Returns false, with nothing done, if memory is short. */
static bool serve(struct endpoint *ep, struct call *call, const struct buffer *range)
{
	const struct header *header = &call->header;

	if (header->prefix.type == WIRE_ATOMIC) {
		char *scratch = malloc(1 + header_result(header) + call->data.length);

		if (!scratch)
			return false;
		serve_atomic(ep, call, range, scratch);
		free(scratch);
	} else if (header->prefix.type == WIRE_WRITE) {
		buffer_copy(range, &call->data);
		call_answer(ep, call, WIRE_OK, NULL);
	} else if (header_in_stream(header)) {
		call_answer(ep, call, WIRE_OK, range);
	} else {
		call_lend(ep, call, range);
	}
	return true;
}

void rma_handle(struct endpoint *ep, struct call *call)
{
	bool notifies = call->header.prefix.flags & WIRE_HAS_DATA;
	struct completion *notice;
	struct buffer range;

	if (!allow(ep, call, &range)) {
		call_answer(ep, call, WIRE_DENIED, NULL);
		return;
	}
	notice = notifies ? new_notice(ep, call) : NULL;
	if (notifies && !notice) {
		call_answer(ep, call, WIRE_RESET, NULL);
	} else if (call->offered) {
		if (call_accept(ep, call, &range, notice))
			free(notice);
	} else if (!serve(ep, call, &range)) {
		call_answer(ep, call, WIRE_RESET, NULL);
		free(notice);
	} else if (notice) {
		completion_add(&ep->reporter, notice, 0);
	}
}

/* A long write has landed, or has failed. */
void rma_placed(struct endpoint *ep, struct call *call, int error)
{
	struct completion *notice = call->completion;

	call->completion = NULL;
	if (!error)
		call_answer(ep, call, WIRE_OK, NULL);
	if (notice && !error)
		completion_add(&ep->reporter, notice, 0);
	else
		free(notice);
}
