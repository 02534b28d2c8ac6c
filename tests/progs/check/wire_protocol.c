// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What each packet draws, from peers with and without the extensions. */
#include "script.h"

#define SUITE "wire"

static struct endpoint start(int family)
{
	script_start(family);
	return open_server(family, SERVER_PORT);
}

static void check_no_message(const struct endpoint *end)
{
	struct message message;

	CHECK_ERRNO(receive(end, &message, 0, MSG_DONTWAIT), EAGAIN);
}

TEST_FAMILIES(a_plain_client_is_served)
{
	struct endpoint server = start(variant);
	struct call call = script_call(2, 2 * MSS);
	struct message message;
	struct packet packet;

	for (u32 offset = 0; offset < call.length; offset += MSS) {
		packet = data_packet(&call, offset, MSS);
		packet.h.data.offset = ALL_ONES;
		packet.h.time_left = 0x5555;
		inject(packet);
	}
	message = take(&server, call.length, call.length);
	send_resend(&call, 0, ALL_ONES, 7);
	expect(&call, BUSY);
	reply(&server, &message, 100, 1);
	packet = expect(&call, DATA);
	CHECK(!memcmp(packet.h.data.payload, pattern(1), 100));
	expect(&call, NEED_ACK);
	CHECK_EQ(live_rpcs(), 1);
	inject(control_packet(&call, ACK));
	WAIT_FOR(!live_rpcs());
}

TEST(reordered_and_overlapping_data_is_put_together)
{
	struct endpoint server = start(AF_INET);
	struct call call = script_call(2, 6000);

	send_range(&call, 5000, 6000);
	send_range(&call, 1000, 2000);
	send_range(&call, 1500, 2500);
	send_range(&call, 1000, 2000);
	inject(data_packet(&call, 5500, 1000));
	send_range(&call, 0, 1000);
	send_range(&call, 2000, 2500);
	send_range(&call, 2501, 5000);
	check_no_message(&server);
	send_range(&call, 2500, 2501);
	take(&server, 6000, 6000);
}

TEST(a_gap_and_a_lost_tail_draw_resends)
{
	struct endpoint server = start(AF_INET);
	struct call call = script_call(2, 4000);
	struct packet packet = data_packet(&call, 0, 1000);

	packet.h.data.incoming = 4000;
	inject(packet);
	send_range(&call, 2000, 3000);
	do
		packet = expect(&call, RESEND);
	while (packet.h.resend.offset != 1000 || packet.h.resend.length != 1000);
	send_range(&call, 1000, 2000);
	drain();
	packet = expect(&call, RESEND);
	CHECK_EQ(packet.h.resend.offset, 3000);
	CHECK_EQ(packet.h.resend.length, 1000);
	send_range(&call, 3000, 4000);
	take(&server, 4000, 4000);
}

/* Some peers drop a packet that holds any byte that they already have. */
TEST(a_retransmission_covers_exactly_what_was_asked)
{
	struct endpoint client = start(AF_INET);
	struct call call = script_serve(&client, 2, 6000);
	struct packet packet;
	u32 next = 700;

	do
		packet = expect(&call, DATA);
	while (data_end(&packet) < 6000);
	send_resend(&call, 700, 3000, 7);
	while (next < 3700) {
		packet = expect(&call, DATA);
		CHECK_EQ(packet.h.data.retransmit, 1);
		CHECK_EQ(packet.h.data.offset, next);
		CHECK(!memcmp(packet.h.data.payload, pattern(6000) + next,
			      packet.size - DATA_HEADER));
		next = data_end(&packet);
	}
	CHECK_EQ(next, 3700);
}

TEST(a_probe_that_crosses_a_response_draws_only_its_last_packet)
{
	struct endpoint server = start(AF_INET);
	struct call call = script_call(2, 100);
	struct message message;

	send_range(&call, 0, 100);
	message = take(&server, 100, 100);
	reply(&server, &message, 10000, 1);
	send_resend(&call, 0, ALL_ONES, 7);
	CHECK_EQ(metric("resent_packets"), 1);
	sleep_ms(100);
	send_resend(&call, 0, ALL_ONES, 7);
	CHECK_IN(metric("resent_bytes"), 10001, 10000 + 1500);
}

TEST(a_resend_stands_in_for_a_lost_grant)
{
	struct endpoint client = start(AF_INET);
	struct packet packet;
	struct call call;

	set_sysctl("unsched_bytes", 5000);
	call = script_serve(&client, 2, 20000);
	send_resend(&call, 5000, 15000, 7);
	do
		packet = expect(&call, DATA);
	while (data_end(&packet) < 20000);
	CHECK_EQ(rpc_info(&client, call.id - 1).tx_granted, 20000);
}

TEST(unknown_rpcs_are_answered_without_state)
{
	struct endpoint server = start(AF_INET);
	struct call call = script_call(2, 100);

	send_resend(&call, 0, ALL_ONES, 7);
	expect(&call, RPC_UNKNOWN);
	call.id++;
	inject(control_packet(&call, NEED_ACK));
	expect(&call, ACK);
	send_grant(&call, 100, 0);
	send_range(&call, 0, 100);
	check_no_message(&server);
	CHECK_EQ(metric("rpcs_created"), 0);
}

TEST(a_lost_request_is_sent_again_to_a_plain_server)
{
	struct endpoint client = start(AF_INET);
	struct call call = script_serve(&client, 2, 100);

	expect(&call, DATA);
	CHECK_EQ(expect(&call, RESEND).h.resend.length, ALL_ONES);
	inject(control_packet(&call, RPC_UNKNOWN));
	CHECK_EQ(expect(&call, DATA).h.data.offset, 0);
	call.length = 50;
	send_range(&call, 0, 50);
	take(&client, 50, 50);
}

TEST(a_request_is_not_repeated_to_a_server_that_may_have_run_it)
{
	struct endpoint client = start(AF_INET);
	struct message message;

	for (int finished = 0; finished < 2; finished++) {
		struct call call = script_serve_as(&client, 2, 100, 1);
		struct packet packet;

		expect(&call, RESEND);
		sleep_ms(50);
		packet = control_packet(&call, RPC_UNKNOWN);
		packet.h.sequence = finished ? 1000000 : 1;
		packet.h.flags |= finished ? FLAG_FINISHED : 0;
		inject(packet);
		CHECK_ERRNO(receive(&client, &message, 0, 0), ECONNRESET);
	}
	CHECK_EQ(metric("packets_sent_DATA"), 2);
}

TEST(a_late_copy_of_a_request_is_refused)
{
	struct endpoint server = start(AF_INET);
	struct call call = script_call(2, 100);
	struct message message;

	call.version = 1;
	send_range(&call, 0, 100);
	message = take(&server, 100, 100);
	reply(&server, &message, 100, 1);
	inject(control_packet(&call, ACK));
	WAIT_FOR(!live_rpcs());
	for (int reopened = 0; reopened < 2; reopened++) {
		send_range(&call, 0, 100);
		check_no_message(&server);
		drain();
		send_resend(&call, 0, ALL_ONES, 7);
		CHECK(expect(&call, RPC_UNKNOWN).h.flags & FLAG_FINISHED);
		close_endpoint(&server);
		server = open_server(AF_INET, SERVER_PORT);
	}
}

TEST(acks_ride_in_later_data)
{
	struct endpoint client = start(AF_INET);
	struct call first = script_serve(&client, 2, 100), second;
	struct packet packet;

	first.length = 50;
	send_range(&first, 0, 50);
	take(&client, 50, 50);
	second = script_serve(&client, 2, 100);
	packet = expect(&second, DATA);
	CHECK_EQ(packet.h.data.ack_id, first.id - 1);
	CHECK_EQ(packet.h.data.ack_port, SERVER_PORT);
}

TEST(acks_in_data_and_in_slots_free_rpcs)
{
	struct endpoint server = start(AF_INET);
	struct packet packet;
	struct call calls[4];

	for (int i = 0; i < 4; i++) {
		calls[i] = script_call(2, 100);
		packet = data_packet(&calls[i], 0, 100);
		packet.h.data.ack_id = i == 3 ? calls[0].id : 0;
		packet.h.data.ack_port = SERVER_PORT;
		inject(packet);
		take(&server, 100, 100);
	}
	CHECK_EQ(socket_info(&server).num_rpcs, 3);
	packet = control_packet(&calls[1], ACK);
	packet.h.ack.count = 1;
	packet.h.ack.slots[0].id = calls[2].id;
	packet.h.ack.slots[0].port = SERVER_PORT;
	packet.from = 3;
	inject(packet);
	CHECK_EQ(socket_info(&server).num_rpcs, 3);
	packet.from = 2;
	inject(packet);
	CHECK_EQ(socket_info(&server).num_rpcs, 1);
	CHECK(rpc_info(&server, calls[3].id + 1).id);
}

TEST(stale_cutoffs_are_corrected)
{
	struct endpoint server = start(AF_INET);
	struct call call = script_call(2, 100);
	struct packet packet;

	OK(try_sysctl("unsched_cutoffs", "0 0 0 0 1000000 9000 900 90"));
	send_range(&call, 0, 100);
	take(&server, 100, 100);
	packet = expect(&call, CUTOFFS);
	CHECK(packet.h.cutoffs.version);
	CHECK_EQ(packet.h.cutoffs.largest[5], 9000);
	CHECK_EQ(packet.h.cutoffs.largest[7], 90);
}

TEST(an_oversized_response_cannot_hang_its_rpc)
{
	struct endpoint client = start(AF_INET);
	struct message message;
	struct call call;

	set_sysctl("timeout_ticks", 500);
	call = script_serve(&client, 2, 100);
	call.length = HOMA_MAX_MESSAGE_LENGTH + 1;
	send_range(&call, 0, MSS);
	CHECK(receive(&client, &message, 0, 0) < 0);
	CHECK_EQ(message.args.id, call.id - 1);
}

TEST_FAMILIES(truncated_packets_are_counted_and_dropped)
{
	struct endpoint server = start(variant);
	struct call call = script_call(2, 100);

	for (int type = DATA; type <= START_MSG; type++) {
		struct packet packet = control_packet(&call, type);

		/* A RESEND may lack its priority. */
		packet.size -= type == RESEND ? 2 : 1;
		inject(packet);
	}
	CHECK_EQ(metric("short_packets"), START_MSG - DATA + 1);
	call.length = 0;
	inject(data_packet(&call, 0, 0));
	CHECK_EQ(metric("rpcs_created"), 0);
	check_no_message(&server);
}

TEST_FAMILIES(no_flipped_bit_gets_past_the_checksum)
{
	struct endpoint server = start(variant);
	struct call call = script_call(2, 9);
	struct packet packet;
	struct frame frame;

	call.version = 1;
	packet = data_packet(&call, 0, call.length);
	frame = packet_build(&packet);
	for (int bit = 8 * (frame.size - packet.size); bit < 8 * frame.size; bit++) {
		frame.bytes[bit / 8] ^= 1 << bit % 8;
		frame_write(&script_host, &frame);
		frame.bytes[bit / 8] ^= 1 << bit % 8;
	}
	CHECK_EQ(metric("rpcs_created"), 0);
	/* Some flips are caught earlier, as an impossible type or length. */
	CHECK_IN(metric("checksum_errors"), 6 * packet.size, 8 * packet.size);
	frame_write(&script_host, &frame);
	take(&server, 9, 9);
}
