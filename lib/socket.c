// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Opening, draining and closing a socket, with its pool. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "internal.h"

#define DEFAULT_POOL_BYTES	(64 << 20)

static int attach_pool(struct homa_socket *sock, size_t bytes)
{
	/*
	 * The pool must hold two full messages. Other implementations of Homa
	 * also need a bpage for each CPU.
	 */
	size_t least = (2 * HOMA_MAX_BPAGES + sysconf(_SC_NPROCESSORS_CONF)) *
		       HOMA_BPAGE_SIZE;
	struct homa_rcvbuf_args args;
	void *pool;

	if (!bytes)
		bytes = DEFAULT_POOL_BYTES;
	if (bytes < least)
		bytes = least;
	/*
	 * The mapping is private, so that a forked child keeps the bytes of a
	 * message that its parent releases. The module puts each message in
	 * only one process's copy.
	 */
	pool = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
		    /* cppcheck-suppress invalidFunctionArg */
		    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (pool == MAP_FAILED)
		return -1;
	sock->pool = pool;
	sock->pool_bytes = bytes;

	args.start = (uintptr_t)pool;
	args.length = bytes;
	return setsockopt(sock->fd, IPPROTO_HOMA, SO_HOMA_RCVBUF, &args,
			  sizeof(args));
}

static int bind_port(int fd, int family, uint16_t port)
{
	union homa_addr addr = { .in6.sin6_family = family };

	/* The port is at the same place in both families. */
	addr.in6.sin6_port = htons(port);
	return bind(fd, &addr.sa, address_length(&addr.sa));
}

static bool lacks_exchange(int fd)
{
	return ioctl(fd, HOMAIOCEXCHANGE, &(struct homa_exchange_args){});
}

/* Takes over @fd, which is the result of the system call that made it. */
static struct homa_socket *wrap(int fd)
{
	struct homa_socket *sock;

	if (fd < 0)
		return NULL;
	sock = calloc(1, sizeof(*sock));
	if (!sock) {
		close(fd);
		return NULL;
	}
	sock->fd = fd;
	sock->fallback = lacks_exchange(fd);
	sock->limit = HOMA_MAX_MESSAGE_LENGTH;
	sock->memory = SIZE_MAX;
	sock->offer_above = NO_OFFERS;
	sock->least_offer_above = NO_OFFERS;
	return sock;
}

struct homa_socket *homa_open(int family, uint16_t port, size_t pool_bytes)
{
	struct homa_socket *sock;

	if (family != AF_INET && family != AF_INET6) {
		errno = EAFNOSUPPORT;
		return NULL;
	}
	sock = wrap(socket(family, SOCK_DGRAM | SOCK_CLOEXEC, IPPROTO_HOMA));
	if (!sock) {
		/*
		 * From an RPC, EPROTONOSUPPORT means that the peer lacks Homa,
		 * so use another error when this host does.
		 */
		if (errno == EPROTONOSUPPORT)
			errno = ENOPKG;
		return NULL;
	}
	/* The pool comes first, so that no request finds a server without one. */
	if (attach_pool(sock, pool_bytes) || (port && bind_port(sock->fd, family, port))) {
		homa_close(sock);
		return NULL;
	}
	return sock;
}

static int socket_option(int fd, int option)
{
	socklen_t size = sizeof(int);
	int value;

	return getsockopt(fd, SOL_SOCKET, option, &value, &size) ? -1 : value;
}

/* Our ioctls could mean anything to another kind of file. */
static int make_sibling(int fd)
{
	int protocol = socket_option(fd, SO_PROTOCOL);

	if (protocol < 0)
		return -1;
	if (protocol != IPPROTO_HOMA || socket_option(fd, SO_TYPE) != SOCK_DGRAM)
		return fail(EPROTOTYPE);
	return lacks_exchange(fd) ? fail(EOPNOTSUPP) : ioctl(fd, HOMAIOCSIBLING, NULL);
}

struct homa_socket *homa_adopt(int fd, size_t pool_bytes, size_t limit)
{
	struct homa_socket *sock = wrap(make_sibling(fd));

	if (!sock)
		return NULL;
	/* Requests come as soon as there is a pool, and must find the limit in place. */
	if (homa_take_large(sock, limit) || attach_pool(sock, pool_bytes)) {
		homa_close(sock);
		return NULL;
	}
	close(fd);
	return sock;
}

int homa_drain(struct homa_socket *sock)
{
	return sock->fallback ? fail(EOPNOTSUPP) : ioctl(sock->fd, HOMAIOCDRAIN, NULL);
}

void homa_close(struct homa_socket *sock)
{
	int saved_errno = errno;

	if (!sock)
		return;
	/* Other processes may keep the socket open, so take our buffers back first. */
	ioctl(sock->fd, HOMAIOCRECALL, NULL);
	close(sock->fd);
	libhoma_intake_close(sock->intake);
	if (sock->pool)
		munmap(sock->pool, sock->pool_bytes);
	free(sock);
	errno = saved_errno;
}

int homa_fd(const struct homa_socket *sock)
{
	return sock->fd;
}
