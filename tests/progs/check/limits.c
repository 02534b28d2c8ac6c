// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Each documented limit holds, is counted, and lets go again. */
#include "script.h"

#define SUITE "limits"

#define RPCS_PER_PEER	16384
#define RPCS_PER_SOCKET	65536
#define GAPS		512
#define QUEUE_BYTES	(3 * POOL_BYTES + (32 << 20))

static struct endpoint server;

static void start(int family)
{
	script_start(family);
	server = open_server(family, SERVER_PORT);
}

static struct call send_requests(int node, int count)
{
	struct call call = {};

	while (count--) {
		call = script_call(node, 1);
		send_range(&call, 0, 1);
	}
	return call;
}

/* Beyond the limit a client is told to wait, so that it does not fail. */
static void check_held_back(const struct call *call, int rpcs, int drops)
{
	CHECK_EQ(socket_info(&server).num_rpcs, rpcs);
	CHECK_EQ(metric("rpc_limit_drops"), drops);
	drain();
	send_resend(call, 0, ALL_ONES, 7);
	expect(call, BUSY);
}

/* Nothing is left to queue once the server has read them. */
static void send_and_read(int node, int count)
{
	struct message message = {};

	while (count--) {
		send_requests(node, 1);
		message.args.id = 0;
		CHECK_EQ(recv_args(&server, &message, MSG_DONTWAIT), 1);
	}
}

TEST(server_rpcs_are_limited_for_each_peer_and_socket)
{
	struct call first, refused;
	int node = 2;

	start(AF_INET);
	first = send_requests(node, 1);
	take(&server, 1, 1);
	send_and_read(node, RPCS_PER_PEER - 1);
	refused = send_requests(node, 3);
	check_held_back(&refused, RPCS_PER_PEER, 3);
	for (int i = 1; i < RPCS_PER_SOCKET / RPCS_PER_PEER; i++)
		send_and_read(++node, RPCS_PER_PEER);
	refused = send_requests(++node, 1);
	check_held_back(&refused, RPCS_PER_SOCKET, 4);

	inject(control_packet(&first, ACK));
	send_resend(&refused, 0, ALL_ONES, 7);
	expect(&refused, RPC_UNKNOWN);
	send_range(&refused, 0, 1);
	take(&server, 1, 1);
	close_endpoint(&server);
	WAIT_FOR(!live_rpcs());
}

TEST(gaps_are_limited)
{
	struct call call;

	start(AF_INET);
	call = script_call(2, 400000);
	for (int i = 1; i <= GAPS + 10; i++)
		send_range(&call, 2 * i, 2 * i + 1);
	CHECK_EQ(rpc_info(&server, call.id + 1).rx_gaps, GAPS);
	CHECK_EQ(metric("gap_limit_drops"), 10);
	send_range(&call, 0, call.length);
	take(&server, call.length, call.length);
}

static long wait_for_response(void *id)
{
	struct message message;

	return receive(&server, &message, *(u64 *)id, 0);
}

/* Its thread does not drain other messages, so it must not wait for that. */
static void check_private_rpc_finishes(void)
{
	u64 id = request_private(&server, address_of(AF_INET, 3, SERVER_PORT), 100, 1);
	struct call call = { 3, SERVER_PORT, SERVER_PORT, id + 1, 50 };
	struct blocked waiter;

	inject(control_packet(&call, RPC_UNKNOWN));
	block_in(&waiter, wait_for_response, &id);
	send_range(&call, 0, 50);
	CHECK_EQ(blocked_result(&waiter), 50);
}

/* A packet of one byte takes hundreds in the kernel, but only one in the pool. */
TEST_ALONE(unread_packet_memory_is_limited)
{
	long before = unreclaimable_bytes();
	struct message message;
	struct call call;
	u32 sent = 0;

	start(AF_INET);
	call = script_call(2, 200000);
	while (!metric("queue_limit_drops")) {
		CHECK(sent + 5000 < call.length);
		for (int i = 0; i < 5000; i++, sent++)
			send_range(&call, sent, sent + 1);
	}
	CHECK_IN(unreclaimable_bytes() - before, QUEUE_BYTES / 4, QUEUE_BYTES * 5 / 4);
	check_private_rpc_finishes();
	CHECK_ERRNO(receive(&server, &message, 0, MSG_DONTWAIT), EAGAIN);
	send_range(&call, 0, call.length);
	take(&server, call.length, call.length);
}
