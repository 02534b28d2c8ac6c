// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Opens an endpoint's socket. Every system call on it that bypasses libhoma is
 * here, so that the tests can simulate Homa by replacing the two.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "address.h"
#include "log.h"
#include "socket.h"
#include "wire.h"

#define POOL_BYTES		(32 << 20)
#define LEAST_SEND_MEMORY	(1 << 20)

/* All that does not fit in a stream is offered, so that it lands in its final place. */
static int take_offers(struct homa_socket *sock)
{
	if (homa_take_offers(sock, sizeof(struct header) + EAGER_MAX) ||
	    homa_take_large(sock, SIZE_MAX))
		return errno;
	return 0;
}

/* Returns EOPNOTSUPP if the module is too old. */
int socket_probe(int family)
{
	struct homa_socket *sock = homa_open(family, 0, 1);
	int error = sock ? take_offers(sock) : errno;

	homa_close(sock);
	return error;
}

static int configure(struct endpoint *ep, int fd)
{
	socklen_t size = address_size(ep->name.sa.sa_family);
	socklen_t int_size = sizeof(int);
	int on = 1, send_memory;

	/* Peers know us by our name, so our requests must come from it too. */
	if (take_offers(ep->sock) || bind(fd, &ep->name.sa, size) ||
	    setsockopt(fd, IPPROTO_HOMA, SO_HOMA_SERVER, &on, sizeof(on)) ||
	    getsockname(fd, &ep->name.sa, &size) ||
	    getsockopt(fd, SOL_SOCKET, SO_SNDBUF, &send_memory, &int_size))
		return errno;
	if (send_memory < LEAST_SEND_MEMORY) {
		tell(true, "net.homa.wmem_max must be at least %d", LEAST_SEND_MEMORY);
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
		tell(true, "a chosen port must be below %d", HOMA_MIN_DEFAULT_PORT);
		return EINVAL;
	}
	ep->sock = homa_open(ep->name.sa.sa_family, 0, POOL_BYTES);
	error = ep->sock ? configure(ep, homa_fd(ep->sock)) : errno;
	if (error) {
		tell(true, "cannot open an endpoint: %s", homa_strerror(error));
		homa_close(ep->sock);
	}
	return error;
}

void socket_wait(struct homa_socket *sock, int ms)
{
	poll(&(struct pollfd) { .fd = homa_fd(sock), .events = POLLIN }, 1, ms);
}

/*
 * Closes the socket in a forked child, which has one thread. Its number stays taken, so
 * that homa_close() cannot close another file.
 */
void socket_disown(struct homa_socket *sock)
{
	int fd = homa_fd(sock), filler;

	close(fd);
	filler = eventfd(0, EFD_CLOEXEC);
	if (filler != fd) {
		dup3(filler, fd, O_CLOEXEC);
		close(filler);
	}
}
