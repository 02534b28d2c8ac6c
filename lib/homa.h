/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * libhoma: RPCs over Homa sockets; see libhoma(3).
 *
 * Calls that can fail return -1 (or NULL) and set errno. Any number of threads
 * may share a socket, each with its own struct homa_msg.
 */
#ifndef LIBHOMA_H
#define LIBHOMA_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/uio.h>
#include <linux/homa.h>

#ifdef __cplusplus
extern "C" {
#endif

struct homa_socket;

union homa_addr {
	struct sockaddr sa;
	struct sockaddr_in in4;
	struct sockaddr_in6 in6;
};

/*
 * A received message. Zero it before its first use, and change nothing in it.
 *
 * @iov points into the socket's pool. That space stays yours until the struct
 * is next passed to homa_recv() or homa_call(), which give it back at no cost,
 * or to homa_release(), which takes a system call. To keep a message, receive
 * the next one into another struct.
 */
struct homa_msg {
	uint64_t id;		/* odd in a request, which needs a reply */
	uint64_t cookie;	/* in a response, as given to homa_send() */
	union homa_addr peer;
	uint32_t length;
	int iovcnt;
	struct iovec iov[HOMA_MAX_BPAGES];
};

static inline int homa_is_request(const struct homa_msg *msg)
{
	return msg->id & 1;
}

/*
 * Port 0 makes a client, and a port from 1 to 32767 makes a server on every
 * address. A @pool_bytes of 0 means 64 MiB, and less than the kernel's minimum
 * means that minimum. Fails with ENOPKG if the kernel module is not loaded and
 * cannot be.
 */
struct homa_socket *homa_open(int family, uint16_t port, size_t pool_bytes);
void homa_close(struct homa_socket *sock);

/*
 * Returns the descriptor, for use with poll(), epoll, bind(), getsockname(),
 * setsockopt() and shutdown().
 */
int homa_fd(const struct homa_socket *sock);

/* Below, @flags is 0 or MSG_DONTWAIT, and @to has the socket's family. */

/* Starts an RPC, whose outcome homa_recv() will report. @id may be NULL. */
int homa_send(struct homa_socket *sock, const struct sockaddr *to,
	      const struct iovec *iov, int iovcnt, uint64_t cookie,
	      uint64_t *id, int flags);

/* Reads only the id and peer of @request, so it may already be released. */
int homa_reply(struct homa_socket *sock, const struct homa_msg *request,
	       const struct iovec *iov, int iovcnt, int flags);

/*
 * Releases @msg, then fills it with the next request or response and returns 0.
 * After -1, a nonzero @msg->id means that this RPC failed, and @msg->cookie is
 * its cookie; a zero id means that the call itself did (EAGAIN, EINTR, ...).
 */
int homa_recv(struct homa_socket *sock, struct homa_msg *msg, int flags);

/*
 * Sends a request, releases @response and waits, through any signals, for the
 * answer. After @timeout_ms it abandons the RPC and fails with ETIMEDOUT. A
 * negative @timeout_ms means no limit.
 */
int homa_call(struct homa_socket *sock, const struct sockaddr *to,
	      const struct iovec *iov, int iovcnt, struct homa_msg *response,
	      int timeout_ms);

/*
 * Ends RPC @id, or every RPC if @id is 0. homa_recv() then reports each with
 * @error, unless that is 0.
 */
int homa_abort(struct homa_socket *sock, uint64_t id, int error);

/* Copies up to @length bytes from @offset in @msg; returns how many. */
size_t homa_copy(const struct homa_msg *msg, size_t offset, void *dest,
		 size_t length);

/* Gives the space of @msg back now. Releasing twice is harmless. */
int homa_release(struct homa_socket *sock, struct homa_msg *msg);

/* Like strerror(), but says what @error means for Homa and what to do. */
const char *homa_strerror(int error);

#ifdef __cplusplus
}
#endif

#endif /* LIBHOMA_H */
