// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "large.h"

#define HALFWAY		200000
#define SLOW_MBPS	10

const char *const way_names[WAYS] = { "whole", "piecemeal", "zerocopy" };
struct duo duo;

static size_t length_of(const struct homa_send_op *op)
{
	const struct iovec *parts = (void *)(uintptr_t)op->data;
	size_t length = 0;

	for (int i = 0; i < op->data_count; i++)
		length += parts[i].iov_len;
	return length;
}

/* The kernel doubles the value of SO_SNDBUF. */
void send_by(const struct endpoint *end, struct homa_send_op *op, enum way way)
{
	static const u32 flags[WAYS] = { 0, HOMA_SEND_PIECEMEAL, HOMA_SEND_ZEROCOPY };
	bool must_exceed = way == PIECEMEAL && !(op->flags & HOMA_SEND_PRIVATE);

	set_int(end, SOL_SOCKET, SO_SNDBUFFORCE,
		must_exceed ? MIN((length_of(op) - 1) / 2, 50 * MEGABYTE) : 50 * MEGABYTE);
	op->flags |= flags[way];
	OK(submit(end, op));
	CHECK_EQ(op->flags & ~HOMA_SEND_PRIVATE, flags[way]);
}

void duo_start(int family)
{
	host_bare(1);
	set_mtu("lo", 9000);
	duo.client = open_client(family);
	duo.server = open_server(family, SERVER_PORT);
	duo.to = address_of(family, LOOPBACK, SERVER_PORT);
	take_large(&duo.client);
	take_large(&duo.server);
}

void slow_down(void)
{
	set_sysctl("link_mbps", SLOW_MBPS);
}

void speed_up(void)
{
	set_sysctl("link_mbps", 0);
}

void await_halfway(const struct buffer *into)
{
	WAIT_FOR(((volatile u8 *)into->bytes)[HALFWAY]);
}

static void *forward_events(void *arg)
{
	const struct listener *listener = arg;
	struct homa_event event;

	while (!TEMP_FAILURE_RETRY(get_event(listener->end, NULL, &event, -1)))
		CHECK_EQ(write(listener->pipe[1], &event, sizeof(event)), sizeof(event));
	CHECK_EQ(errno, ESHUTDOWN);
	return NULL;
}

struct listener *listen_to(const struct endpoint *end)
{
	struct listener *listener = malloc(sizeof(*listener));

	CHECK(listener);
	listener->end = end;
	OK(pipe(listener->pipe));
	pthread_detach(spawn(forward_events, listener));
	return listener;
}

struct homa_event hear_any(struct listener *listener)
{
	struct homa_event event;

	if (!OK(poll(&(struct pollfd){ listener->pipe[0], POLLIN }, 1, PATIENCE_MS)))
		FAIL("the socket on port %d had no event", local_port(listener->end));
	CHECK_EQ(read(listener->pipe[0], &event, sizeof(event)), sizeof(event));
	return event;
}

struct homa_event hear(struct listener *listener, int kind, int error)
{
	struct homa_event event = hear_any(listener);

	check_event(&event, kind, error);
	return event;
}

struct buffer *hear_and_accept(struct listener *listener, struct homa_event *offer)
{
	struct buffer *into;

	*offer = hear(listener, HOMA_EVENT_OFFER, 0);
	into = blank(offer->length);
	OK(accept_offer(listener->end, offer, into, 0));
	return into;
}

void check_duo_works(struct listener *server)
{
	struct buffer *data = woven(77, 77);
	struct homa_send_op call = request_op(duo.to, data, NULL, HOMA_SEND_PRIVATE), answer;
	struct homa_event event;

	OK(submit(&duo.client, &call));
	event = hear(server, HOMA_EVENT_POOL, 0);
	CHECK_EQ(event.length, data->length);
	check_pooled(&duo.server, &event, 77);
	answer = reply_op(&event, data, 0);
	OK(submit(&duo.server, &answer));
	event = expect_event(&duo.client, &call, HOMA_EVENT_POOL, 0);
	check_pooled(&duo.client, &event, 77);
	buffer_free(data);
}

void check_nothing_left(void)
{
	WAIT_FOR(!live_rpcs());
	WAIT_FOR(!pinned_pages());
}
