/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Socket addresses of either family. */
#ifndef NETWORK_SOCKADDR_H
#define NETWORK_SOCKADDR_H

#include <stdbool.h>
#include <string.h>

#include "homa.h"

static inline socklen_t address_size(int family)
{
	return family == AF_INET ? sizeof(struct sockaddr_in) :
				   sizeof(struct sockaddr_in6);
}

/*
 * Copies in an address from the application, which need not be aligned. Returns
 * false if it is not of @family.
 */
static inline bool address_import(union homa_addr *addr, int family, const void *from)
{
	memset(addr, 0, sizeof(*addr));
	memcpy(addr, from, sizeof(sa_family_t));
	if (addr->sa.sa_family != family)
		return false;
	memcpy(addr, from, address_size(family));
	return true;
}

static inline int address_compare_hosts(const union homa_addr *a, const union homa_addr *b)
{
	if (a->sa.sa_family == AF_INET)
		return memcmp(&a->in4.sin_addr, &b->in4.sin_addr,
			      sizeof(struct in_addr));
	return memcmp(&a->in6.sin6_addr, &b->in6.sin6_addr,
		      sizeof(struct in6_addr));
}

#endif /* NETWORK_SOCKADDR_H */
