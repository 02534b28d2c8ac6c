// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The checks of the module and the devices, which send no packets. */
#include <err.h>
#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>

#include "check_host.h"
#include "cli.h"
#include "module.h"
#include "netlink.h"
#include "report.h"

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

static bool is_in_subnet(const struct ifaddrs *entry, const union homa_addr *addr)
{
	bool ipv6 = addr->sa.sa_family == AF_INET6;
	size_t start = ipv6 ? offsetof(struct sockaddr_in6, sin6_addr) :
			      offsetof(struct sockaddr_in, sin_addr);
	const char *own = (void *)entry->ifa_addr, *mask = (void *)entry->ifa_netmask;

	for (size_t i = start; mask && i < start + (ipv6 ? 16 : 4); i++)
		if ((own[i] ^ ((const char *)addr)[i]) & mask[i])
			return false;
	return true;
}

enum route_kind route_toward(const union homa_addr *source, const union homa_addr *host)
{
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct ethtool_drvinfo driver = { .cmd = ETHTOOL_GDRVINFO };
	enum route_kind kind = ROUTE_GATEWAY;
	struct ifreq request = {};
	struct ifaddrs *all;

	if (fd < 0 || getifaddrs(&all))
		err(EXIT_FAILURE, "cannot list the network devices");
	for (const struct ifaddrs *entry = all; entry; entry = entry->ifa_next) {
		if (!is_wanted(entry, source))
			continue;
		snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", entry->ifa_name);
		if (is_in_subnet(entry, host))
			kind = ROUTE_DIRECT;
		else if (ethtool(fd, request, &driver) && !strcmp(driver.driver, "veth"))
			kind = ROUTE_FROM_CONTAINER;
	}
	freeifaddrs(all);
	close(fd);
	return kind;
}
