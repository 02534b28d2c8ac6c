// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "cli.h"

long parse_number(const char *what, const char *text, long min, long max)
{
	long scale = 1, value;
	char *end;

	errno = 0;
	value = strtol(text, &end, 10);
	if (end != text && *end && strchr("kmg", tolower(*end))) {
		int suffix = tolower(*end++);

		scale = suffix == 'k' ? 1000 : suffix == 'm' ? 1000000 : 1000000000;
	}
	if (end == text || end[strspn(end, " \t\r\n")] || errno ||
	    __builtin_mul_overflow(value, scale, &value) ||
	    value < min || value > max)
		errx(EXIT_USAGE, "%s must be a whole number from %ld to %ld, not '%s'",
		     what, min, max, text);
	return value;
}

/* Splits "NAME:PORT" or "[ADDRESS]:PORT" in place, and returns the host. */
static char *split_port(char *text, uint16_t *port)
{
	char *colon = strrchr(text, ':');
	char *bracket = strrchr(text, ']');
	char *host = text;

	if (*text == '[' && bracket && (!bracket[1] || bracket[1] == ':')) {
		*bracket = '\0';
		host++;
		colon = bracket[1] ? bracket + 1 : NULL;
	} else if (colon != strchr(text, ':')) {
		colon = NULL;	/* a bare IPv6 address */
	}
	if (colon) {
		*colon = '\0';
		*port = parse_number("the port", colon + 1, 1, UINT16_MAX);
	}
	return host;
}

union homa_addr resolve(const char *host, int family, uint16_t port)
{
	struct addrinfo hints = { .ai_family = family, .ai_socktype = SOCK_DGRAM };
	char *name = split_port(strdupa(host), &port);
	union homa_addr addr = {};
	struct addrinfo *found;
	int error;

	error = getaddrinfo(name, NULL, &hints, &found);
	if (error)
		errx(EXIT_FAILURE, "cannot find host '%s': %s", name,
		     gai_strerror(error));
	memcpy(&addr, found->ai_addr, found->ai_addrlen);
	freeaddrinfo(found);
	addr_set_port(&addr, port);
	return addr;
}

/* The port is at the same place in both families. */
uint16_t addr_port(const union homa_addr *addr)
{
	return ntohs(addr->in4.sin_port);
}

void addr_set_port(union homa_addr *addr, uint16_t port)
{
	addr->in4.sin_port = htons(port);
}

char *addr_text(const union homa_addr *addr, char text[ADDR_TEXT_SIZE])
{
	char host[ADDR_TEXT_SIZE - sizeof("[]:65535")] = "?";
	union homa_addr shown = *addr;

	if (addr->sa.sa_family == AF_INET6 &&
	    IN6_IS_ADDR_V4MAPPED(&addr->in6.sin6_addr)) {
		shown.in4.sin_family = AF_INET;
		shown.in4.sin_addr.s_addr = addr->in6.sin6_addr.s6_addr32[3];
	}
	getnameinfo(&shown.sa, sizeof(shown), host, sizeof(host), NULL, 0,
		    NI_NUMERICHOST);
	if (!addr_port(addr))
		snprintf(text, ADDR_TEXT_SIZE, "%s", host);
	else
		snprintf(text, ADDR_TEXT_SIZE,
			 shown.sa.sa_family == AF_INET6 ? "[%s]:%u" : "%s:%u",
			 host, addr_port(addr));
	return text;
}

struct homa_socket *open_socket(int family, uint16_t port, size_t pool_bytes)
{
	struct homa_socket *sock = homa_open(family, port, pool_bytes);

	if (sock)
		return sock;
	if (port && errno != ENOPKG)
		errx(EXIT_FAILURE, "cannot serve port %u: %s", port,
		     errno == EACCES ? "low ports need CAP_NET_BIND_SERVICE" :
				       homa_strerror(errno));
	errx(EXIT_FAILURE, "cannot open a Homa socket: %s", homa_strerror(errno));
}

void *allocate(size_t count, size_t size)
{
	void *memory = calloc(count ?: 1, size);

	if (!memory)
		errx(EXIT_FAILURE, "out of memory");
	return memory;
}

double now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}
