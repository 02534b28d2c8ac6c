// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * One bad peer or socket does not stall the others. Nothing times out during
 * these cases, so the good RPCs cannot just wait for the bad ones to die.
 */
#include "network.h"
#include "script.h"

#define SUITE "liveness"

#define PROMPT_MS	2000

/* Plays a correct client, which sends what it is granted or asked for. */
static void check_served(const struct endpoint *server, int node, u32 length)
{
	struct call call = script_call(node, length);
	u32 sent = MIN(length, MSS), end;
	long began = now_ms();
	struct message message;
	struct packet packet;

	drain();
	send_range(&call, 0, sent);
	while (receive(server, &message, 0, MSG_DONTWAIT) < 0) {
		CHECK_IN(now_ms() - began, 0, PROMPT_MS);
		if (!next_packet(&packet, 10) || !belongs(&packet, &call))
			continue;
		if (packet.h.type == GRANT) {
			end = packet.h.grant.offset;
			send_range(&call, sent, end);
		} else if (packet.h.type == RESEND) {
			end = packet.h.resend.length == ALL_ONES ? sent :
			      packet.h.resend.offset + packet.h.resend.length;
			send_range(&call, packet.h.resend.offset, end);
		} else {
			continue;
		}
		sent = MAX(sent, end);
	}
	CHECK_EQ(message.length, length);
	check_bytes(server, &message, 0, pattern(length));
	OK(give_back(server, &message));
}

TEST(silent_senders_lose_their_grants)
{
	struct endpoint server;

	script_start(AF_INET);
	server = open_server(AF_INET, SERVER_PORT);
	for (int node = 10; node < 30; node++) {
		struct call call = script_call(node, 60000);

		send_range(&call, 0, MSS);
	}
	check_served(&server, 2, 200000);
}

TEST(a_peer_that_starts_messages_and_finishes_none_cannot_hold_the_pool)
{
	struct endpoint server;

	script_start(AF_INET);
	server = open_server(AF_INET, SERVER_PORT);
	for (int i = 0; i < 200; i++) {
		struct call call = script_call(3, HOMA_BPAGE_SIZE);

		send_range(&call, 0, 1);
	}
	check_served(&server, 2, 100);
	check_served(&server, 2, 200000);
}

static void check_prompt_echo(const struct endpoint *client, union address to)
{
	long began = now_ms();

	echo(client, to, 100);
	echo(client, to, 200000);
	CHECK_IN(now_ms() - began, 0, PROMPT_MS);
}

TEST(a_socket_that_never_reads_does_not_stall_its_host)
{
	struct endpoint client, server;

	network_start(false);
	host_enter(&hosts[SERVER]);
	open_server(AF_INET, 5000);
	server = open_server(AF_INET, SERVER_PORT);
	start_echo(&server);
	host_enter(&hosts[CLIENT]);
	client = open_client(AF_INET);
	for (int i = 0; i < 80; i++)
		request(&client, address_of(AF_INET, SERVER, 5000), 100000, i);
	WAIT_FOR(metric("packets_rcvd_BUSY"));
	sleep_ms(5000);
	check_prompt_echo(&client, address_of(AF_INET, SERVER, SERVER_PORT));
	CHECK_EQ(socket_info(&client).num_rpcs, 80);
}

/* Their packets wait for address resolution, and never complete. */
TEST_FAMILIES(dead_neighbours_do_not_stall_the_link)
{
	struct host far = host_bare(2), near = host_bare(1);
	struct endpoint client, server;

	host_join(&near, &far);
	client = open_client(variant);
	host_enter(&far);
	server = open_server(variant, SERVER_PORT);
	start_echo(&server);
	echo(&client, address_of(variant, 2, SERVER_PORT), 1);
	for (int i = 0; i < 40; i++)
		request(&client, address_of(variant, 10 + i % 8, SERVER_PORT), 100000, i);
	check_prompt_echo(&client, address_of(variant, 2, SERVER_PORT));
}
