/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef HOMACTL_UDP_PROBE_H
#define HOMACTL_UDP_PROBE_H

#include <stdbool.h>
#include <homa.h>

/* The discard port. A request to it is refused, and runs nothing. */
#define PROBE_PORT	9

enum udp_answer {
	UDP_SILENCE,
	UDP_FORBIDDEN,		/* by this host's firewall */
	UDP_PROHIBITED,		/* by another, which says so in ICMP */
	UDP_CLOSED,		/* says ICMP, which is also how some firewalls refuse */
	UDP_HOMA,
};

/* A UDP socket with which to test the path to a host. The caller closes @fd. */
struct udp_path {
	union homa_addr source;
	uint32_t stream;	/* of our probes' ids */
	bool mute;		/* send what no Homa would answer */
	int fd;
};

int udp_path_open(struct udp_path *path, const union homa_addr *host,
		  uint16_t port);

/* Returns the MTU that the kernel believes the path to have. */
int udp_path_mtu(const struct udp_path *path);

int udp_path_largest(const struct udp_path *path);

enum udp_answer udp_ask(const union homa_addr *host, uint16_t port, int tries);
bool udp_port_is_closed(const union homa_addr *host, uint16_t port);

/* Finds our address on the route to @host, and sends nothing. Returns false if there is none. */
bool source_toward(const union homa_addr *host, union homa_addr *source);

#endif /* HOMACTL_UDP_PROBE_H */
