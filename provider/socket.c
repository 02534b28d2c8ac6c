// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Opens and closes an endpoint's socket. Every system call on it that bypasses
 * libhoma is here, so that the tests can simulate Homa by replacing the two.
 */
#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>

#include "address.h"
#include "clock.h"
#include "log.h"
#include "socket.h"
#include "wire.h"

#define LEAST_SEND_MEMORY	(1 << 20)
#define LINGER_MS		2000

int socket_probe(int family)
{
	struct homa_socket *sock = homa_open(family, 0, 1);

	if (!sock)
		return errno;
	homa_close(sock);
	return 0;
}

static int configure(struct endpoint *ep, int fd)
{
	socklen_t size = address_size(ep->name.sa.sa_family);
	socklen_t int_size = sizeof(int);
	int on = 1, send_memory;

	/* Peers know us by our name, so our requests must come from it too. */
	if (bind(fd, &ep->name.sa, size) ||
	    setsockopt(fd, IPPROTO_HOMA, SO_HOMA_SERVER, &on, sizeof(on)) ||
	    getsockname(fd, &ep->name.sa, &size) ||
	    getsockopt(fd, SOL_SOCKET, SO_SNDBUF, &send_memory, &int_size))
		return errno;
	if (send_memory < LEAST_SEND_MEMORY) {
		warn("net.homa.wmem_max must be 0, or at least %d\n",
		     LEAST_SEND_MEMORY);
		return ENOBUFS;
	}
	ep->send_memory = send_memory;
	return 0;
}

/* Opens a socket at @ep->name, and fills in the port if that was 0. */
int socket_open(struct endpoint *ep)
{
	int error;

	if (ntohs(ep->name.in4.sin_port) >= HOMA_MIN_DEFAULT_PORT) {
		warn("a chosen port must be below %d\n", HOMA_MIN_DEFAULT_PORT);
		return EINVAL;
	}
	ep->sock = homa_open(ep->name.sa.sa_family, 0, POOL_BYTES);
	error = ep->sock ? configure(ep, homa_fd(ep->sock)) : errno;
	if (error) {
		warn("cannot open an endpoint: %s\n", homa_strerror(error));
		homa_close(ep->sock);
	}
	return error;
}

static bool has_rpcs(int fd)
{
	struct homa_info info = {};

	return !ioctl(fd, HOMAIOCINFO, &info) && info.num_rpcs;
}

/*
 * Closing a socket abandons its requests, but programs often inject a last
 * message and exit at once. So wait a while for our RPCs to end, and refuse new
 * requests meanwhile. The caller does not hold the domain's lock.
 */
void socket_close(struct homa_socket *sock)
{
	struct prefix refusal = { .version = WIRE_VERSION, .status = WIRE_RESET };
	struct pollfd readable = { .fd = homa_fd(sock), .events = POLLIN };
	struct iovec iov = { &refusal, sizeof(refusal) };
	int64_t deadline = now_ms() + LINGER_MS;
	struct homa_msg msg = {};

	while (has_rpcs(readable.fd) && now_ms() < deadline) {
		if (!homa_recv(sock, &msg, MSG_DONTWAIT) && homa_is_request(&msg))
			homa_reply(sock, &msg, &iov, 1, MSG_DONTWAIT);
		if (!msg.id)
			poll(&readable, 1, 2);
	}
	homa_close(sock);
}
