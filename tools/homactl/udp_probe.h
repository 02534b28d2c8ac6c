/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef HOMACTL_UDP_PROBE_H
#define HOMACTL_UDP_PROBE_H

#include <stdbool.h>
#include <homa.h>

/* A UDP socket with which to test the path to a host. The caller closes @fd. */
struct udp_path {
	union homa_addr source;
	int fd;
};

int udp_path_open(struct udp_path *path, const union homa_addr *host,
		  uint16_t port);

/* Returns the MTU that the kernel believes the path to have. */
int udp_path_mtu(const struct udp_path *path);

bool udp_path_answers(const struct udp_path *path, int tries);
int udp_path_largest(const struct udp_path *path);

#endif /* HOMACTL_UDP_PROBE_H */
