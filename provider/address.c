// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* An endpoint's name is an IP address and a Homa port. */
#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>
#include <rdma/fabric.h>
#include <rdma/fi_errno.h>

#include "address.h"

socklen_t address_size(int family)
{
	return family == AF_INET ? sizeof(struct sockaddr_in) :
				   sizeof(struct sockaddr_in6);
}

/*
 * Copies in an address from the application, which need not be aligned. Returns
 * false if it is not of @family.
 */
bool address_import(union homa_addr *addr, int family, const void *from)
{
	memset(addr, 0, sizeof(*addr));
	memcpy(addr, from, sizeof(sa_family_t));
	if (addr->sa.sa_family != family)
		return false;
	memcpy(addr, from, address_size(family));
	return true;
}

/* Truncates the address to @size bytes, and sets @size to what all of it needs. */
int address_export(const union homa_addr *addr, void *to, size_t *size)
{
	size_t room = *size;

	*size = address_size(addr->sa.sa_family);
	if (room)
		memcpy(to, addr, MIN(room, *size));
	return room < *size ? -FI_ETOOSMALL : 0;
}

static int compare_hosts(const union homa_addr *a, const union homa_addr *b)
{
	if (a->sa.sa_family == AF_INET)
		return memcmp(&a->in4.sin_addr, &b->in4.sin_addr,
			      sizeof(struct in_addr));
	return memcmp(&a->in6.sin6_addr, &b->in6.sin6_addr,
		      sizeof(struct in6_addr));
}

/* Orders addresses of one family. The port is at the same place in both. */
int address_compare(const union homa_addr *a, const union homa_addr *b)
{
	return a->in4.sin_port - b->in4.sin_port ?: compare_hosts(a, b);
}

bool address_resolve(union homa_addr *addr, int family, const char *node,
		     const char *service, uint64_t flags)
{
	struct addrinfo hints = { .ai_family = family, .ai_socktype = SOCK_DGRAM };
	struct addrinfo *found;

	if (flags & FI_SOURCE)
		hints.ai_flags |= AI_PASSIVE;
	if (flags & FI_NUMERICHOST)
		hints.ai_flags |= AI_NUMERICHOST;
	if (getaddrinfo(node, service, &hints, &found))
		return false;
	address_import(addr, family, found->ai_addr);
	freeaddrinfo(found);
	return true;
}

/* Truncates the text to @size bytes, and sets @size to what all of it needs. */
const char *address_text(const union homa_addr *addr, char *text, size_t *size)
{
	int port = ntohs(addr->in4.sin_port);
	char host[INET6_ADDRSTRLEN];

	if (addr->sa.sa_family == AF_INET) {
		inet_ntop(AF_INET, &addr->in4.sin_addr, host, sizeof(host));
		*size = 1 + snprintf(text, *size, "fi_sockaddr_in://%s:%d",
				     host, port);
	} else {
		inet_ntop(AF_INET6, &addr->in6.sin6_addr, host, sizeof(host));
		*size = 1 + snprintf(text, *size, "fi_sockaddr_in6://[%s]:%d",
				     host, port);
	}
	return text;
}

static bool is_wildcard(const union homa_addr *addr)
{
	return !compare_hosts(addr, &(union homa_addr) { .in6 = {} });
}

/* Connecting a UDP socket asks the routing table, and sends nothing. */
static bool source_toward(const union homa_addr *remote, union homa_addr *local)
{
	int fd = socket(remote->sa.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	socklen_t size = address_size(remote->sa.sa_family);
	bool found;

	if (fd < 0)
		return false;
	found = !connect(fd, &remote->sa, size) &&
		!getsockname(fd, &local->sa, &size);
	close(fd);
	return found;
}

static bool is_usable(const struct ifaddrs *entry)
{
	const union homa_addr *addr = (const void *)entry->ifa_addr;

	if (!addr || !(entry->ifa_flags & IFF_UP))
		return false;
	if (addr->sa.sa_family == AF_INET6)
		return !IN6_IS_ADDR_LINKLOCAL(&addr->in6.sin6_addr);
	return addr->sa.sa_family == AF_INET;
}

static bool is_outward(const struct ifaddrs *entry)
{
	return is_usable(entry) &&
	       (entry->ifa_flags & (IFF_LOOPBACK | IFF_RUNNING)) == IFF_RUNNING;
}

static const struct ifaddrs *search(const struct ifaddrs *list,
				    const union homa_addr *local,
				    const char *wanted)
{
	const struct ifaddrs *entry;
	bool outward = false;

	/*
	 * Other hosts cannot reach loopback, so choose it only if it was asked
	 * for or this host has nothing else.
	 */
	if (!wanted && is_wildcard(local))
		for (entry = list; entry; entry = entry->ifa_next)
			outward |= is_outward(entry);

	for (entry = list; entry; entry = entry->ifa_next) {
		if (!(outward ? is_outward(entry) : is_usable(entry)) ||
		    entry->ifa_addr->sa_family != local->sa.sa_family ||
		    (wanted && strcmp(wanted, entry->ifa_name)))
			continue;
		if (is_wildcard(local) ||
		    !compare_hosts(local, (const void *)entry->ifa_addr))
			break;
	}
	return entry;
}

/*
 * Replaces a wildcard in @local with an address of interface @wanted, or else
 * the one that leads to @remote, or else the first. @wanted and @remote may be
 * NULL. @interface gets the name of the one chosen, in IF_NAMESIZE bytes.
 *
 * We offer one address rather than a list, because Open MPI would spread its
 * ranks over the whole list, including container bridges and management ports.
 */
bool address_choose(union homa_addr *local, const union homa_addr *remote,
		    const char *wanted, char *interface)
{
	in_port_t port = local->in4.sin_port;
	const struct ifaddrs *entry;
	struct ifaddrs *list;

	if (remote && !wanted && is_wildcard(local) &&
	    !source_toward(remote, local))
		return false;
	if (getifaddrs(&list))
		return false;
	entry = search(list, local, wanted);
	if (entry) {
		address_import(local, local->sa.sa_family, entry->ifa_addr);
		local->in4.sin_port = port;
		snprintf(interface, IF_NAMESIZE, "%s", entry->ifa_name);
	}
	freeifaddrs(list);
	return entry;
}
