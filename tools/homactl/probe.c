// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Asks whether a host, or a server on it, answers over Homa. */
#include <errno.h>

#include "cli.h"
#include "module.h"
#include "probe.h"
#include "udp_probe.h"

#define UDP_PORT_SYSCTL "/proc/sys/net/homa/udp_port"

uint16_t udp_port(void)
{
	return read_number(UDP_PORT_SYSCTL);
}

/*
 * A closed UDP port draws the same ICMP error that probe() takes as proof that
 * the host runs Homa, so callers rule that case out with this first.
 */
const char *udp_mismatch(const union homa_addr *host)
{
	if (!udp_port() || !udp_port_is_closed(host, udp_port()))
		return NULL;
	return "it does not take Homa over UDP, as this host sends it; load the "
	       "module there, and give both hosts the same net.homa.udp_port. For a "
	       "container, publish that UDP port and start its server, which opens "
	       "it. If all that is done, something on the way rejects the port";
}

int probe(struct homa_socket *sock, const union homa_addr *to, long size, int timeout_ms)
{
	static char zeros[HOMA_MAX_MESSAGE_LENGTH];
	struct iovec request = { zeros, size };
	struct homa_msg response = {};
	union homa_addr target = *to;

	if (!addr_port(to))
		addr_set_port(&target, PROBE_PORT);
	if (!homa_call(sock, &target.sa, &request, 1, &response, timeout_ms))
		return homa_release(sock, &response) ? errno : 0;

	/* Only a host that runs Homa can report that the port is unused. */
	return errno == ENOTCONN && !addr_port(to) ? 0 : errno;
}
