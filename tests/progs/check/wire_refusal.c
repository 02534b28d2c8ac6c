// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Well-formed packets that a host must not act on. Each case ends by sending
 * the packet without its flaw, to show that nothing else stood in the way.
 */
#include <arpa/inet.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>
#include <stddef.h>

#include "script.h"

#define SUITE "wire"

static struct endpoint end;

static void start(int family)
{
	script_start(family);
	end = open_server(family, SERVER_PORT);
}

static void check_nothing_to_read(void)
{
	CHECK_EQ(poll_now(&end) & POLLIN, 0);
}

TEST(a_request_for_another_incarnation_is_refused)
{
	struct call call = script_call(2, 100);
	struct packet packet;
	u16 incarnation;

	start(AF_INET);
	call.version = 1;
	send_resend(&call, 0, ALL_ONES, 7);
	incarnation = expect(&call, RPC_UNKNOWN).h.incarnation;

	packet = data_packet(&call, 0, 100);
	packet.h.incarnation = incarnation == 1 ? 2 : 1;
	inject(packet);
	check_nothing_to_read();
	CHECK_EQ(expect(&call, RPC_UNKNOWN).h.incarnation, incarnation);

	packet.h.incarnation = incarnation;
	inject(packet);
	take(&end, 100, 100);
}

TEST(udp_without_a_checksum_is_refused)
{
	struct call call = script_call(2, 100);
	struct packet packet;
	struct frame frame;

	start(AF_INET);
	set_sysctl("udp_port", UDP_PORT);
	packet = data_packet(&call, 0, 100);
	packet.udp = true;
	frame = packet_build(&packet);
	memset(frame.bytes + sizeof(struct ip) + offsetof(struct udphdr, check), 0, 2);
	frame_write(&script_host, &frame);
	check_nothing_to_read();
	CHECK_EQ(metric("checksum_errors"), 1);

	inject(packet);
	take(&end, 100, 100);
}

TEST(ipv6_cannot_pose_as_an_ipv4_peer)
{
	struct call call = script_call(2, 100);
	struct packet packet;
	struct frame frame;

	start(AF_INET6);
	packet = data_packet(&call, 0, 100);
	frame = packet_build(&packet);
	CHECK_EQ(inet_pton(AF_INET6, "::ffff:10.0.0.2",
			   frame.bytes + offsetof(struct ip6_hdr, ip6_src)), 1);
	frame_write(&script_host, &frame);
	check_nothing_to_read();

	inject(packet);
	take(&end, 100, 100);
}

TEST(a_message_cannot_change_its_length)
{
	struct call call = script_call(2, 2 * MSS), longer = call;

	start(AF_INET);
	send_range(&call, 0, MSS);
	longer.length = 3 * MSS;
	send_range(&longer, MSS, 3 * MSS);
	check_nothing_to_read();
	CHECK_EQ(metric("packet_discards"), 2);

	send_range(&call, MSS, 2 * MSS);
	take(&end, call.length, call.length);
}

TEST(a_response_cannot_precede_the_end_of_its_request)
{
	u32 length = 100000;
	struct call call;

	start(AF_INET);
	call = script_serve(&end, 2, length);
	call.length = 50;
	send_range(&call, 0, 50);
	check_nothing_to_read();

	send_grant(&call, length, 0);
	WAIT_FOR(rpc_info(&end, call.id - 1).tx_sent == length);
	send_range(&call, 0, 50);
	take(&end, 50, 50);
}

TEST_FAMILIES(icmp_that_quotes_no_live_rpc_is_ignored)
{
	struct packet sent, stale;
	struct message message;
	struct call call;

	start(variant);
	call = script_serve(&end, 2, 10);
	sent = expect(&call, DATA);
	stale = sent;
	stale.h.id += 2;
	report_closed_port(&stale);
	check_nothing_to_read();

	report_closed_port(&sent);
	CHECK_ERRNO(receive(&end, &message, 0, 0), ECONNRESET);
}
