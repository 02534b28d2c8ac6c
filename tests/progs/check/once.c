// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A request runs at most once wherever its address goes, and errors say if it ran. */
#include "network.h"
#include "script.h"

#define SUITE "once"

#define UPTIME_MS	20000
#define THINK_MS	2000
#define LEASE_MS	3000
#define IDLE_MS		120000

static struct endpoint client, first, second;
static struct host other;
static union address to;

/* Two servers that have the same address and have both been up for long. */
static void start(int family)
{
	other = host_create(SERVER);
	second = open_server(family, SERVER_PORT);
	network_start(false);
	client = open_client(family);
	host_enter(&hosts[SERVER]);
	first = open_server(family, SERVER_PORT);
	host_enter(&hosts[CLIENT]);
	to = address_of(family, SERVER, SERVER_PORT);
	sleep_ms(UPTIME_MS);
}

static void call(const struct endpoint *server)
{
	struct message held;

	request(&client, to, 100, 1);
	held = take(server, 100, 1);
	reply(server, &held, 100, 2);
	take(&client, 100, 2);
}

static int count_requests(const struct endpoint *server)
{
	struct message message;
	int count = 0;

	while (receive(server, &message, 0, MSG_DONTWAIT) >= 0)
		count++;
	return count;
}

static void check_fails(int error)
{
	struct message message;

	CHECK_ERRNO(receive(&client, &message, 0, 0), error);
	CHECK(message.args.id);
}

static void move_during_request(int length, long think_ms)
{
	request(&client, to, length, 1);
	take(&first, length, 1);
	sleep_ms(think_ms);
	network_move(SERVER, other);
	sleep_ms(THINK_MS);
	CHECK_EQ(count_requests(&second), 0);
	check_fails(ECONNRESET);
	call(&second);
}

TEST_FAMILIES(the_address_moves_during_a_request)
{
	start(variant);
	call(&first);
	move_during_request(20000, THINK_MS);
}

TEST(the_address_moves_before_the_first_server_has_said_a_word)
{
	start(AF_INET);
	move_during_request(100, 0);
}

TEST(a_late_copy_of_a_first_request_reaches_another_host)
{
	start(AF_INET);
	call(&first);
	network_move(SERVER, other);
	network_replay();
	sleep_ms(THINK_MS);
	CHECK_EQ(count_requests(&second), 0);
}

TEST(two_hosts_have_the_address_at_once)
{
	start(AF_INET);
	network_twin(other);
	for (int i = 0; i < 5; i++) {
		request(&client, to, 100, 1);
		sleep_ms(THINK_MS);
		CHECK_IN(count_requests(&first) + count_requests(&second), 0, 1);
	}
}

TEST(a_container_is_restored_with_its_address)
{
	start(AF_INET);
	call(&first);
	other = host_create(SERVER);
	second = open_server(AF_INET, SERVER_PORT);
	move_during_request(100, THINK_MS);
	network_replay();
	sleep_ms(THINK_MS);
	CHECK_EQ(count_requests(&second), 0);
}

TEST(a_client_that_was_idle_follows_the_address_without_an_error)
{
	start(AF_INET);
	call(&first);
	network_move(SERVER, other);
	sleep_ms(LEASE_MS);
	call(&second);
}

TEST(only_first_contact_costs_a_round_trip)
{
	struct packet packet;
	struct call served;

	script_start(AF_INET);
	client = open_client(AF_INET);
	for (int i = 0; i < 10; i++) {
		served = script_serve_as(&client, 2, 100, 2);
		packet = expect(&served, DATA);
		CHECK_EQ(packet.h.version & 0xf, WIRE_VERSION);
		CHECK_EQ(packet.h.incarnation << 16 | packet.h.data.incarnation_low,
			 served.incarnation);
		served.length = 50;
		send_range(&served, 0, 50);
		take(&client, 50, 50);
		sleep_ms(LEASE_MS / 2);
	}
	CHECK_EQ(metric("packets_rcvd_RPC_UNKNOWN"), 1);
}

/* The server says that its memory is far older than the request, and lacks it. */
static void deny_knowing(const struct call *served)
{
	struct packet packet = control_packet(served, RPC_UNKNOWN);

	packet.h.sequence = 1000000;
	inject(packet);
}

/* The identity has 64 bits, for the day when the 16 of the header coincide. */
TEST(a_host_with_the_same_incarnation_is_still_another_host)
{
	struct call served;

	script_start(AF_INET);
	client = open_client(AF_INET);
	served = script_serve_as(&client, 2, 100, 2);
	expect(&served, DATA);
	expect(&served, RESEND);
	served.identity++;
	deny_knowing(&served);
	CHECK_EQ(metric("packets_sent_DATA"), 1);
	check_fails(ECONNRESET);
}

/* NAT may have shown the server each greeting under another address. */
TEST(a_second_greetings_answer_does_not_make_the_request_go_again)
{
	struct call served;

	script_start(AF_INET);
	client = open_client(AF_INET);
	to = address_of(AF_INET, 2, SERVER_PORT);
	served = script_adopt(&client, 2, request(&client, to, 100, 100), 3);
	expect(&served, RESEND);
	expect(&served, RESEND);
	inject(control_packet(&served, RPC_UNKNOWN));
	served.incarnation++;
	deny_knowing(&served);
	CHECK_EQ(metric("packets_sent_DATA"), 1);
	check_fails(ECONNRESET);
}

/* A new conntrack zone stands for the expiry of the old translation. */
static void translate_to(int node)
{
	shell("exec nft 'flush ruleset; add table ip t; "
	      "add chain ip t out { type filter hook output priority raw; }; "
	      "add chain ip t in { type filter hook prerouting priority raw; }; "
	      "add chain ip t nat { type nat hook output priority -100; }; "
	      "add rule ip t out ct zone set %d; add rule ip t in ct zone set %d; "
	      "add rule ip t nat ip daddr 10.0.0.9 dnat to 10.0.0.%d'", node, node, node);
}

static struct endpoint add_backend(const struct host *near, int node)
{
	struct host host = host_bare(node);
	struct endpoint end = open_server(AF_INET, SERVER_PORT);

	set_sysctl("udp_port", UDP_PORT);
	shell("ip link add wire type veth peer name to%d netns /proc/%d/fd/%d && "
	      "ip address add 10.0.0.%d/24 dev wire && exec ip link set wire up",
	      node, getpid(), near->netns, host.node);
	host_enter(near);
	shell("ip address add 10.0.0.1 peer 10.0.0.%d dev to%d && exec ip link set to%d up",
	      node, node, node);
	return end;
}

TEST(dnat_turns_to_another_backend)
{
	struct host near = host_bare(1);

	first = add_backend(&near, 2);
	second = add_backend(&near, 3);
	shell("exec ip route add 10.0.0.9 dev to2");
	set_sysctl("udp_port", UDP_PORT);
	set_sysctl("spray", 0);
	translate_to(2);
	client = open_client(AF_INET);
	to = address_of(AF_INET, 9, SERVER_PORT);
	sleep_ms(UPTIME_MS);

	call(&first);
	request(&client, to, 100, 1);
	take(&first, 100, 1);
	translate_to(3);
	sleep_ms(THINK_MS);
	CHECK_EQ(count_requests(&second), 0);
	check_fails(ECONNRESET);
	call(&second);
}

/* Enough other clients that the server forgets the idle ones. */
static void pass_time_and_clients(void)
{
	for (int node = 10; node < 400; node++) {
		struct call visit = script_call(node, 1);

		send_range(&visit, 0, 1);
		inject(control_packet(&visit, ACK));
		if (node == 10)
			sleep_ms(IDLE_MS + 1000);
	}
	sleep_ms(IDLE_MS / 2);
}

TEST(a_copy_that_is_later_than_the_servers_memory_is_refused)
{
	struct call late = script_call(2, 100);
	struct packet answer;

	script_start(AF_INET);
	first = open_server(AF_INET, SERVER_PORT);
	CHECK(script_greet(&late));
	send_range(&late, 0, 100);
	take(&first, 100, 100);
	inject(control_packet(&late, ACK));
	pass_time_and_clients();

	drain();
	send_range(&late, 0, 100);
	CHECK_EQ(count_requests(&first), 0);
	answer = expect(&late, RPC_UNKNOWN);
	CHECK_EQ(answer.h.flags & FLAG_FINISHED, 0);
	CHECK_IN(answer.h.sequence, IDLE_MS, 2 * IDLE_MS);
}

TEST(a_server_that_forgot_an_idle_client_is_sent_the_request_again)
{
	struct packet packet;
	struct call served;

	script_start(AF_INET);
	client = open_client(AF_INET);
	served = script_serve_as(&client, 2, 100, 2);
	expect(&served, DATA);
	served.incarnation += 0x10001;
	deny_knowing(&served);
	packet = expect(&served, DATA);
	CHECK_EQ(packet.h.incarnation << 16 | packet.h.data.incarnation_low, served.incarnation);
}

/* The client may have been suspended meanwhile, and so think its request young. */
TEST(but_not_if_only_a_probe_found_that_out)
{
	struct call served;

	script_start(AF_INET);
	client = open_client(AF_INET);
	served = script_serve_as(&client, 2, 100, 2);
	expect(&served, RESEND);
	served.incarnation += 0x10001;
	deny_knowing(&served);
	CHECK_EQ(metric("packets_sent_DATA"), 1);
	check_fails(ECONNRESET);
}

TEST(a_clients_addresses_share_one_greeting)
{
	struct endpoint ends[2];
	struct host far = host_bare(SERVER), near = host_bare(CLIENT);

	host_join(&near, &far);
	shell("exec ip address add 10.0.0.7/16 dev wire");
	host_enter(&far);
	first = open_server(AF_INET, SERVER_PORT);
	host_enter(&near);
	to = address_of(AF_INET, SERVER, SERVER_PORT);
	for (int i = 0; i < 2; i++) {
		ends[i] = open_client(AF_INET);
		OK(bind_to(&ends[i], i ? 7 : CLIENT, 0));
	}
	for (int i = 0; i < 6; i++) {
		client = ends[i % 2];
		call(&first);
	}
	CHECK_EQ(metric("packets_rcvd_RPC_UNKNOWN"), 1);
}

/* With @mute, the client learns of the close only by asking. */
static void close_with_requests(bool mute)
{
	struct message message;
	int errors[3] = {};

	start(AF_INET);
	request(&client, to, 100, 1);
	take(&first, 100, 1);
	request(&client, to, 100, 2);
	WAIT_FOR(poll_now(&first) & POLLIN);
	network_set((struct faults){ .mute = mute ? SERVER : 0 });
	close_endpoint(&first);
	sleep_ms(100);
	network_set((struct faults){});
	for (int i = 0; i < 2; i++) {
		CHECK(receive(&client, &message, 0, 0) < 0);
		errors[message.args.completion_cookie] = errno;
	}
	CHECK_EQ(errors[1], ECONNRESET);
	CHECK_EQ(errors[2], mute ? ECONNRESET : ENOTCONN);
}

TEST(a_request_that_ran_does_not_fail_with_enotconn)
{
	close_with_requests(false);
}

TEST(nor_does_it_when_the_notice_of_the_close_is_lost)
{
	close_with_requests(true);
}

TEST_FAMILIES(every_call_to_a_closed_port_fails_with_enotconn_and_never_runs)
{
	start(variant);
	call(&first);
	close_endpoint(&first);
	for (int i = 0; i < 50; i++)
		request(&client, to, i % 2 ? 100 : 20000, i);
	for (int i = 0; i < 50; i++)
		check_fails(ENOTCONN);

	host_enter(&hosts[SERVER]);
	first = open_server(variant, SERVER_PORT);
	network_replay();
	sleep_ms(THINK_MS);
	CHECK_EQ(count_requests(&first), 0);
}

/* The server is of version 1, and so reports a closed port by ICMP. */
TEST(icmp_proves_only_that_an_unsent_request_did_not_run)
{
	struct message message;
	struct call ran, unsent;
	struct packet packet;

	script_start(AF_INET);
	client = open_client(AF_INET);
	ran = script_serve_as(&client, 2, 100, 1);
	inject(control_packet(&ran, BUSY));
	unsent = script_serve_as(&client, 2, 500000, 1);
	packet = expect(&unsent, DATA);
	report_closed_port(&packet);
	CHECK_ERRNO(receive(&client, &message, 0, 0), ENOTCONN);
	CHECK_EQ(message.args.id, unsent.id - 1);
	check_fails(ECONNRESET);
}

TEST(one_icmp_error_does_not_fail_a_call_that_is_still_answered)
{
	struct call served, refused;
	struct packet packet;

	script_start(AF_INET);
	client = open_client(AF_INET);
	served = script_serve_as(&client, 2, 100, 1);
	refused = script_serve_as(&client, 2, 100, 1);
	packet = expect(&refused, DATA);
	report_closed_port(&packet);
	served.length = 50;
	send_range(&served, 0, 50);
	check_fails(ECONNRESET);
	take(&client, 50, 50);
}

TEST(another_implementation_that_has_lost_a_request_is_not_sent_it_again)
{
	struct call served;

	script_start(AF_INET);
	client = open_client(AF_INET);
	served = script_serve(&client, 2, 100);
	expect(&served, RESEND);
	inject(control_packet(&served, BUSY));
	expect(&served, RESEND);
	inject(control_packet(&served, RPC_UNKNOWN));
	CHECK_EQ(metric("packets_sent_DATA"), 1);
	check_fails(ECONNRESET);
}
