// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* No device is left a native checksum to finish, whatever it claims that it can do. */
#include <net/if.h>
#include <netpacket/packet.h>

#include "packet.h"

#include <linux/if_ether.h>

#define SUITE "wire"

#define LENGTH 20000

/* A veth finishes no checksum, so its far end sees what a NIC would be handed. */
static void check_finished_below(const char *stack)
{
	struct host far = host_bare(2), near = host_bare(1);
	struct sockaddr_ll wire = { AF_PACKET, htons(ETH_P_IP) };
	struct endpoint client, server;
	struct packet packet = {};
	struct frame frame;
	int tap;

	host_join(&near, &far);
	shell("%s", stack);
	client = open_client(AF_INET);
	host_enter(&far);
	server = open_server(AF_INET, SERVER_PORT);
	tap = OK(socket(AF_PACKET, SOCK_DGRAM, 0));
	wire.sll_ifindex = if_nametoindex("wire");
	OK(bind(tap, (struct sockaddr *)&wire, sizeof(wire)));

	request(&client, address_of(AF_INET, 2, SERVER_PORT), LENGTH, 1);
	take(&server, LENGTH, 1);
	do
		frame.size = OK(recv(tap, frame.bytes, MAX_FRAME, MSG_DONTWAIT));
	while (!packet_parse(&packet, &frame) || packet.h.type != DATA ||
	       data_end(&packet) < LENGTH);
}

TEST(a_batch_that_is_segmented_at_a_bridge_is_summed_there)
{
	check_finished_below("ip address flush wire && ip link add up0 up type bridge && "
			     "ip link set wire master up0 && ip address add 10.0.0.1/24 dev up0 && "
			     "exec ethtool -K up0 tx-sctp-segmentation off >/dev/null");
}

TEST(a_batch_that_is_segmented_at_a_bond_is_summed_there)
{
	check_finished_below("ip address flush wire && ip link set wire down && "
			     "ip link add up0 up type bond && ip link set wire master up0 && "
			     "ip address add 10.0.0.1/24 dev up0 && "
			     "exec ethtool -K up0 tx-sctp-segmentation off >/dev/null");
}
