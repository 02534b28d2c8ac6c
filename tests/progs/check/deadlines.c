// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Deadlines and cancellation, as the client, the server and the wire see them. */
#include "exchange.h"
#include "network.h"
#include "script.h"

#define SUITE "deadlines"

#define MS		1000000LL
#define LONG_MS		(10 * PATIENCE_MS)

static struct endpoint client, server;
static union address to;

static void start(bool udp)
{
	network_start(udp);
	client = open_client(AF_INET);
	host_enter(&hosts[SERVER]);
	server = open_server(AF_INET, SERVER_PORT);
	to = address_of(AF_INET, SERVER, SERVER_PORT);
}

static struct homa_send_op timed_op(size_t length, u32 tag, long ms)
{
	static struct iovec data;

	data = (struct iovec){ (void *)pattern(tag), length };
	return (struct homa_send_op){
		.completion_cookie = tag,
		.data = (uintptr_t)&data,
		.data_count = 1,
		.peer.in6 = to.in6,
		.timeout_ns = ms * MS,
	};
}

static u64 request_within(size_t length, u32 tag, long ms)
{
	struct homa_send_op op = timed_op(length, tag, ms);

	OK(submit(&client, &op));
	return op.id;
}

static long long time_left(const struct message *held)
{
	struct homa_time_left_args args = { .id = held->args.id, .peer.in6 = held->from.in6 };

	OK(ioctl(server.fd, HOMAIOCTIMELEFT, &args));
	return args.left_ns;
}

static void expect_failure(u64 id, int error)
{
	struct message message;

	CHECK_ERRNO(receive(&client, &message, 0, 0), error);
	CHECK_EQ(message.args.id, id);
}

static void expect_no_request(void)
{
	CHECK_ERRNO(receive(&server, &(struct message){}, 0, MSG_DONTWAIT), EAGAIN);
	CHECK_EQ(socket_info(&server).num_rpcs, 0);
	CHECK_EQ(socket_info(&server).bpool_avail_bytes, POOL_BYTES);
}

static void wait_until_unread(u64 id)
{
	WAIT_FOR(rpc_info(&server, id + 1).id && !rpc_info(&server, id + 1).rx_remaining);
}

TEST(a_deadline_and_a_dead_peer_are_different_errors)
{
	long began = now_ms();

	start(false);
	network_set((struct faults){ .mute = SERVER });
	expect_failure(request_within(100, 1, 200), ETIME);
	CHECK(now_ms() - began >= 200);
	expect_failure(request_within(100, 1, LONG_MS), ETIMEDOUT);
	host_enter(&hosts[CLIENT]);
	CHECK_EQ(metric("expired_rpcs"), 1);
	CHECK_EQ(metric("rpc_timeouts"), 1);
}

TEST(a_handler_sees_its_time_and_a_response_in_time_is_kept)
{
	struct message held;

	start(false);
	request(&client, to, 100, 1);
	held = take(&server, 100, 1);
	CHECK_EQ(time_left(&held), HOMA_NO_DEADLINE);

	request_within(100000, 2, 5000);
	held = take(&server, 100000, 2);
	CHECK_IN(time_left(&held), 1, 5010 * MS);
	reply(&server, &held, 10, 3);
	sleep_ms(6000);
	take(&client, 10, 3);
}

TEST(an_expired_request_is_dropped_though_its_client_cannot_say_so)
{
	struct message held;
	u64 ids[2];

	start(false);
	ids[0] = request_within(100, 1, 3000);
	held = take(&server, 100, 1);
	OK(give_back(&server, &held));
	ids[1] = request_within(100000, 2, 3000);
	wait_until_unread(ids[1]);
	network_set((struct faults){ .mute = CLIENT });
	expect_failure(ids[0], ETIME);
	expect_failure(ids[1], ETIME);
	sleep_ms(1000);
	reply(&server, &held, 10, 3);
	expect_no_request();
	CHECK_EQ(metric("sent_msg_bytes"), 0);
	CHECK_EQ(metric("abandoned_requests"), 2);
}

enum leaving { ABORT, ABORT_ALL, CLOSE, DEADLINE, NUM_LEAVINGS };

static void test_leaving(void)
{
	enum leaving how = variant % NUM_LEAVINGS;
	long ms = how == DEADLINE ? 3000 : 0;
	struct message held;
	u64 ids[2];

	start(variant >= NUM_LEAVINGS);
	ids[0] = request_within(100, 1, ms);
	held = take(&server, 100, 1);
	OK(give_back(&server, &held));
	ids[1] = request_within(100000, 2, ms);
	wait_until_unread(ids[1]);
	for (int i = 0; i < 2 && how == ABORT; i++)
		OK(abort_rpc(&client, ids[i], 0));
	if (how == ABORT_ALL)
		OK(abort_rpc(&client, 0, ECANCELED));
	if (how == CLOSE)
		close_endpoint(&client);

	/* The server's program has done nothing that could make its kernel look. */
	WAIT_FOR(!socket_info(&server).num_rpcs);
	CHECK_EQ(time_left(&held), 0);
	reply(&server, &held, 10, 3);
	expect_no_request();
}

static __constructor void add_leavings(void)
{
	static const char *const names[] = { "an_abort", "abort_all", "a_close", "a_deadline" };

	for (int i = 0; i < 2 * NUM_LEAVINGS; i++) {
		char name[64];

		snprintf(name, sizeof(name), "the_server_hears_of_%s%s", names[i % NUM_LEAVINGS],
			 i >= NUM_LEAVINGS ? "_over_udp" : "");
		add_case(SUITE, name, test_leaving, i, SHARED);
	}
}

TEST(a_handler_that_asks_learns_of_a_lost_cancellation_or_a_dead_host)
{
	struct message held;
	u64 id;

	start(false);
	id = request(&client, to, 100, 1);
	held = take(&server, 100, 1);
	for (int i = 0; i < 200; i++) {
		CHECK_EQ(time_left(&held), HOMA_NO_DEADLINE);
		sleep_ms(100);
	}
	network_set((struct faults){ .mute = CLIENT });
	OK(abort_rpc(&client, id, 0));
	WAIT_FOR(network_hits());
	sleep_ms(100);
	network_set((struct faults){});
	WAIT_FOR(!time_left(&held));
	CHECK_EQ(metric("rpc_timeouts"), 0);

	request(&client, to, 100, 2);
	held = take(&server, 100, 2);
	network_set((struct faults){ .mute = CLIENT });
	WAIT_FOR(!time_left(&held));
	CHECK_EQ(metric("rpc_timeouts"), 1);
}

TEST(a_request_that_cannot_finish_lets_others_go_first_and_is_still_served)
{
	struct message held;

	start(false);
	request_within(100, 1, LONG_MS);
	held = take(&server, 100, 1);
	sleep_ms(10000);
	reply(&server, &held, 10, 1);

	/* After the sleep the first has less than those 10 s left, and the second has more. */
	wait_until_unread(request_within(100, 2, 20000));
	wait_until_unread(request_within(100, 3, 40000));
	wait_until_unread(request(&client, to, 100, 4));
	sleep_ms(11000);
	take(&server, 100, 3);
	take(&server, 100, 4);
	take(&server, 100, 2);
}

TEST(the_deadline_covers_a_wait_for_send_memory)
{
	struct homa_send_op op;
	struct message held;

	start(false);
	set_int(&client, SOL_SOCKET, SO_SNDBUF, 10000);
	request(&client, to, 30000, 1);
	held = take(&server, 30000, 1);
	op = timed_op(100, 2, 200);
	CHECK_ERRNO(submit(&client, &op), ETIME);

	op.id = held.args.id;
	op.peer.in6 = held.from.in6;
	CHECK_ERRNO(submit(&server, &op), EINVAL);
}

TEST(a_deadline_returns_the_buffers_of_a_large_request_at_both_ends)
{
	struct buffer *data = woven(8 * MEGABYTE, 1), *into = blank(8 * MEGABYTE);
	struct homa_send_op op;
	struct homa_event offer;

	start(false);
	take_large(&server);
	op = request_op(to, data, NULL, HOMA_SEND_ZEROCOPY);
	op.timeout_ns = 5000 * MS;
	OK(submit(&client, &op));
	/* That feeds its first bytes. It gets no further while the client does not receive. */
	CHECK_ERRNO(get_event(&client, NULL, &offer, 100), EAGAIN);
	offer = expect_event(&server, NULL, HOMA_EVENT_OFFER, 0);
	OK(accept_offer(&server, &offer, into, 0));
	expect_event(&server, NULL, HOMA_EVENT_PLACED, ECONNRESET);
	expect_event(&client, NULL, HOMA_EVENT_POOL, ETIME);
	network_settle();
	WAIT_FOR(!pinned_pages());
}

static long long decode(u16 code)
{
	return (1024LL + code % 1024) << code / 1024;
}

TEST(each_transmission_carries_the_time_that_is_then_left)
{
	struct call call;
	long long first;

	script_start(AF_INET);
	client = open_client(AF_INET);
	to = address_of(AF_INET, 2, SERVER_PORT);
	call = script_adopt(&client, 2, request_within(100, 1, 20000), WIRE_VERSION);
	expect(&call, RESEND);
	inject(control_packet(&call, RPC_UNKNOWN));
	first = decode(expect(&call, DATA).h.time_left);
	CHECK_IN(first, 10000 * MS, 20040 * MS);
	sleep_ms(2000);
	send_resend(&call, 0, 100, 7);
	CHECK_IN(decode(expect(&call, DATA).h.time_left), 1, first - 1950 * MS);
	expect(&call, ACK);
	expect_failure(call.id - 1, ETIME);
}
