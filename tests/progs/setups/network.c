// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Build a set-up's namespaces, and join them with devices and routes. */
#include <err.h>
#include <fcntl.h>
#include <net/if.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "device.h"
#include "netlink.h"

#define PROBE_PORT	7
#define PROBE_MS	20
#define PROBES		1000

static struct {
	struct node host[MAX_HOPS + 1], switches[MAX_HOPS];
	const struct node *end[2];
	struct link port[MAX_HOPS];		/* one of each switch's */
	struct address address[2];
	struct link impaired[2];
	int num_impaired;
	struct link rings[4 * MAX_HOPS];	/* veths whose peers have GRO */
	int num_rings;
} net;

static void set_sysctl(const char *name, int value)
{
	char path[100];
	int fd;

	snprintf(path, sizeof(path), "/proc/sys/net/%s", name);
	fd = open(path, O_WRONLY);
	if (fd < 0 || dprintf(fd, "%d", value) < 0)
		err(1, "cannot set up: %s", path);
	close(fd);
}

/* The caller is left inside the new node. */
static void create_node(struct node *node)
{
	if (unshare(CLONE_NEWNET))
		err(1, "cannot set up: a namespace");
	node->namespace = open("/proc/thread-self/ns/net", O_RDONLY);
	node->netlink = socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE);
	if (node->namespace < 0 || node->netlink < 0)
		err(1, "cannot set up: a node");

	/* Without link-local addresses, IPv6 sends nothing of its own. */
	set_sysctl("ipv6/conf/default/addr_gen_mode", 1);
}

static void create_hosts(const struct setup *setup)
{
	/* Hosts that do not inherit their port have to override the wrong one. */
	set_sysctl("homa/udp_port", setup->udp == setup->inherits ? UDP_PORT : 0);
	for (int i = 0; i <= setup->hops; i++) {
		enum side side = i ? SERVER : CLIENT;

		create_node(&net.host[i]);
		device_up(&(struct link){ .node = &net.host[i], .index = 1 });
		if (!setup->inherits)
			set_sysctl("homa/udp_port", setup->udp ? UDP_PORT : 0);
		if (i && i < setup->hops) {
			set_sysctl(setup->family == AF_INET ? "ipv4/ip_forward" :
							      "ipv6/conf/all/forwarding", 1);
			continue;
		}
		net.end[side] = &net.host[i];
		set_sysctl("homa/spray", setup->host[side].spray);
	}
}

/* Each level of each hop has a subnet, in which only the last byte varies. */
static struct address address_of(int family, int hop, int level, enum side side)
{
	struct address address = { family, { family == AF_INET ? 10 : 0xfd, hop, level } };

	address.bytes[address_length(&address) - 1] = side + 1;
	return address;
}

/* Neighbours are fixed, so that no packet is lost while it waits for ARP. */
static void add_address(const struct link *link, const struct address *own,
			const struct link *peer, const struct address *peers)
{
	size_t length = address_length(own);
	struct ifaddrmsg address = {
		.ifa_family = own->family,
		.ifa_prefixlen = (length - 1) * 8,
		.ifa_flags = IFA_F_NODAD,
		.ifa_index = link->index,
	};
	struct ndmsg neighbour = {
		.ndm_family = own->family,
		.ndm_ifindex = link->index,
		.ndm_state = NUD_PERMANENT,
	};

	device_up(link);
	nl_begin(RTM_NEWADDR, NL_CREATE, &address, sizeof(address));
	nl_put(IFA_LOCAL, own->bytes, length);
	nl_send(link->node->netlink, "an address");
	if (!peer)
		return;
	nl_begin(RTM_NEWNEIGH, NLM_F_CREATE | NLM_F_REPLACE, &neighbour, sizeof(neighbour));
	nl_put(NDA_DST, peers->bytes, length);
	nl_put(NDA_LLADDR, peer->mac, sizeof(peer->mac));
	nl_send(link->node->netlink, "a neighbour");
}

static void add_subnet(const struct link *ends, const struct level *level,
		       const struct address *addresses)
{
	bool ethernet = level->end[CLIENT].kind < IPIP;

	for (int side = CLIENT; side <= SERVER; side++)
		add_address(&ends[side], &addresses[side], ethernet ? &ends[!side] : NULL,
			    &addresses[!side]);
}

/* With no @to, this is the default route. */
static void add_route(const struct link *link, const struct address *to,
		      const struct address *via)
{
	size_t length = address_length(via);
	struct rtmsg route = {
		.rtm_family = via->family,
		.rtm_dst_len = to ? length * 8 : 0,
		.rtm_table = RT_TABLE_MAIN,
		.rtm_protocol = RTPROT_STATIC,
		.rtm_type = RTN_UNICAST,
	};

	nl_begin(RTM_NEWROUTE, NL_CREATE, &route, sizeof(route));
	if (to)
		nl_put(RTA_DST, to->bytes, length);
	nl_put(RTA_GATEWAY, via->bytes, length);
	nl_u32(RTA_OIF, link->index);
	nl_send(link->node->netlink, "a route");
}

static void configure(const struct link *link, const struct device *device)
{
	device_offloads(link, device);
	if (device->impaired)
		net.impaired[net.num_impaired++] = *link;
}

static void add_cable(struct link *a, const struct device *at_a, struct link *b,
		      const struct device *at_b, int mtu)
{
	device_cable(a, b, mtu);
	if (at_a->on & GRO)
		net.rings[net.num_rings++] = *b;
	if (at_b->on & GRO)
		net.rings[net.num_rings++] = *a;
}

static void build_switch(const struct hop *hop, int number, struct link *ends)
{
	struct node *node = &net.switches[number];
	struct link port[2] = { { .node = node }, { .node = node } }, bridge;

	create_node(node);
	set_sysctl("ipv6/conf/default/disable_ipv6", 1);
	for (int side = CLIENT; side <= SERVER; side++) {
		add_cable(&ends[side], &hop->level[0].end[side], &port[side], &hop->port[side],
			  hop->level[0].mtu);
		configure(&port[side], &hop->port[side]);
	}
	bridge = device_stack(&port[CLIENT], BRIDGE, &hop->level[0], NULL);
	device_enslave(&port[SERVER], &bridge);
	device_up(&port[SERVER]);
	device_up(&bridge);
	net.port[number] = port[hop->narrow_mtu % 2];
}

static void build_level(const struct hop *hop, int number, int i, struct link *ends)
{
	const struct level *level = &hop->level[i];
	struct address outer[3] = {};

	/* With the first repeated, either end finds its own and then its peer's. */
	if (level->outer_family) {
		for (int n = 0; n < COUNT(outer); n++)
			outer[n] = address_of(level->outer_family, number, i - 1, n % 2);
		add_subnet(ends, level - 1, outer);
	}
	for (int side = CLIENT; side <= SERVER; side++) {
		const struct device *device = &level->end[side];

		if (device->kind == NOTHING)
			continue;
		if (i)
			ends[side] = device_stack(&ends[side], device->kind, level, &outer[side]);
		configure(&ends[side], device);
	}
}

static void build_hop(const struct setup *setup, int number)
{
	struct link ends[2] = { { .node = &net.host[number] }, { .node = &net.host[number + 1] } };
	const struct hop *hop = &setup->hop[number];
	struct address addresses[2];

	if (hop->switched)
		build_switch(hop, number, ends);
	else
		add_cable(&ends[CLIENT], &hop->level[0].end[CLIENT], &ends[SERVER],
			  &hop->level[0].end[SERVER], hop->level[0].mtu);
	for (int i = 0; i <= hop->top; i++)
		build_level(hop, number, i, ends);

	for (int side = CLIENT; side <= SERVER; side++)
		addresses[side] = address_of(setup->family, number, MAX_STACK, side);
	add_subnet(ends, &hop->level[hop->top], addresses);
	for (int side = CLIENT; side <= SERVER; side++)
		add_route(&ends[side], ends[side].node == net.end[side] ? NULL :
			  &net.address[!side], &addresses[!side]);
}

void network_narrow(const struct setup *setup)
{
	for (int i = 0; i < setup->hops; i++)
		if (setup->hop[i].narrow_mtu)
			device_set_mtu(&net.port[i], setup->hop[i].narrow_mtu);
}

void network_enter(int host)
{
	if (setns(net.host[host].namespace, CLONE_NEWNET))
		err(1, "cannot enter a namespace");
}

static union homa_addr with_port(const struct address *address, uint16_t port)
{
	union homa_addr result = { .in6.sin6_family = address->family };

	result.in6.sin6_port = htons(port);
	if (address->family == AF_INET)
		memcpy(&result.in4.sin_addr, address->bytes, 4);
	else
		memcpy(&result.in6.sin6_addr, address->bytes, 16);
	return result;
}

union homa_addr network_address(int hop, enum side side, uint16_t port)
{
	struct address address = address_of(net.address[side].family, hop, MAX_STACK, side);

	return with_port(&address, port);
}

/* Devices take a while to notice their carrier. Waiting with plain UDP also keeps
 * Homa from being blamed for a network that carries nothing.
 */
static void await_path(enum side from)
{
	union homa_addr to = with_port(&net.address[!from], PROBE_PORT);
	struct pollfd receiver = { .events = POLLIN };
	int sender, probes = 0;

	network_enter(net.end[from] - net.host);
	sender = socket(to.sa.sa_family, SOCK_DGRAM, 0);
	network_enter(net.end[!from] - net.host);
	receiver.fd = socket(to.sa.sa_family, SOCK_DGRAM, 0);
	if (sender < 0 || receiver.fd < 0)
		err(1, "cannot set up: a UDP socket");
	while (bind(receiver.fd, &to.sa, sizeof(to)) && ++probes < PROBES)
		poll(NULL, 0, PROBE_MS);
	do {
		if (++probes > PROBES)
			errx(1, "cannot set up: even plain UDP does not pass");
		sendto(sender, "", 1, 0, &to.sa, sizeof(to));
	} while (poll(&receiver, 1, PROBE_MS) < 1);
	close(sender);
	close(receiver.fd);
}

void network_build(const struct setup *setup)
{
	net.address[CLIENT] = address_of(setup->family, 0, MAX_STACK, CLIENT);
	net.address[SERVER] = address_of(setup->family, setup->hops - 1, MAX_STACK, SERVER);
	create_hosts(setup);
	for (int i = 0; i < setup->hops; i++)
		build_hop(setup, i);
	await_path(CLIENT);
	await_path(SERVER);
	for (int i = 0; i < net.num_impaired; i++)
		device_impair(&net.impaired[i], &setup->impairment);
}

/* With GRO a veth receives through a ring of 256 packets, which a busy CPU lets overflow. Its
 * peer, @link, counts those.
 */
static uint64_t ring_drops(const struct link *link)
{
	char wanted[IF_NAMESIZE], name[IF_NAMESIZE + 1], line[256];
	unsigned long drops;
	FILE *file;

	if (setns(link->node->namespace, CLONE_NEWNET) || !if_indextoname(link->index, wanted))
		err(1, "cannot find a veth");
	file = fopen("/proc/thread-self/net/dev", "r");
	while (file && fgets(line, sizeof(line), file)) {
		if (sscanf(line, " %16[^:]: %*u %*u %*u %*u %*u %*u %*u %*u %*u %*u %*u %lu",
			   name, &drops) == 2 && !strcmp(name, wanted)) {
			fclose(file);
			return drops;
		}
	}
	errx(1, "%s has no counters", wanted);
}

/* Each drop is of one packet or of one whole batch. */
uint64_t network_drops(void)
{
	uint64_t drops = 0;

	for (int i = 0; i < net.num_impaired; i++)
		drops += device_netem_drops(&net.impaired[i]);
	for (int i = 0; i < net.num_rings; i++)
		drops += ring_drops(&net.rings[i]);
	return drops;
}
