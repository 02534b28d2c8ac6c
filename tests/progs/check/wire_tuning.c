// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* How a host adapts to slow calls, and to switches without priorities. */
#include "script.h"

#define SUITE "wire"

#define PING_STREAM	0xffffffffULL

static struct endpoint start(void)
{
	script_start(AF_INET);
	return open_server(AF_INET, SERVER_PORT);
}

static u32 limit_of(struct packet data)
{
	return (8 + data.h.data.limit % 8) << data.h.data.limit / 8;
}

static struct call greeted_call(int node, u32 length)
{
	struct call call = script_call(node, length);

	CHECK(script_greet(&call));
	return call;
}

/* Returns how much of a 10,000-byte reply comes unscheduled, after a probe with @flags. */
static u32 unscheduled_after_probe(const struct endpoint *server, u8 flags)
{
	struct call call = greeted_call(2, 100);
	struct packet probe = control_packet(&call, RESEND);
	struct message message;

	send_range(&call, 0, 100);
	message = take(server, 100, 100);
	probe.h.resend.length = ALL_ONES;
	probe.h.flags |= flags;
	inject(probe);
	CHECK_EQ(expect(&call, BUSY).h.flags, FLAG_CHECKSUM | FLAG_SERVING | flags);
	reply(server, &message, 10000, 1);
	return expect(&call, DATA).h.data.incoming;
}

TEST(a_deferred_reply_waits_for_a_grant)
{
	struct endpoint server = start();

	CHECK_EQ(unscheduled_after_probe(&server, 0), 10000);
	CHECK_EQ(unscheduled_after_probe(&server, FLAG_DEFER), 1);
}

/* Opens 20 calls that get BUSY with those of @flags that apply. Returns the next one's limit. */
static u32 limit_beside_polls(const struct endpoint *client, int node, u8 flags)
{
	struct packet probe, busy;
	struct call call;

	for (int i = 0; i < 20; i++) {
		call = script_serve_as(client, node, 100, 2);
		probe = expect(&call, RESEND);
		busy = control_packet(&call, BUSY);
		busy.h.flags |= flags & (FLAG_SERVING | probe.h.flags);
		inject(busy);
	}
	call = script_serve_as(client, node, 100, 2);
	return limit_of(expect(&call, DATA));
}

TEST(slow_calls_give_back_their_allowance_if_the_server_agrees)
{
	struct endpoint client = start(), other = open_client(AF_INET);

	CHECK_IN(limit_beside_polls(&client, 2, FLAG_SERVING | FLAG_DEFER), 24000, 27000);
	CHECK_EQ(limit_beside_polls(&other, 3, 0), 256);
}

/* The server's own probe shows that its response was lost, and so are the client's answers. */
TEST(a_served_call_probes_promptly_once_its_server_has)
{
	struct endpoint client = start();

	for (int type = RESEND; type <= NEED_ACK; type += NEED_ACK - RESEND) {
		struct call call = script_serve_as(&client, 2, 100, 2);
		struct packet busy = control_packet(&call, BUSY);
		struct packet probe = control_packet(&call, type);
		long began;

		expect(&call, RESEND);
		busy.h.flags |= FLAG_SERVING;
		inject(busy);
		drain();
		began = now_ms();
		if (type == RESEND)
			probe.h.resend.offset = 100;
		inject(probe);
		for (int i = 0; i < 2; i++)
			expect(&call, RESEND);
		CHECK_IN(now_ms() - began, 0, 100);
	}
}

TEST(a_ping_that_asks_is_answered_twice)
{
	struct endpoint server = start();
	struct call ping = greeted_call(2, 0);
	struct packet packet;

	ping.id = PING_STREAM << 32 | 1;
	packet = control_packet(&ping, NEED_ACK);
	packet.h.flags |= FLAG_TWICE;
	inject(packet);
	packet = expect(&ping, ACK);
	CHECK(packet.level == 0 && packet.h.flags & FLAG_TWICE);
	packet = expect(&ping, ACK);
	CHECK(packet.level == 7 && !(packet.h.flags & FLAG_TWICE));

	/* DATA that poses as such a ping must be dropped, or nothing would free it. */
	ping.length = 100;
	packet = data_packet(&ping, 0, 100);
	packet.h.flags |= FLAG_TWICE;
	inject(packet);
	CHECK_EQ(metric("unknown_rpcs"), 1);
	close_endpoint(&server);
}

/* The round trip is 2 ms, and a queue adds 4 to a check of the priorities. */
static void answer_pings(const struct call calls[2], bool overtake)
{
	struct packet ping, high, low;

	while (next_packet(&ping, 0)) {
		struct call call = calls[ping.to - calls[0].node];

		if (ping.h.type != NEED_ACK || ping.h.id >> 32 != PING_STREAM)
			continue;
		call.id = ping.h.id ^ 1;
		high = control_packet(&call, ACK);
		low = high;
		low.h.flags |= FLAG_TWICE;
		sleep_ms(ping.h.flags & FLAG_TWICE ? 6 : 2);
		if (ping.h.flags & FLAG_TWICE && !overtake)
			inject(low);
		inject(high);
		if (ping.h.flags & FLAG_TWICE && overtake)
			inject(low);
	}
}

/* Returns the limit that the host advises while two senders trickle in long messages. */
static u32 limit_when_contended(bool overtake)
{
	struct endpoint server = start();
	struct call calls[2], call;
	struct message message;

	set_sysctl("link_mbps", 100);
	for (int i = 0; i < 2; i++)
		calls[i] = greeted_call(2 + i, 1000000);
	for (int offset = 0; offset < 100 * MSS; offset += MSS) {
		for (int i = 0; i < 2; i++) {
			send_range(&calls[i], offset, offset + MSS);
			answer_pings(calls, overtake);
		}
		sleep_ms(2);
	}
	call = greeted_call(2, 100);
	send_range(&call, 0, 100);
	message = take(&server, 100, 100);
	reply(&server, &message, 100, 1);
	return limit_of(expect(&call, DATA));
}

TEST(a_round_trip_is_unscheduled_where_priorities_work)
{
	CHECK_IN(limit_when_contended(true), 25000, 80000);
	CHECK_EQ(metric("crowded_bytes"), 0);
}

TEST(little_is_unscheduled_where_they_do_not)
{
	CHECK_IN(limit_when_contended(false), 2 * MSS, 10000);
	CHECK(metric("crowded_bytes"));
}
