// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A socket never changes after homa_open(), and pool space is always held by
 * one of the caller's messages. So there is no lock, and no hidden list where
 * released space could sit while the program sleeps.
 */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "homa.h"

#define DEFAULT_POOL_BYTES	(64 << 20)
#define NS_PER_MS		INT64_C(1000000)
#define NO_DEADLINE		(-1)

struct homa_socket {
	int fd;
	char *pool;
	size_t pool_bytes;
};

static socklen_t addr_length(const struct sockaddr *addr)
{
	return addr->sa_family == AF_INET6 ? sizeof(struct sockaddr_in6) :
					     sizeof(struct sockaddr_in);
}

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
	return bind(fd, &addr.sa, addr_length(&addr.sa));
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
	if (sock->fd >= 0)
		close(sock->fd);
	if (sock->pool)
		munmap(sock->pool, sock->pool_bytes);
	free(sock);
	errno = saved_errno;
}

int homa_fd(const struct homa_socket *sock)
{
	return sock->fd;
}

static int transmit(const struct homa_socket *sock, const struct sockaddr *to,
		    const struct iovec *iov, int iovcnt,
		    struct homa_sendmsg_args *args, int flags)
{
	/* msg_controllen stays 0, so that the kernel can write the id back. */
	struct msghdr hdr = {
		.msg_name = (void *)to,
		.msg_namelen = to ? addr_length(to) : 0,
		.msg_iov = (struct iovec *)iov,
		.msg_iovlen = iovcnt,
		.msg_control = args,
	};

	if (flags & ~MSG_DONTWAIT) {
		errno = EINVAL;
		return -1;
	}
	return sendmsg(sock->fd, &hdr, flags) < 0 ? -1 : 0;
}

int homa_send(struct homa_socket *sock, const struct sockaddr *to,
	      const struct iovec *iov, int iovcnt, uint64_t cookie,
	      uint64_t *id, int flags)
{
	struct homa_sendmsg_args args = { .completion_cookie = cookie };

	if (transmit(sock, to, iov, iovcnt, &args, flags))
		return -1;
	if (id)
		*id = args.id;
	return 0;
}

int homa_reply(struct homa_socket *sock, const struct homa_msg *request,
	       const struct iovec *iov, int iovcnt, int flags)
{
	struct homa_sendmsg_args args = { .id = request->id };

	/* With id 0 the kernel would start a new RPC. */
	if (!homa_is_request(request)) {
		errno = EINVAL;
		return -1;
	}
	return transmit(sock, &request->peer.sa, iov, iovcnt, &args, flags);
}

/* Empties @msg into a list of pool offsets, and returns the list's length. */
static uint32_t take_buffers(const struct homa_socket *sock,
			     struct homa_msg *msg, uint32_t *offsets)
{
	int i;

	for (i = 0; i < msg->iovcnt && i < HOMA_MAX_BPAGES; i++)
		offsets[i] = (char *)msg->iov[i].iov_base - sock->pool;
	msg->iovcnt = 0;
	msg->length = 0;
	return i;
}

/* Fills in @msg from a receiving system call, which returned @length. */
static int deliver(const struct homa_socket *sock, struct homa_msg *msg,
		   const struct homa_recvmsg_args *args, ssize_t length)
{
	msg->id = args->id;
	msg->cookie = args->completion_cookie;
	if (length < 0)
		return -1;

	msg->length = length;
	msg->iovcnt = args->num_bpages;
	for (int i = 0; i < msg->iovcnt; i++, length -= HOMA_BPAGE_SIZE) {
		msg->iov[i].iov_base = sock->pool + args->bpage_offsets[i];
		msg->iov[i].iov_len = length < HOMA_BPAGE_SIZE ? length :
								 HOMA_BPAGE_SIZE;
	}
	return 0;
}

int homa_recv(struct homa_socket *sock, struct homa_msg *msg, int flags)
{
	struct homa_recvmsg_args args = {};
	struct msghdr hdr = {
		.msg_name = &msg->peer,
		.msg_namelen = sizeof(msg->peer),
		.msg_control = &args,
		.msg_controllen = sizeof(args),
	};

	if (flags & ~MSG_DONTWAIT) {
		homa_release(sock, msg);
		msg->id = 0;
		errno = EINVAL;
		return -1;
	}
	args.num_bpages = take_buffers(sock, msg, args.bpage_offsets);
	msg->peer.sa.sa_family = AF_UNSPEC;
	return deliver(sock, msg, &args, recvmsg(sock->fd, &hdr, flags));
}

static int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 * NS_PER_MS + now.tv_nsec;
}

static int64_t ns_until(int64_t deadline)
{
	int64_t left;

	if (deadline == NO_DEADLINE)
		return -1;
	left = deadline - now_ns();
	return left > 0 ? left : 0;
}

/* The wait for send memory counts against a call's time limit too. */
static int transmit_by(const struct homa_socket *sock,
		       const struct sockaddr *to, const struct iovec *iov,
		       int iovcnt, struct homa_sendmsg_args *args,
		       int64_t deadline)
{
	struct pollfd writable = { .fd = sock->fd, .events = POLLOUT };

	while (transmit(sock, to, iov, iovcnt, args, MSG_DONTWAIT)) {
		int64_t left = ns_until(deadline);

		if (errno != EAGAIN)
			return -1;
		if (!left) {
			errno = ETIMEDOUT;
			return -1;
		}
		if (poll(&writable, 1,
			 left < 0 ? -1 : (left + NS_PER_MS - 1) / NS_PER_MS) < 0 &&
		    errno != EINTR)
			return -1;
	}
	return 0;
}

int homa_call(struct homa_socket *sock, const struct sockaddr *to,
	      const struct iovec *iov, int iovcnt, struct homa_msg *response,
	      int timeout_ms)
{
	int64_t deadline = timeout_ms < 0 ? NO_DEADLINE :
					    now_ns() + timeout_ms * NS_PER_MS;
	struct homa_sendmsg_args request = { .flags = HOMA_SENDMSG_PRIVATE };
	struct homa_wait_args wait = {};
	int length, error;

	if (transmit_by(sock, to, iov, iovcnt, &request, deadline)) {
		error = errno;
		homa_release(sock, response);
		response->id = 0;
		errno = error;
		return -1;
	}
	/* These may overlap, since @to may be &response->peer.sa. */
	memmove(&response->peer, to, addr_length(to));

	do {
		wait.recv.id = request.id;
		wait.recv.num_bpages = take_buffers(sock, response,
						    wait.recv.bpage_offsets);
		wait.timeout_ns = ns_until(deadline);
		length = ioctl(sock->fd, HOMAIOCWAIT, &wait);
	} while (length < 0 && errno == EINTR);

	if (length < 0) {
		/*
		 * Nobody else can collect a private RPC, so abort it if it
		 * remains.
		 */
		error = errno == EAGAIN ? ETIMEDOUT : errno;
		homa_abort(sock, request.id, 0);
		errno = error;
	}
	return deliver(sock, response, &wait.recv, length);
}

int homa_abort(struct homa_socket *sock, uint64_t id, int error)
{
	struct homa_abort_args args = { .id = id, .error = error };

	return ioctl(sock->fd, HOMAIOCABORT, &args);
}

size_t homa_copy(const struct homa_msg *msg, size_t offset, void *dest,
		 size_t length)
{
	size_t done = 0;

	if (offset >= msg->length)
		return 0;
	if (length > msg->length - offset)
		length = msg->length - offset;

	while (done < length) {
		const struct iovec *piece = &msg->iov[offset / HOMA_BPAGE_SIZE];
		size_t skip = offset % HOMA_BPAGE_SIZE;
		size_t bytes = piece->iov_len - skip;

		if (bytes > length - done)
			bytes = length - done;
		memcpy((char *)dest + done, (char *)piece->iov_base + skip, bytes);
		done += bytes;
		offset += bytes;
	}
	return done;
}

int homa_release(struct homa_socket *sock, struct homa_msg *msg)
{
	struct homa_release_args args = {};

	args.num_bpages = take_buffers(sock, msg, args.bpage_offsets);
	return args.num_bpages ? ioctl(sock->fd, HOMAIOCRELEASE, &args) : 0;
}
