// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Opening and closing a socket, with its pool. */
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

struct homa_socket *homa_open(int family, uint16_t port, size_t pool_bytes)
{
	struct homa_socket *sock;

	if (family != AF_INET && family != AF_INET6) {
		errno = EAFNOSUPPORT;
		return NULL;
	}
	sock = calloc(1, sizeof(*sock));
	if (!sock)
		return NULL;
	sock->limit = HOMA_MAX_MESSAGE_LENGTH;
	sock->memory = SIZE_MAX;
	sock->offer_above = NO_OFFERS;
	sock->least_offer_above = NO_OFFERS;

	sock->fd = socket(family, SOCK_DGRAM | SOCK_CLOEXEC, IPPROTO_HOMA);
	if (sock->fd < 0) {
		/*
		 * From an RPC, EPROTONOSUPPORT means that the peer lacks Homa,
		 * so use another error when this host does.
		 */
		if (errno == EPROTONOSUPPORT)
			errno = ENOPKG;
		goto fail;
	}
	/* The pool comes first, so that no request finds a server without one. */
	if (attach_pool(sock, pool_bytes))
		goto fail;
	sock->fallback = ioctl(sock->fd, HOMAIOCEXCHANGE, &(struct homa_exchange_args){});
	if (port && bind_port(sock->fd, family, port))
		goto fail;
	return sock;

fail:
	homa_close(sock);
	return NULL;
}

void homa_close(struct homa_socket *sock)
{
	int saved_errno = errno;

	if (!sock)
		return;
	if (sock->fd >= 0) {
		/* Other processes may keep the socket open, so take our buffers back first. */
		ioctl(sock->fd, HOMAIOCRECALL, NULL);
		close(sock->fd);
	}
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
