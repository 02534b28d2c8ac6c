// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The reference module's newer format, and the variant posted to netdev. The
 * script follows their descriptions: there was no copy of either to run.
 */
#include "script.h"

#define SUITE "wire"

#define LONG		100000
#define SHORT_RESEND	36

static struct endpoint end;

static void start(void)
{
	script_start(AF_INET);
	end = open_server(AF_INET, SERVER_PORT);
}

static void send_start(const struct call *call)
{
	struct packet packet = control_packet(call, START_MSG);

	packet.h.start.length = call->length;
	inject(packet);
}

static void send_newer(const struct call *call, u32 offset, u32 stop)
{
	for (; offset < stop; offset += MSS) {
		struct packet packet = data_packet(call, offset, MIN(MSS, stop - offset));

		packet.h.data.incoming = 0;
		inject(packet);
	}
}

/* Sends nothing that has not been granted, and answers no RESEND. */
static void send_scheduled(const struct call *call)
{
	u32 sent = 0, granted;

	send_start(call);
	send_start(call);
	while (sent < call->length) {
		granted = expect(call, GRANT).h.grant.offset;
		send_newer(call, sent, granted);
		sent = MAX(sent, granted);
	}
	take(&end, call->length, call->length);
}

static void expect_rest(const struct call *call, u32 from, u32 length)
{
	while (from < length) {
		struct packet packet = expect(call, DATA);

		CHECK_EQ(packet.h.data.offset, from);
		CHECK(!memcmp(packet.h.data.payload, pattern(length) + from,
			      packet.size - DATA_HEADER));
		from = data_end(&packet);
	}
}

static void check_only_announced(const struct call *call)
{
	struct packet packet = expect(call, START_MSG);

	CHECK_EQ(packet.h.start.length, LONG);
	CHECK_EQ(packet.level, 7);
	CHECK_EQ(rpc_info(&end, call->id ^ 1).tx_sent, 0);
}

TEST(a_newer_client_sends_a_long_request_and_gets_a_long_response)
{
	struct call call = script_call(2, LONG);
	struct message held = { .args.id = call.id + 1, .from = address_of(AF_INET, 2, 1) };

	start();
	send_scheduled(&call);
	reply(&end, &held, LONG, LONG);
	check_only_announced(&call);

	/* As if that had been lost */
	send_resend(&call, 0, ALL_ONES, 7);
	check_only_announced(&call);
	send_grant(&call, LONG, 0);
	expect_rest(&call, 0, LONG);
}

TEST(a_newer_message_that_begins_with_data_is_never_granted)
{
	struct call call = script_call(2, 40000);
	struct packet packet;

	start();
	send_newer(&call, 0, 28000);
	packet = expect(&call, RESEND);
	CHECK_EQ(packet.h.resend.offset + packet.h.resend.length, 40000);
	send_newer(&call, 28000, 40000);
	take(&end, 40000, 40000);
	CHECK_EQ(metric("packets_sent_GRANT"), 0);
}

TEST(a_newer_server_gets_long_requests_and_sends_a_long_response)
{
	struct packet packet;
	struct call call;

	start();
	call = script_serve_as(&end, 2, LONG, 0);
	CHECK(next_packet(&packet, PATIENCE_MS));
	CHECK_EQ(packet.h.type, START_MSG);
	send_grant(&call, LONG, 0);
	expect_rest(&call, 0, LONG);
	call.length = 2 * LONG;
	send_scheduled(&call);

	call = script_serve_as(&end, 2, LONG, 0);
	check_only_announced(&call);

	/* As if that had been lost */
	expect(&call, RESEND);
	inject(control_packet(&call, RPC_UNKNOWN));
	check_only_announced(&call);
	send_grant(&call, LONG, 0);
	expect_rest(&call, 0, LONG);
}

TEST(a_long_request_finishes_though_its_server_never_grants)
{
	struct call call;

	start();
	for (int i = 0; i < 2; i++) {
		call = script_serve_as(&end, 2, LONG, 0);
		inject(control_packet(&call, BUSY));
		expect_rest(&call, 0, LONG);
		call.length = 50;
		send_newer(&call, 0, 50);
		take(&end, 50, 50);
	}
}

TEST(a_resend_may_lack_its_priority)
{
	struct packet packet;
	struct call call;

	start();
	call = script_serve(&end, 2, 3000);
	expect_rest(&call, 0, 3000);
	packet = control_packet(&call, RESEND);
	packet.h.resend.length = 1000;
	packet.size = SHORT_RESEND;
	inject(packet);
	CHECK_EQ(expect(&call, DATA).h.data.retransmit, 1);
}

TEST(older_peers_are_not_sent_start_msg)
{
	struct call call = script_call(2, 100);

	start();
	send_range(&call, 0, 100);
	script_serve_as(&end, 2, LONG, 0);
	script_serve_as(&end, 3, LONG, 1);
	sleep_ms(1000);
	CHECK_EQ(metric("packets_sent_START_MSG"), 0);
	CHECK_IN(metric("packets_sent_DATA"), 2, LONG / MSS);
}

TEST(unknown_options_are_skipped)
{
	static const u8 unknown[] = { 200, 5, 1, 2, 3 };
	struct server_option server = { OPTION_SERVER, sizeof(server), 7, 8 };
	struct call call = { 2, SERVER_PORT, SERVER_PORT, .version = 2, .incarnation = 1 << 16 };
	struct packet packet;

	start();
	call.id = request(&end, address_of(AF_INET, 2, SERVER_PORT), 100, 1) + 1;
	packet = control_packet(&call, RPC_UNKNOWN);
	packet.size = header_size(RPC_UNKNOWN);
	add_option(&packet, unknown, sizeof(unknown));
	add_option(&packet, (u8 *)&server, sizeof(server));
	inject(packet);
	CHECK_EQ(expect(&call, DATA).h.data.incarnation_low, 7);
}
