/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the tools share. Bad input ends the program. */
#ifndef HOMA_TOOLS_CLI_H
#define HOMA_TOOLS_CLI_H

#include <homa.h>

#define EXIT_USAGE	2
#define ARRAY_SIZE(a)	(sizeof(a) / sizeof(*(a)))

/* "[address%interface]:port" */
#define ADDR_TEXT_SIZE	80

/* Takes the suffixes k, M and G, which are decimal. @what names it in errors. */
long parse_number(const char *what, const char *text, long min, long max);

/*
 * @host is a name or an address, with or without ":PORT"; @port applies
 * without. @family may be AF_UNSPEC.
 */
union homa_addr resolve(const char *host, int family, uint16_t port);

uint16_t addr_port(const union homa_addr *addr);
void addr_set_port(union homa_addr *addr, uint16_t port);

/* Leaves out a port of 0, and shows a mapped IPv4 address as IPv4. */
char *addr_text(const union homa_addr *addr, char text[ADDR_TEXT_SIZE]);

struct homa_socket *open_socket(int family, uint16_t port, size_t pool_bytes);

/* Returns zeroed memory. */
void *allocate(size_t count, size_t size);

double now_ms(void);

#endif
