// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What one user or one sender takes is limited, so that the others still work. */
#include "cgroup.h"
#include "network.h"
#include "script.h"

#define SUITE "crowding"

#define DEAF_SOCKETS	7
#define DEAF_POOL	(64 << 20)
#define FLOOD		70000
#define FORGOTTEN_MS	300000

static struct endpoint client, deaf[DEAF_SOCKETS];

static void start_pair(void)
{
	hosts[SERVER] = host_bare(SERVER);
	hosts[CLIENT] = host_bare(CLIENT);
	host_join(&hosts[CLIENT], &hosts[SERVER]);
	shell("exec ethtool -K wire sg off >/dev/null");
	client = open_client(AF_INET);
	set_int(&client, SOL_SOCKET, SO_SNDBUFFORCE, 1 << 29);
	host_enter(&hosts[SERVER]);
}

static void open_deaf_servers(int count)
{
	for (int i = 0; i < count; i++) {
		deaf[i] = open_bare(AF_INET);
		add_pool(&deaf[i], DEAF_POOL);
		set_timeout(&deaf[i], SO_RCVTIMEO, PATIENCE_MS);
		OK(bind_to(&deaf[i], SERVER, 5000 + i));
	}
}

static void send_to_deaf_servers(int count, int length)
{
	for (int i = 0; i < count * DEAF_SOCKETS; i++)
		request(&client, address_of(AF_INET, SERVER, 5000 + i % DEAF_SOCKETS), length, 1);
	sleep_ms(20000);
}

static long all_unread_bytes(void)
{
	long sum = 0;

	for (int i = 0; i < DEAF_SOCKETS; i++)
		sum += unread_bytes(&deaf[i]);
	return sum;
}

/* Another user is served at full speed, and the waiting senders have lost nothing. */
static void check_nobody_suffers(int count, int length)
{
	struct endpoint server, caller;
	struct message message;
	long drops = metric("queue_limit_drops");

	OK(seteuid(NOBODY));
	server = open_server(AF_INET, SERVER_PORT);
	caller = open_client(AF_INET);
	OK(seteuid(0));
	start_echo(&server);
	echo(&caller, address_of(AF_INET, SERVER, SERVER_PORT), MEGABYTE);
	CHECK_EQ(metric("queue_limit_drops"), drops);

	CHECK_EQ(poll_now(&client) & POLLIN, 0);
	for (int i = 0; i < count * DEAF_SOCKETS; i++) {
		message = take(&deaf[i / count], length, 1);
		OK(give_back(&deaf[i / count], &message));
	}
}

static void fill_cgroup(int count, int length)
{
	long held;

	start_pair();
	join_cgroup();
	OK(write_file(cgroup_file("memory.max"), "32M"));
	open_deaf_servers(DEAF_SOCKETS);
	leave_cgroup();
	send_to_deaf_servers(count, length);
	held = read_number(cgroup_file("memory.stat"), "\nsock ");
	note("the cgroup holds %ld kB for its sockets", held / 1000);
	CHECK_IN(held, MEGABYTE, 8 * MEGABYTE);
	check_nobody_suffers(count, length);
}

TEST_ALONE(servers_that_never_read_stay_within_their_cgroup)
{
	fill_cgroup(12, MEGABYTE);
}

TEST_ALONE(short_requests_do_not_fill_the_cgroup_either)
{
	fill_cgroup(3000, 100);
}

TEST_ALONE(without_a_cgroup_they_get_a_sixteenth_of_the_host)
{
	long ram = 1024 * read_number("/proc/meminfo", "MemTotal:");
	int count = ram / 8 / DEAF_SOCKETS / MEGABYTE;

	start_pair();
	open_deaf_servers(DEAF_SOCKETS);
	send_to_deaf_servers(count, MEGABYTE);
	note("they hold %ld kB of %ld", all_unread_bytes() / 1000, ram / 1000);
	CHECK_IN(all_unread_bytes(), ram / 64, ram / 16);
	check_nobody_suffers(count, MEGABYTE);
}

static void serve_slowly(const struct endpoint *server)
{
	for (;;) {
		struct message message = take(server, MEGABYTE, 1);

		sleep_ms(10);
		reply(server, &message, 1, 2);
		OK(give_back(server, &message));
	}
}

/* The pool is twice the cgroup, and the clients would have all of it touched. */
static void serve_from_small_cgroup(int workers)
{
	start_pair();
	join_cgroup();
	OK(write_file(cgroup_file("memory.max"), "32M"));
	open_deaf_servers(1);
	for (int i = 0; i < workers; i++)
		if (!OK(fork()))
			serve_slowly(&deaf[0]);
	leave_cgroup();
	for (int i = 0; i < 150; i++) {
		if (i < 100)
			request(&client, address_of(AF_INET, SERVER, 5000), MEGABYTE, 1);
		if (i >= 50)
			take(&client, 1, 2);
	}
	CHECK_EQ(read_number(cgroup_file("memory.events"), "oom_kill "), 0);
}

TEST_ALONE(clients_cannot_get_a_slow_server_killed_for_its_pool)
{
	serve_from_small_cgroup(1);
}

TEST_ALONE(nor_its_forked_workers)
{
	serve_from_small_cgroup(2);
}

/* Unscheduled bytes may overflow it, but what was granted must not be dropped. */
TEST(a_small_so_rcvbuf_slows_senders_without_making_them_repeat)
{
	struct endpoint server;

	start_pair();
	server = open_server(AF_INET, SERVER_PORT);
	set_int(&server, SOL_SOCKET, SO_RCVBUF, 32768);
	host_enter(&hosts[CLIENT]);
	for (int i = 0; i < 20; i++)
		request(&client, address_of(AF_INET, SERVER, SERVER_PORT), MEGABYTE, 1);
	for (int i = 0; i < 20; i++) {
		struct message message = take(&server, MEGABYTE, 1);

		OK(give_back(&server, &message));
	}
	CHECK_IN(metric("resent_bytes"), 0, 2 * MEGABYTE);
}

static void check_new_peers_are_served(const struct endpoint *server)
{
	struct call call = script_call(2, 100);

	drain();
	call.version = 1;
	send_range(&call, 0, 100);
	take(server, 100, 100);
	request(server, address_of(server->family, 3, SERVER_PORT), 100, 1);
}

/* With @routable, each of the addresses does become a peer for a while. */
static void send_to_many(bool routable)
{
	struct endpoint server;
	long before;

	script_start(AF_INET6);
	server = open_server(AF_INET6, SERVER_PORT);
	client = open_client(AF_INET6);
	before = unreclaimable_bytes();
	for (int i = 0; i < FLOOD; i++) {
		union address to = address_of(AF_INET6, 10 + i, SERVER_PORT);

		to.in6.sin6_addr.s6_addr[1] = !routable;
		CHECK_EQ(send_args(&client, &to, "x", 1, &(struct homa_sendmsg_args){}, 0),
			 routable ? 0 : -1);
		if (i % 1000 == 0)
			OK(abort_rpc(&client, 0, 0));
	}
	check_new_peers_are_served(&server);
	close_endpoint(&client);
	sleep_ms(routable ? FORGOTTEN_MS / 2 + 10000 : 1000);
	CHECK_IN(unreclaimable_bytes() - before, -before, 4 * MEGABYTE);
}

TEST_ALONE(sends_that_have_no_route_leave_no_peers)
{
	send_to_many(false);
}

TEST_ALONE(sends_to_many_addresses_crowd_out_nobody_and_are_forgotten)
{
	send_to_many(true);
}

static void flood_with_visitors(int first_node, u8 version)
{
	for (int i = 0; i < FLOOD; i++) {
		struct call call = script_call(first_node + i, 1);

		call.version = version;
		send_range(&call, 0, 1);
		inject(control_packet(&call, ACK));
	}
	drain();
}

TEST_ALONE(one_sender_with_many_addresses_crowds_out_nobody)
{
	struct call before = script_call(2, 100), after = script_call(3, 200);
	struct endpoint server;
	struct message message;

	script_start(AF_INET6);
	server = open_server(AF_INET6, SERVER_PORT);
	before.version = 1;
	send_range(&before, 0, 100);
	take(&server, 100, 100);
	inject(control_packet(&before, ACK));

	flood_with_visitors(0x10000, 1);
	flood_with_visitors(0x30000, 1);
	CHECK(script_greet(&after));
	send_range(&after, 0, 200);
	take(&server, 200, 200);
	request(&server, address_of(AF_INET6, 4, SERVER_PORT), 100, 1);

	/* It has been forgotten early, and still its request does not run again. */
	CHECK(metric("peers_evicted") >= FLOOD);
	send_range(&before, 0, 100);
	CHECK_ERRNO(receive(&server, &message, 0, MSG_DONTWAIT), EAGAIN);
}

/* A socket has 256 records of what peers use, so with more peers some share one. */
TEST(a_peer_at_its_limit_does_not_hold_back_one_that_shares_its_record)
{
	struct endpoint server;
	struct message message;
	struct call call;

	script_start(AF_INET);
	server = open_server(AF_INET, SERVER_PORT);
	while (!metric("rpc_limit_drops")) {
		for (int i = 0; i < 1000; i++) {
			call = script_call(2, 1);
			send_range(&call, 0, 1);
		}
	}
	while (receive(&server, &message, 0, MSG_DONTWAIT) >= 0)
		;
	for (int node = 3; node < 300; node++) {
		call = script_call(node, 100);
		send_range(&call, 0, 100);
		CHECK_EQ(receive(&server, &message, 0, MSG_DONTWAIT), 100);
	}
}
