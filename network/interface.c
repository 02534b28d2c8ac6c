// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Chooses the address at which other hosts will reach us. Each host chooses alone, so the
 * rules use only what is the same on all of them, and not names or the order of devices.
 */
#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>
#include <linux/ethtool.h>
#include <linux/if_bridge.h>
#include <linux/sockios.h>

#include "interface.h"
#include "sockaddr.h"

#define BRIDGE_PORTS	1024

enum reach {
	REACH_HOST,		/* container bridges, dummies and tunnels */
	REACH_MAYBE,		/* a veth, which is a container's way out or its host's way in */
	REACH_NETWORK,
};

struct candidate {
	const struct ifaddrs *entry;
	enum reach reach;
	uint32_t speed;		/* of hardware, in Mbit/s; 0 if unknown */
	bool has_default_route;
};

static const union homa_addr *address_of(const struct ifaddrs *entry)
{
	return (const void *)entry->ifa_addr;
}

static bool is_wildcard(const union homa_addr *addr)
{
	return !address_compare_hosts(addr, &(union homa_addr) { .in6 = {} });
}

/* Connecting a UDP socket asks the routing table, and sends nothing. */
static bool source_toward(const union homa_addr *remote, union homa_addr *local)
{
	int fd = socket(remote->sa.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	socklen_t size = address_size(remote->sa.sa_family);
	bool found;

	if (fd < 0)
		return false;
	found = !connect(fd, &remote->sa, size) && !getsockname(fd, &local->sa, &size);
	close(fd);
	return found;
}

/* These addresses are reserved for documents, so no other route leads to them. */
static bool has_default_route(const union homa_addr *addr)
{
	union homa_addr far = { .in6 = { addr->sa.sa_family, htons(9) } }, source;

	if (addr->sa.sa_family == AF_INET)
		inet_pton(AF_INET, "203.0.113.213", &far.in4.sin_addr);
	else
		inet_pton(AF_INET6, "3fff:fff::1", &far.in6.sin6_addr);
	return source_toward(&far, &source) && !address_compare_hosts(&source, addr);
}

/* We ask through a socket, since /sys may show another namespace. */
static int ask_device(int fd, const char *name, unsigned long request, void *data)
{
	struct ifreq question = { .ifr_data = data };

	snprintf(question.ifr_name, sizeof(question.ifr_name), "%s", name);
	return ioctl(fd, request, &question);
}

static bool is_hardware(const struct ethtool_drvinfo *driver)
{
	static const char *const stacked[] = {
		"802.1Q VLAN Support", "bonding", "ipvlan", "macvlan", "team", "hv_netvsc",
	};

	for (size_t i = 0; i < sizeof(stacked) / sizeof(*stacked); i++)
		if (!strcmp(driver->driver, stacked[i]))
			return true;
	return driver->bus_info[0] && strcmp(driver->bus_info, "N/A") &&
	       strcmp(driver->driver, "tun");
}

static void rate_ports(int fd, const char *bridge, struct candidate *candidate);

/* A bridge is as good as its best port, unless that is a veth. */
static void rate_device(int fd, const char *name, struct candidate *candidate, bool is_port)
{
	struct ethtool_drvinfo driver = { .cmd = ETHTOOL_GDRVINFO };
	struct ethtool_cmd link = { .cmd = ETHTOOL_GSET };

	if (ask_device(fd, name, SIOCETHTOOL, &driver))
		return;
	if (is_hardware(&driver)) {
		candidate->reach = REACH_NETWORK;
		if (!ask_device(fd, name, SIOCETHTOOL, &link) &&
		    ethtool_cmd_speed(&link) != (uint32_t)SPEED_UNKNOWN)
			candidate->speed = MAX(candidate->speed, ethtool_cmd_speed(&link));
	} else if (!is_port && !strcmp(driver.driver, "veth")) {
		candidate->reach = REACH_MAYBE;
	} else if (!is_port && !strcmp(driver.driver, "bridge")) {
		rate_ports(fd, name, candidate);
	}
}

static void rate_ports(int fd, const char *bridge, struct candidate *candidate)
{
	int ports[BRIDGE_PORTS] = {};
	unsigned long args[4] = { BRCTL_GET_PORT_LIST, (unsigned long)ports, BRIDGE_PORTS };
	char name[IF_NAMESIZE];

	ask_device(fd, bridge, SIOCDEVPRIVATE, args);
	for (int i = 0; i < BRIDGE_PORTS; i++)
		if (ports[i] && if_indextoname(ports[i], name))
			rate_device(fd, name, candidate, true);
}

static struct candidate rate(const struct ifaddrs *entry)
{
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct candidate candidate = { .entry = entry };

	if (fd >= 0) {
		rate_device(fd, entry->ifa_name, &candidate, false);
		close(fd);
	}
	candidate.has_default_route = has_default_route(address_of(entry));
	if (candidate.has_default_route)
		candidate.reach = REACH_NETWORK;
	return candidate;
}

static bool is_better(const struct candidate *a, const struct candidate *b)
{
	const union homa_addr *mine = address_of(a->entry), *other = address_of(b->entry);

	if (a->reach != b->reach)
		return a->reach > b->reach;
	if (a->speed != b->speed)
		return a->speed > b->speed;
	if (mine->sa.sa_family != other->sa.sa_family)
		return mine->sa.sa_family == AF_INET;
	if (a->has_default_route != b->has_default_route)
		return a->has_default_route;
	/* A device's later addresses may be shared by many hosts, or may move. */
	return strcmp(a->entry->ifa_name, b->entry->ifa_name) &&
	       address_compare_hosts(mine, other) < 0;
}

static bool is_usable(const struct ifaddrs *entry)
{
	const union homa_addr *addr = address_of(entry);

	if (!addr || !(entry->ifa_flags & IFF_UP))
		return false;
	if (addr->sa.sa_family == AF_INET6)
		return !IN6_IS_ADDR_LINKLOCAL(&addr->in6.sin6_addr);
	return addr->sa.sa_family == AF_INET;
}

/* Some servers reach their management controller through a device with such an address. */
static bool is_link_local(const union homa_addr *addr)
{
	return addr->sa.sa_family == AF_INET && ntohl(addr->in4.sin_addr.s_addr) >> 16 == 0xa9fe;
}

static bool is_outward(const struct ifaddrs *entry)
{
	return is_usable(entry) && !is_link_local(address_of(entry)) &&
	       (entry->ifa_flags & (IFF_LOOPBACK | IFF_RUNNING)) == IFF_RUNNING;
}

static bool is_of_family(const struct ifaddrs *entry, int family)
{
	return family == AF_UNSPEC || entry->ifa_addr->sa_family == family;
}

static const struct ifaddrs *find(const struct ifaddrs *entry, const union homa_addr *local,
				  const char *wanted)
{
	for (; entry; entry = entry->ifa_next)
		if (is_usable(entry) && is_of_family(entry, local->sa.sa_family) &&
		    (!wanted || !strcmp(wanted, entry->ifa_name)) &&
		    (is_wildcard(local) || !address_compare_hosts(local, address_of(entry))))
			break;
	return entry;
}

/* Other hosts cannot reach loopback, so it is chosen only if this host has nothing else. */
static const struct ifaddrs *find_best(const struct ifaddrs *list, const union homa_addr *local,
				       const char **why_not)
{
	struct candidate best = {};
	bool outward = false;

	for (const struct ifaddrs *entry = list; entry; entry = entry->ifa_next) {
		struct candidate candidate;

		outward |= is_outward(entry);
		if (!is_outward(entry) || !is_of_family(entry, local->sa.sa_family))
			continue;
		candidate = rate(entry);
		if (!best.entry || is_better(&candidate, &best))
			best = candidate;
	}
	if (!outward)
		return find(list, local, NULL);
	if (best.entry && best.reach == REACH_HOST) {
		*why_not = "only bridges, tunnels or dummy devices have addresses, and none has "
			   "the default route: name one in FI_HOMA_IFACE, or lo for one host";
		return NULL;
	}
	return best.entry;
}

/*
 * Replaces a wildcard in @local, whose family may be AF_UNSPEC, with an address of interface
 * @wanted, or else the one that leads to @remote, or else the best. @wanted may be NULL,
 * and @remote may have no family. @name gets the interface, in IF_NAMESIZE bytes.
 *
 * We offer one address rather than a list, because an MPI would spread its ranks over the
 * whole list, including container bridges and management ports.
 */
bool interface_choose(union homa_addr *local, const union homa_addr *remote, const char *wanted,
		      char *name, const char **why_not)
{
	in_port_t port = local->in4.sin_port;
	const struct ifaddrs *entry;
	struct ifaddrs *list;

	*why_not = "no route leads to the peer";
	if (remote->sa.sa_family && !wanted && is_wildcard(local) && !source_toward(remote, local))
		return false;
	*why_not = "no interface that is up has a fitting address";
	if (getifaddrs(&list))
		return false;
	if (wanted || !is_wildcard(local))
		entry = find(list, local, wanted);
	else
		entry = find_best(list, local, why_not);
	if (entry) {
		address_import(local, entry->ifa_addr->sa_family, entry->ifa_addr);
		local->in4.sin_port = port;
		snprintf(name, IF_NAMESIZE, "%s", entry->ifa_name);
	}
	freeifaddrs(list);
	return entry;
}
