// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* No message waits without bound, and RPCs that wait cost next to nothing. */
#include "network.h"
#include "script.h"

#define SUITE "waiting"

#define DEFAULT_POOL	(64 << 20)
#define PORTS		8
#define REPORTED_MS	10000

static struct endpoint client, servers[PORTS];
static union address to;

static void open_servers(int count, size_t pool_bytes)
{
	host_enter(&hosts[SERVER]);
	for (int i = 0; i < count; i++) {
		servers[i] = open_bare(AF_INET);
		add_pool(&servers[i], pool_bytes);
		set_timeout(&servers[i], SO_RCVTIMEO, PATIENCE_MS);
		OK(bind_to(&servers[i], SERVER, SERVER_PORT + i));
	}
	host_enter(&hosts[CLIENT]);
	client = open_client(AF_INET);
	set_int(&client, SOL_SOCKET, SO_SNDBUFFORCE, 1 << 29);
	to = address_of(AF_INET, SERVER, SERVER_PORT);
}

static void start_on_veth(int count, size_t pool_bytes)
{
	hosts[SERVER] = host_bare(SERVER);
	hosts[CLIENT] = host_bare(CLIENT);
	host_join(&hosts[CLIENT], &hosts[SERVER]);
	open_servers(count, pool_bytes);
}

/* Serves one request, and has the client replace it. Returns its length. */
static long serve_and_replace(int length)
{
	struct message message, response;

	OK(receive(&servers[0], &message, 0, 0));
	sleep_ms(10);
	reply(&servers[0], &message, 1, 1);
	OK(give_back(&servers[0], &message));
	response = take(&client, 1, 1);
	OK(give_back(&client, &response));
	request(&client, to, length, 1);
	return message.length;
}

/* It may have to wait for all that were there before it, and then for its turn. */
TEST_ALONE(a_long_request_gets_pool_space_among_short_ones)
{
	int passed = 0;

	start_on_veth(1, DEFAULT_POOL);
	for (int i = 0; i < 1500; i++)
		request(&client, to, 60000, 1);
	sleep_ms(1000);
	request(&client, to, MEGABYTE, 2);
	while (serve_and_replace(60000) != MEGABYTE)
		CHECK_IN(++passed, 0, 2500);
	note("%d short ones were served first", passed);
}

/* Its turn holds the short ones back, but the server needs them to go on. */
TEST(a_long_request_that_cannot_fit_does_not_stop_short_ones)
{
	struct message held[4];
	long began;

	start_on_veth(1, POOL_BYTES);
	for (int i = 0; i < 4; i++) {
		request(&client, to, 14 * HOMA_BPAGE_SIZE, 1);
		held[i] = take(&servers[0], 14 * HOMA_BPAGE_SIZE, 1);
	}
	request(&client, to, MEGABYTE, 2);
	request(&client, to, 60000, 1);
	began = now_ms();
	for (int i = 0; i < 1000; i++)
		CHECK_EQ(serve_and_replace(60000), 60000);
	CHECK_IN(now_ms() - began, 0, 1000 * 10 + 3000);
	OK(give_back(&servers[0], &held[0]));
	while (serve_and_replace(60000) != MEGABYTE)
		;
}

/* The server makes a call of its own before it reads or releases anything more. */
TEST(a_turn_does_not_hold_back_a_nested_call)
{
	struct message held[4];
	long began;

	start_on_veth(2, POOL_BYTES);
	start_echo(&servers[1]);
	for (int i = 0; i < 4; i++) {
		request(&client, to, 14 * HOMA_BPAGE_SIZE, 1);
		held[i] = take(&servers[0], 14 * HOMA_BPAGE_SIZE, 1);
	}
	request(&client, to, 100, 1);
	request(&client, to, MEGABYTE, 2);
	began = now_ms();
	for (int i = 0; i < 500; i++)
		echo(&servers[0], address_of(AF_INET, SERVER, SERVER_PORT + 1), 60000);
	CHECK_IN(now_ms() - began, 0, 1000);
	OK(give_back(&servers[0], &held[0]));
}

/* It was allowed fewer unscheduled bytes than the ones that keep coming after it. */
TEST(a_message_is_granted_before_younger_ones_of_its_size)
{
	struct call calls[40];
	struct message message;
	struct packet packet;
	u32 sent[ARRAY_SIZE(calls)];

	script_start(AF_INET);
	servers[0] = open_server(AF_INET, SERVER_PORT);
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
		calls[i] = script_call(2, 100000);
		sent[i] = i == 1 ? MSS : 30 * MSS;
		packet = data_packet(&calls[i], 0, MSS);
		packet.h.data.incoming = sent[i];
		inject(packet);
		send_range(&calls[i], MSS, sent[i]);
	}
	for (int finished = 0;;) {
		size_t i;

		CHECK(next_packet(&packet, PATIENCE_MS));
		i = ((packet.h.id ^ 1) - calls[0].id) / 2;
		if (packet.h.type != GRANT)
			continue;
		send_range(&calls[i], sent[i], packet.h.grant.offset);
		sent[i] = packet.h.grant.offset;
		if (receive(&servers[0], &message, 0, MSG_DONTWAIT) < 0)
			continue;
		if (message.args.id == calls[1].id + 1)
			break;
		CHECK_IN(++finished, 0, 2);
	}
}

static struct message *hold_requests(int count, int ports)
{
	struct message *held = calloc(count, sizeof(*held));

	CHECK(held);
	for (int i = 0; i < count; i++) {
		request(&client, address_of(AF_INET, SERVER, SERVER_PORT + i % ports), 1, 1);
		held[i] = take(&servers[i % ports], 1, 1);
		OK(give_back(&servers[i % ports], &held[i]));
	}
	return held;
}

/* In hundredths of a second. The guest has one CPU. */
static long idle_time(void)
{
	char *text = read_file("/proc/uptime");
	long idle = 100 * strtod(strchr(text, ' '), NULL);

	free(text);
	return idle;
}

static long slowest_echo_us(union address server)
{
	long slowest = 0;

	for (int i = 0; i < 200; i++) {
		long began = now_us();

		echo(&client, server, 100);
		slowest = MAX(slowest, now_us() - began);
		sleep_ms(10);
	}
	return slowest;
}

TEST_ALONE(a_hundred_thousand_held_rpcs_cost_a_few_probes)
{
	union address echoing = address_of(AF_INET, SERVER, SERVER_PORT + PORTS - 1);
	long alone, idle, count = 100000;
	struct message *held, response;

	start_on_veth(PORTS, POOL_BYTES);
	start_echo(&servers[PORTS - 1]);
	echo(&client, echoing, 100);
	alone = slowest_echo_us(echoing);
	held = hold_requests(count, PORTS - 1);
	idle = idle_time();
	sleep_ms(60000);
	note("busy for %.2f%% of the minute", MAX(100 - (idle_time() - idle) / 60.0, 0));
	note("the slowest of 200 echoes took %ld us, and %ld without them",
	     slowest_echo_us(echoing), alone);

	/* Each may ask once, to learn that the server has it. */
	CHECK_IN(metric("packets_sent_RESEND"), 0, count + count / 2);
	for (int i = 0; i < count; i++) {
		reply(&servers[i % (PORTS - 1)], &held[i], 1, 2);
		response = take(&client, 1, 2);
		OK(give_back(&client, &response));
	}
	free(held);
}

static struct message *hold_through_network(int count)
{
	struct message *held;

	network_start(false);
	open_servers(1, POOL_BYTES);
	held = hold_requests(count, 1);
	sleep_ms(20000);
	return held;
}

static void check_all_fail(int count, int error)
{
	long began = now_ms();
	struct message message;

	while (count--)
		CHECK_ERRNO(receive(&client, &message, 0, 0), error);
	CHECK_IN(now_ms() - began, 0, REPORTED_MS);
}

TEST(all_held_rpcs_learn_that_their_server_is_dead)
{
	long probes;

	free(hold_through_network(3000));
	probes = metric("packets_sent_RESEND");
	network_set((struct faults){ .loss = 100 });
	check_all_fail(3000, ETIMEDOUT);
	CHECK_IN(metric("packets_sent_RESEND") - probes, 1, 100);
}

TEST(all_held_rpcs_learn_that_their_server_has_restarted)
{
	free(hold_through_network(3000));
	network_set((struct faults){ .loss = 100 });
	close_endpoint(&servers[0]);
	host_enter(&hosts[SERVER]);
	open_server(AF_INET, SERVER_PORT);
	sleep_ms(1000);
	network_set((struct faults){});
	check_all_fail(3000, ECONNRESET);
}

TEST(a_lost_response_is_found_though_its_rpc_has_stopped_probing)
{
	static const int lengths[] = { 100, 10000, 300000 };
	struct message *held = hold_through_network(3000);

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		long began;

		network_set((struct faults){ .loss = 100 });
		reply(&servers[0], &held[1000 + i], lengths[i], 2);
		sleep_ms(10);
		network_set((struct faults){});
		began = now_ms();
		take(&client, lengths[i], 2);
		CHECK_IN(now_ms() - began, 0, 200);
	}
	free(held);
}

/* The second stands in line behind the first, and a late answer takes it out. */
TEST(a_late_busy_does_not_leave_an_rpc_unwatched)
{
	struct call calls[2];

	script_start(AF_INET);
	set_sysctl("timeout_ticks", 0);
	client = open_client(AF_INET);
	for (int i = 0; i < 2; i++) {
		calls[i] = script_serve_as(&client, 2, 100, 2);
		expect(&calls[i], RESEND);
		inject(control_packet(&calls[i], BUSY));
		sleep_ms(300);
	}
	inject(control_packet(&calls[1], BUSY));
	check_all_fail(2, ETIMEDOUT);
}

/* One client calls two of our addresses, and the way by one of them dies. */
TEST(a_dead_flow_does_not_time_out_a_live_one_to_the_same_port)
{
	struct call dead = script_call(2, 100), live = script_call(2, 100);
	struct message held[2];
	struct packet packet;
	long began;

	script_start(AF_INET);
	set_sysctl("timeout_ticks", 0);
	shell("exec ip address add 10.0.0.7/16 dev wire");
	servers[0] = open_server(AF_INET, SERVER_PORT);
	for (int i = 0; i < 2; i++) {
		packet = data_packet(i ? &live : &dead, 0, 100);
		packet.to = i ? 1 : 7;
		inject(packet);
		held[i] = take(&servers[0], 100, 100);
		reply(&servers[0], &held[i], MEGABYTE, 1);
	}
	for (began = now_ms(); now_ms() < began + 2 * REPORTED_MS;) {
		if (!next_packet(&packet, 100) || packet.h.type != RESEND)
			continue;
		/* A line forms only while a probe is out. */
		sleep_ms(20);
		if (belongs(&packet, &live)) {
			inject(control_packet(&live, BUSY));
		} else if (now_ms() < began + 3000) {
			packet = control_packet(&dead, BUSY);
			packet.to = 7;
			inject(packet);
		}
	}
	CHECK_EQ(metric("rpc_timeouts"), 1);
}

TEST(a_private_response_does_not_wait_for_others_that_have_paused)
{
	struct message message;
	u64 id = 0;

	start_on_veth(1, DEFAULT_POOL);
	start_echo(&servers[0]);
	set_int(&client, SOL_SOCKET, SO_RCVBUF, 100000);
	for (int i = 0; i < 4; i++) {
		id = request_private(&client, to, 15 * HOMA_BPAGE_SIZE, 1);
		sleep_ms(100);
	}
	CHECK_EQ(receive(&client, &message, id, 0), 15 * HOMA_BPAGE_SIZE);
}

TEST(requests_sent_into_an_outage_share_their_probes_and_all_arrive)
{
	struct message message;

	free(hold_through_network(1));
	network_set((struct faults){ .loss = 100 });
	for (int i = 0; i < 2000; i++)
		request(&client, to, 100, 2);
	sleep_ms(6000);
	CHECK_IN(metric("packets_sent_RESEND"), 1, 5 * 2000);
	network_set((struct faults){});
	for (int i = 0; i < 2000; i++) {
		message = take(&servers[0], 100, 2);
		OK(give_back(&servers[0], &message));
	}
	CHECK_EQ(poll_now(&client) & POLLIN, 0);
}

/* Each place that comes free could go to a new request, which is sent at once. */
TEST(a_request_that_was_held_back_is_not_overtaken_for_ever)
{
	struct message *held, message;
	int passed = 0;

	start_on_veth(1, POOL_BYTES);
	held = hold_requests(16384, 1);
	request(&client, to, 200, 2);
	sleep_ms(5000);
	do {
		CHECK_IN(passed, 0, 3);
		reply(&servers[0], &held[passed++], 1, 3);
		take(&client, 1, 3);
		request(&client, to, 100, 1);
	} while (OK(receive(&servers[0], &message, 0, 0)) != 200);
	free(held);
}

TEST(requests_that_were_held_back_go_on_when_there_is_room)
{
	struct message *held, message;
	long began;

	start_on_veth(1, POOL_BYTES);
	held = hold_requests(16384, 1);
	for (int i = 0; i < 2000; i++)
		request(&client, to, 100, 2);
	sleep_ms(20000);
	CHECK_EQ(poll_now(&servers[0]) & POLLIN, 0);
	for (int i = 0; i < 2100; i++) {
		reply(&servers[0], &held[5000 + i], 1, 3);
		take(&client, 1, 3);
	}
	began = now_ms();
	for (int i = 0; i < 2000; i++) {
		message = take(&servers[0], 100, 2);
		OK(give_back(&servers[0], &message));
	}
	CHECK_IN(now_ms() - began, 0, 2000);
	free(held);
}
