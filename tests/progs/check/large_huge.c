// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Messages of over 4 GiB, in one iovec, from and into the same few pages mapped many times. */
#include "large.h"

#define TAG	8

/* This does not divide 4 GiB, so a byte that lands 4 GiB out is wrong. */
#define PERIOD	(1021 * 4096UL)
#define TILES	(4 * GIBIBYTE / PERIOD + 12)

static struct buffer *tiled(const struct buffer *tile)
{
	struct buffer *buffer = blank(TILES * PERIOD);

	for (u8 *at = buffer->bytes; at < buffer->bytes + buffer->length; at += PERIOD) {
		at = mmap(at, PERIOD, WRITABLE, MAP_SHARED | MAP_FIXED | MAP_POPULATE,
			  tile->file, 0);
		CHECK(at != MAP_FAILED);
	}
	return buffer;
}

/* Tiles that share pages show only the last write, so these have their own. */
static bool is_apart(size_t tile)
{
	return tile % 128 == 0 || tile >= 4 * GIBIBYTE / PERIOD - 2;
}

static struct buffer *destination(void)
{
	struct buffer *into = tiled(buffer_in_file(PERIOD));

	for (size_t i = 0; i < TILES; i++)
		if (is_apart(i))
			CHECK(map_memory(into->bytes + i * PERIOD, PERIOD, WRITABLE,
					 MAP_PRIVATE | MAP_FIXED) != MAP_FAILED);
	return into;
}

static void check_tiles(const struct homa_event *event, const struct buffer *into)
{
	check_event(event, HOMA_EVENT_PLACED, 0);
	CHECK_EQ(event->length, into->length);
	for (size_t i = 0; i < TILES; i++)
		if (is_apart(i) || i == 1)
			CHECK_EQ(woven_bytes(into->bytes + i * PERIOD, 0, PERIOD, TAG), PERIOD);
}

/* The request goes piecemeal, and the response without a copy. */
static void echo_past_4_gib(void)
{
	struct buffer *tile = buffer_in_file(PERIOD), *data, *request, *response;
	struct homa_send_op call, answer;
	struct listener *server;
	struct homa_event event;

	alarm(0);
	duo_start(AF_INET);
	set_mtu("lo", 65536);
	set_sysctl("timeout_ticks", PATIENCE_MS);
	/* Resends then name offsets on both sides of the boundary too. */
	shell("exec tc qdisc add dev lo root netem loss 0.5%%");
	buffer_weave(tile, TAG);
	data = tiled(tile);
	request = destination();
	response = destination();
	server = listen_to(&duo.server);

	call = request_op(duo.to, data, response, HOMA_SEND_PRIVATE);
	send_by(&duo.client, &call, PIECEMEAL);
	CHECK_ERRNO(get_event(&duo.client, &call, &event, 100), EAGAIN);
	event = hear(server, HOMA_EVENT_OFFER, 0);
	OK(accept_offer(&duo.server, &event, request, 0));
	OK(get_event(&duo.client, &call, &event, -1));
	check_event(&event, HOMA_EVENT_SENT, 0);
	event = hear_any(server);
	check_tiles(&event, request);

	answer = reply_op(&event, data, 0);
	send_by(&duo.server, &answer, ZEROCOPY);
	OK(get_event(&duo.client, &call, &event, -1));
	check_tiles(&event, response);
	hear(server, HOMA_EVENT_SENT, 0);
	CHECK_IN(metric("zerocopy_bytes"), data->length - LEAST_PINNED, data->length);
	CHECK(metric("resent_packets"));
	check_nothing_left();
}

static __constructor void add_huge(void)
{
	add_case("large-huge", "an_echo_of_over_4_gib", echo_past_4_gib, 0, ALONE);
}
