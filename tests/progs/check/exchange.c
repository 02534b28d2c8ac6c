// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "exchange.h"

int set_large(const struct endpoint *end, u64 limit, u64 offer_above)
{
	struct homa_large_args args = { limit, offer_above };

	return setsockopt(end->fd, IPPROTO_HOMA, SO_HOMA_LARGE, &args, sizeof(args));
}

void take_large(const struct endpoint *end)
{
	OK(set_large(end, HOMA_MAX_LARGE_LENGTH, HOMA_MAX_MESSAGE_LENGTH));
}

int submit(const struct endpoint *end, struct homa_send_op *op)
{
	struct homa_exchange_args args = { .num_sends = 1, .sends = (uintptr_t)op };
	int result = ioctl(end->fd, HOMAIOCEXCHANGE, &args);

	CHECK(result || args.num_sends == 1);
	return result;
}

int get_event(const struct endpoint *end, const struct homa_send_op *only,
	      struct homa_event *event, long timeout_ms)
{
	struct homa_exchange_args args = {
		.num_events = 1,
		.flags = HOMA_EXCHANGE_TIMED,
		.events = (uintptr_t)event,
		.only = (uintptr_t)only,
		.timeout_ns = timeout_ms * 1000000,
	};
	int result = ioctl(end->fd, HOMAIOCEXCHANGE, &args);

	CHECK(result || args.num_events == 1);
	return result;
}

int release_event(const struct endpoint *end, const struct homa_event *event)
{
	struct homa_exchange_args args = {
		.num_releases = howmany(event->length, HOMA_BPAGE_SIZE),
		.releases = (uintptr_t)event->bpage_offsets,
	};

	return ioctl(end->fd, HOMAIOCEXCHANGE, &args);
}

int accept_offer(const struct endpoint *end, const struct homa_event *offer,
		 const struct buffer *into, u64 cookie)
{
	struct homa_accept_args args = {
		offer->id, cookie, into ? (uintptr_t)into->parts : 0, into ? into->count : 0,
		offer->peer,
	};

	return ioctl(end->fd, HOMAIOCACCEPT, &args);
}

struct homa_send_op request_op(union address to, const struct buffer *data,
			       const struct buffer *into, u32 flags)
{
	return (struct homa_send_op){
		.data = (uintptr_t)data->parts,
		.into = into ? (uintptr_t)into->parts : 0,
		.data_count = data->count,
		.into_count = into ? into->count : 0,
		.flags = flags,
		.peer.in6 = to.in6,
	};
}

struct homa_send_op reply_op(const struct homa_event *request, const struct buffer *data,
			     u32 flags)
{
	struct homa_send_op op = request_op((union address){ .in6 = request->peer.in6 }, data,
					    NULL, flags);

	op.id = request->id;
	return op;
}

void check_event(const struct homa_event *event, int kind, int error)
{
	if (error == ANY_ERROR && event->error)
		return;
	if (event->error == error && (error || event->kind == kind))
		return;
	FAIL("expected kind %d with error %d, but got kind %d with error %d (%s), of %llu bytes",
	     kind, error, event->kind, event->error, strerror(event->error), event->length);
}

struct homa_event expect_event(const struct endpoint *end, const struct homa_send_op *only,
			       int kind, int error)
{
	struct homa_event event;

	if (get_event(end, only, &event, PATIENCE_MS))
		FAIL("no event of kind %d with error %d came: %m", kind, error);
	check_event(&event, kind, error);
	return event;
}

void check_pooled(const struct endpoint *end, const struct homa_event *event, u32 tag)
{
	CHECK_IN(event->length, 1, HOMA_MAX_MESSAGE_LENGTH);
	for (u32 at = 0; at < event->length; at += HOMA_BPAGE_SIZE) {
		u32 offset = event->bpage_offsets[at / HOMA_BPAGE_SIZE];
		u32 count = MIN(event->length - at, HOMA_BPAGE_SIZE);

		CHECK_IN(offset, 0, end->pool_bytes - count);
		CHECK_EQ(woven_bytes(end->pool + offset, at, count, tag), count);
	}
}

long pinned_pages(void)
{
	long released = metric("unpinned_pages");

	return metric("pinned_pages") - released;
}
