// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The checks of this host, which send no packets. */
#include <err.h>
#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <linux/ethtool.h>
#include <linux/homa_netlink.h>
#include <linux/sockios.h>

#include "check_host.h"
#include "cli.h"
#include "module.h"
#include "netlink.h"
#include "owners.h"
#include "report.h"
#include "rows.h"

bool check_module(void)
{
	struct homa_socket *sock;

	if (!netlink_open()) {
		report(FAILED, "module", "%s", why_no_module());
		return false;
	}
	sock = homa_open(AF_INET, 0, 1);
	if (!sock) {
		report(FAILED, "module", "loaded, but this process cannot open a socket: %s",
		       homa_strerror(errno));
		return false;
	}
	homa_close(sock);
	report(OK, "module", "loaded");
	return true;
}

/* Reports a socket's first problem, or returns true if it has none. */
static bool check_socket(json_object *sock)
{
	json_object *owners = json_object_object_get(sock, "processes");
	json_object *owner = json_object_array_get_idx(owners, 0);
	char name[CELL_SIZE];

	snprintf(name, sizeof(name), owner ? "port %s (%s, pid %s)" : "port %s",
		 get_text(sock, "local_port"), get_text(owner, "name"),
		 get_text(owner, "pid"));

	if (get_number(sock, "pool_waiters"))
		report(FAILED, "sockets",
		       "%s: its buffer pool is full, with %s of %s bytes free and "
		       "messages waiting: %s; the program must read and release "
		       "messages, or open a larger pool",
		       name, get_text(sock, "pool_free"),
		       get_text(sock, "pool_bytes"), get_text(sock, "pool_waiters"));
	else if (!get_number(sock, "pool_bytes") && !strcmp(get_text(sock, "role"), "server"))
		report(FAILED, "sockets",
		       "%s has no buffer pool, so it cannot receive; the program must "
		       "set SO_HOMA_RCVBUF",
		       name);
	else if (get_number(sock, "send_bytes") >= get_number(sock, "send_limit"))
		report(WARNING, "sockets",
		       "%s: its send memory is full, so sendmsg() waits; 'homactl "
		       "rpcs' shows what holds it, and SO_SNDBUF raises it",
		       name);
	else
		return true;
	return false;
}

void check_sockets(void)
{
	json_object *rows = netlink_dump(HOMA_CMD_GET_SOCKETS), *row;
	bool well = true;

	add_owners(rows);
	for_each_row(row, rows)
		well &= check_socket(row);
	if (well)
		report(OK, "sockets", "%zu open, none short of memory",
		       json_object_array_length(rows));
	json_object_put(rows);
}

static bool ethtool(int fd, struct ifreq request, void *command)
{
	request.ifr_data = command;
	return !ioctl(fd, SIOCETHTOOL, &request);
}

static void check_device(int fd, const char *name)
{
	static const struct offload {
		uint32_t command;
		const char *flag, *name;
	} offloads[] = {
		{ ETHTOOL_GSG, "sg", "scatter-gather" },
		{ ETHTOOL_GGRO, "gro", "GRO" },
	};
	struct ethtool_drvinfo driver = { .cmd = ETHTOOL_GDRVINFO };
	struct ifreq request = {};
	bool well = true;

	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", name);
	ethtool(fd, request, &driver);
	for (size_t i = 0; i < ARRAY_SIZE(offloads); i++) {
		struct ethtool_value state = { .cmd = offloads[i].command };

		/* A veth passes GSO packets on whole, so GRO has no work. */
		if (state.cmd == ETHTOOL_GGRO && !strcmp(driver.driver, "veth"))
			continue;
		if (!ethtool(fd, request, &state) || state.data)
			continue;
		report(WARNING, "device",
		       "%s: %s is off, so long messages cost more CPU; run 'ethtool "
		       "-K %s %s on'",
		       name, offloads[i].name, name, offloads[i].flag);
		well = false;
	}
	if (well && !ioctl(fd, SIOCGIFMTU, &request))
		report(OK, "device", "%s: MTU %d, offloads in order", name,
		       request.ifr_mtu);
}

static bool is_wanted(const struct ifaddrs *entry, const union homa_addr *source)
{
	const union homa_addr *addr = (void *)entry->ifa_addr;

	if (!addr || !(entry->ifa_flags & IFF_UP))
		return false;
	if (!source)
		return !(entry->ifa_flags & IFF_LOOPBACK) &&
		       (addr->sa.sa_family == AF_INET || addr->sa.sa_family == AF_INET6);
	if (addr->sa.sa_family != source->sa.sa_family)
		return false;
	if (addr->sa.sa_family == AF_INET)
		return addr->in4.sin_addr.s_addr == source->in4.sin_addr.s_addr;
	return IN6_ARE_ADDR_EQUAL(&addr->in6.sin6_addr, &source->in6.sin6_addr);
}

void check_devices(const union homa_addr *source)
{
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct ifaddrs *all;

	if (fd < 0 || getifaddrs(&all))
		err(EXIT_FAILURE, "cannot list the network devices");
	for (const struct ifaddrs *entry = all; entry; entry = entry->ifa_next) {
		const struct ifaddrs *first = all;

		if (!is_wanted(entry, source))
			continue;
		/* A device appears once for each of its addresses. */
		while (strcmp(first->ifa_name, entry->ifa_name) ||
		       !is_wanted(first, source))
			first = first->ifa_next;
		if (first == entry)
			check_device(fd, entry->ifa_name);
	}
	freeifaddrs(all);
	close(fd);
}
