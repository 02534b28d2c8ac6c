// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * When RPCs live and when they end, with default settings. This suite runs on
 * the instruction clock, so its times do not depend on the machine's load.
 */
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>

#include "network.h"
#include "script.h"

#define SUITE "liveness"

#define SURVIVES_MS	2000
#define REPORTED_MS	10000
#define SLOW_MS		25000

static struct endpoint client, server;
static union address to;

static void start(int family, bool udp)
{
	network_start(udp);
	host_enter(&hosts[SERVER]);
	server = open_server(family, SERVER_PORT);
	host_enter(&hosts[CLIENT]);
	client = open_client(family);
	to = address_of(family, SERVER, SERVER_PORT);
}

static long time_to_fail(int error)
{
	struct message message;
	long began = now_ms();

	CHECK_ERRNO(receive(&client, &message, 0, 0), error);
	CHECK(message.args.id);
	return now_ms() - began;
}

TEST(an_rpc_outlives_slow_applications)
{
	struct message held;

	start(AF_INET, false);
	request(&client, to, 100000, 1);
	sleep_ms(SLOW_MS);
	held = take(&server, 100000, 1);
	sleep_ms(SLOW_MS);
	reply(&server, &held, 100000, 2);
	sleep_ms(SLOW_MS);
	take(&client, 100000, 2);
	network_settle();
	/* Probes back off. */
	CHECK_IN(metric("packets_sent_RESEND"), 1, 3 * SLOW_MS / 100);
}

TEST(an_outage_late_in_a_long_wait_is_survived)
{
	struct message held;

	start(AF_INET, false);
	request(&client, to, 100, 1);
	held = take(&server, 100, 1);
	for (int node = CLIENT; node <= SERVER; node++) {
		sleep_ms(SLOW_MS);
		network_set((struct faults){ .mute = node });
		sleep_ms(SURVIVES_MS);
		CHECK(network_hits());
		network_set((struct faults){});
	}
	reply(&server, &held, 100, 2);
	take(&client, 100, 2);
}

TEST_FAMILIES(a_dead_server_is_reported)
{
	start(variant, false);
	request(&client, to, 100, 1);
	take(&server, 100, 1);
	sleep_ms(SLOW_MS);
	network_set((struct faults){ .loss = 100 });
	request(&client, to, 100, 2);
	request(&client, to, 1000000, 3);
	CHECK_IN(time_to_fail(ETIMEDOUT) + time_to_fail(ETIMEDOUT) + time_to_fail(ETIMEDOUT),
		 SURVIVES_MS, REPORTED_MS);
	CHECK_EQ(metric("rpc_timeouts"), 3);
}

TEST(a_dead_client_leaves_nothing_at_the_server)
{
	struct message short_reply, long_reply;
	struct call call;

	script_start(AF_INET);
	set_sysctl("timeout_ticks", 0);
	server = open_server(AF_INET, SERVER_PORT);
	for (int i = 0; i < 3; i++) {
		call = script_call(2, i < 2 ? 100 : 500000);
		send_range(&call, 0, 100);
	}
	short_reply = take(&server, 100, 100);
	long_reply = take(&server, 100, 100);
	reply(&server, &short_reply, 100, 1);
	reply(&server, &long_reply, 1000000, 2);
	OK(give_back(&server, &short_reply));
	OK(give_back(&server, &long_reply));
	sleep_ms(SURVIVES_MS);
	CHECK_EQ(live_rpcs(), 3);
	sleep_ms(REPORTED_MS - SURVIVES_MS);
	CHECK_EQ(live_rpcs(), 0);
	CHECK(socket_info(&server).bpool_avail_bytes >= POOL_BYTES - HOMA_BPAGE_SIZE);
}

/* At each stage: half sent, being served, and half answered. */
static void abandon(bool by_closing)
{
	struct message served, answered;

	start(AF_INET, false);
	request(&client, to, 100, 1);
	served = take(&server, 100, 1);
	request(&client, to, 100, 2);
	answered = take(&server, 100, 2);
	network_set((struct faults){ .mute = SERVER });
	reply(&server, &answered, 1000000, 3);
	request(&client, to, 1000000, 4);
	WAIT_FOR(socket_info(&server).num_rpcs == 3);
	if (by_closing)
		close_endpoint(&client);
	else
		OK(abort_rpc(&client, 0, 0));
	network_set((struct faults){});
	reply(&server, &served, 100, 5);
	network_settle();
	host_enter(&hosts[SERVER]);
	CHECK_EQ(metric("rpc_timeouts"), 0);
}

TEST(aborted_rpcs_are_freed_at_both_ends)
{
	abandon(false);
}

TEST(a_closed_sockets_rpcs_are_freed_at_both_ends)
{
	abandon(true);
}

static void shrink_path(int family, bool udp)
{
	struct message held;

	start(family, udp);
	network_set((struct faults){ .mtu = 1400, .mtu_after = 40 });
	request(&client, to, 200000, 1);
	held = take(&server, 200000, 1);
	CHECK(network_hits());
	network_set((struct faults){ .mtu = 1280, .mtu_after = 40 });
	reply(&server, &held, 200000, 2);
	take(&client, 200000, 2);
	CHECK(network_hits());

	/* The client has yet to learn of the second step; then both know. */
	start_echo(&server);
	echo(&client, to, 100000);
	network_set((struct faults){ .mtu = 1280 });
	echo(&client, to, 100000);
	CHECK_EQ(network_hits(), 0);
}

TEST_FAMILIES(the_path_mtu_shrinks_mid_message)
{
	shrink_path(variant, false);
}

TEST_FAMILIES(the_path_mtu_shrinks_mid_message_over_udp)
{
	shrink_path(variant, true);
}

TEST_FAMILIES(the_device_mtu_changes_mid_message)
{
	int headers = variant == AF_INET ? 20 : 40;
	struct packet packet;
	struct call call;
	u32 granted = 0;

	script_start(variant);
	set_sysctl("unsched_bytes", 10000);
	client = open_client(variant);
	call = script_serve(&client, 2, 100000);
	for (int mtu = 1280; mtu <= 1500; mtu += 220) {
		drain();
		set_mtu("wire", mtu);
		granted += 50000;
		send_grant(&call, granted, 0);
		/* The first burst was sized before its route showed the change. */
		for (int i = 0; i < 3; i++) {
			packet = expect(&call, DATA);
			CHECK_IN(packet.size + headers, 0, mtu);
		}
		CHECK_EQ(packet.size + headers, mtu);
		sleep_ms(100);
	}
}

TEST_FAMILIES(a_closed_port_is_reported_at_once_over_udp)
{
	start(variant, true);
	request(&client, address_of(variant, SERVER, 5000), 100, 1);
	CHECK_IN(time_to_fail(ENOTCONN), 0, 500);
}

/* Answers everything with one ICMP error, for @ms or until the RPC fails. */
static long refuse(u8 type, u8 code, long ms)
{
	long began = now_ms();
	struct packet packet;

	while (now_ms() - began < ms && !(poll_now(&client) & POLLIN)) {
		struct frame cause, error;

		if (!frame_read(&script_host, &cause, 50) || !packet_parse(&packet, &cause))
			continue;
		error = frame_icmp(&cause, 2, type, code, type == ICMP6_PARAM_PROB ? 6 : 0);
		frame_write(&script_host, &error);
	}
	return now_ms() - began;
}

TEST_FAMILIES(icmp_errors_fail_rpcs_unless_they_pass)
{
	bool ipv4 = variant == AF_INET;
	u8 unreachable = ipv4 ? ICMP_DEST_UNREACH : ICMP6_DST_UNREACH;
	u8 no_host = ipv4 ? ICMP_HOST_UNREACH : ICMP6_DST_UNREACH_ADDR;
	struct call call;

	script_start(variant);
	set_sysctl("timeout_ticks", 0);
	client = open_client(variant);
	request(&client, address_of(variant, 2, SERVER_PORT), 100, 1);
	refuse(ipv4 ? unreachable : ICMP6_PARAM_PROB,
	       ipv4 ? ICMP_PROT_UNREACH : ICMP6_PARAMPROB_NEXTHEADER, 500);
	CHECK(poll_now(&client) & POLLIN);
	time_to_fail(EPROTONOSUPPORT);

	call = script_serve(&client, 2, 100);
	refuse(unreachable, no_host, SURVIVES_MS);
	call.length = 50;
	send_range(&call, 0, 50);
	take(&client, 50, 50);

	script_serve(&client, 2, 100);
	CHECK_IN(refuse(unreachable, no_host, 2 * REPORTED_MS), SURVIVES_MS, REPORTED_MS);
	time_to_fail(EHOSTUNREACH);
}

TEST(a_full_receiver_holds_senders_back_without_failing_them)
{
	struct message held[4];

	start(AF_INET, false);
	for (int i = 0; i < 4; i++) {
		request(&client, to, 15 * HOMA_BPAGE_SIZE, i);
		held[i] = take(&server, 15 * HOMA_BPAGE_SIZE, i);
	}
	request(&client, to, 4 * HOMA_BPAGE_SIZE, 4);
	take(&server, 4 * HOMA_BPAGE_SIZE, 4);
	request(&client, to, 100, 5);
	request(&client, to, 100000, 6);
	sleep_ms(SLOW_MS);
	CHECK_EQ(poll_now(&server) & POLLIN, 0);
	CHECK_EQ(poll_now(&client) & POLLIN, 0);
	OK(give_back(&server, &held[0]));
	take(&server, 100, 5);
	take(&server, 100000, 6);
}
