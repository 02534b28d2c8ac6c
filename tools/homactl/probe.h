/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef HOMACTL_PROBE_H
#define HOMACTL_PROBE_H

#include <homa.h>

/* Returns the UDP port that carries Homa, or 0 if it runs directly on IP. */
uint16_t udp_port(void);

/* Returns advice if @host refuses our UDP port, and otherwise NULL. */
const char *udp_mismatch(const union homa_addr *host);

/* Makes one RPC of @size bytes, and returns 0 or an errno. */
int probe(struct homa_socket *sock, const union homa_addr *to, long size, int timeout_ms);

#endif /* HOMACTL_PROBE_H */
