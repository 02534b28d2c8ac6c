// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* An endpoint's name is an IP address and a Homa port. */
#include <arpa/inet.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <rdma/fabric.h>
#include <rdma/fi_errno.h>

#include "address.h"

/* Truncates the address to @size bytes, and sets @size to what all of it needs. */
int address_export(const union homa_addr *addr, void *to, size_t *size)
{
	size_t room = *size;

	*size = address_size(addr->sa.sa_family);
	if (room)
		memcpy(to, addr, MIN(room, *size));
	return room < *size ? -FI_ETOOSMALL : 0;
}

/*
 * Hosts that have one address by mistake also hand out the same ports, and a rank would get
 * its own messages. So a name whose port was not chosen has a random mark, in spare bytes.
 */
uint32_t address_mark(const union homa_addr *addr)
{
	uint32_t mark = addr->in6.sin6_flowinfo;

	if (addr->sa.sa_family == AF_INET)
		memcpy(&mark, addr->in4.sin_zero, sizeof(mark));
	return ntohs(addr->in4.sin_port) >= HOMA_MIN_DEFAULT_PORT ? ntohl(mark) : 0;
}

void address_set_mark(union homa_addr *addr, uint32_t mark)
{
	mark = htonl(mark);
	if (addr->sa.sa_family == AF_INET)
		memcpy(addr->in4.sin_zero, &mark, sizeof(mark));
	else
		addr->in6.sin6_flowinfo = mark;
}

/* Orders addresses of one family. The port is at the same place in both. */
int address_compare(const void *left, const void *right)
{
	const union homa_addr *a = left, *b = right;

	return a->in4.sin_port - b->in4.sin_port ?: address_compare_hosts(a, b);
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

/* @text has ADDRESS_TEXT_SIZE bytes. */
const char *address_name(const union homa_addr *addr, char *text)
{
	size_t size = ADDRESS_TEXT_SIZE;

	return strchr(address_text(addr, text, &size), '/') + 2;
}
