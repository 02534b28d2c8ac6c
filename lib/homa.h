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

enum homa_kind {
	HOMA_MESSAGE,		/* its bytes are in @iov */
	HOMA_PLACED,		/* they are in the buffer that you named */
	HOMA_OFFER,		/* it waits for homa_accept() or homa_refuse() */
	HOMA_SENT,		/* no message: a zero-copy response's buffer is free */
};

/*
 * A received message. Zero it before its first use, and change nothing in it.
 *
 * @iov points into the library's memory. That space stays yours until the struct
 * is next passed to a call that receives, which gives it back at no cost,
 * or to homa_release(), which takes a system call. To keep a message, receive
 * the next one into another struct.
 */
struct homa_msg {
	uint64_t id;		/* odd in a request, which needs a reply */
	uint64_t cookie;	/* in a response, as given to homa_send() */
	union homa_addr peer;
	uint32_t length;	/* at most UINT32_MAX; see homa_length() */
#if __SIZEOF_POINTER__ == 8
	int iovcnt;
	uint16_t kind;		/* enum homa_kind */
	uint16_t error;		/* why this RPC failed, or 0 */
#elif __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
	int8_t iovcnt;		/* the three share what older programs read as an int */
	uint8_t kind;
	uint16_t error;
#else
	uint16_t error;
	uint8_t kind;
	int8_t iovcnt;
#endif
	struct iovec iov[HOMA_MAX_BPAGES];
};

static inline int homa_is_request(const struct homa_msg *msg)
{
	return msg->id & 1 && msg->kind <= HOMA_PLACED && !msg->error;
}

/*
 * A message to send. Zero the fields that you do not use.
 *
 * MSG_ZEROCOPY lends the bytes until a request's outcome, or a response's
 * HOMA_SENT. If sending clears the flag, the client has gone: the bytes are free
 * at once, and no HOMA_SENT follows.
 */
struct homa_out {
	const struct sockaddr *to;		/* for a request, */
	const struct homa_msg *request;		/* or for a response */
	const struct iovec *iov;
	const struct iovec *into;		/* where a request's response lands */
	int iovcnt;
	int intocnt;
	int flags;				/* 0 or MSG_ZEROCOPY */
	uint64_t cookie;			/* for the RPC's outcome, or HOMA_SENT */
	uint64_t id;				/* set when it is sent */
	uint64_t timeout_ns;			/* a request's deadline, from now; 0: none */
	uint64_t reserved;
};

/*
 * Port 0 makes a client, and a port from 1 to 32767 makes a server on every
 * address. A @pool_bytes of 0 means 64 MiB, and less than the kernel's minimum
 * means that minimum. Fails with ENOPKG if the kernel module is not loaded and
 * cannot be.
 */
struct homa_socket *homa_open(int family, uint16_t port, size_t pool_bytes);
void homa_close(struct homa_socket *sock);

/*
 * Makes a server on the address and port of @fd, a bound Homa socket that was
 * passed to this process, and closes @fd if that succeeds. @limit is as for
 * homa_take_large().
 */
struct homa_socket *homa_adopt(int fd, size_t pool_bytes, size_t limit);

/*
 * Leaves new requests to the port's other sockets. Receiving goes on until every
 * RPC is finished, and then fails with ESHUTDOWN. Safe in a signal handler.
 */
int homa_drain(struct homa_socket *sock);

/*
 * Returns the descriptor, for use with poll(), epoll, bind(), getsockname(),
 * setsockopt() and shutdown().
 */
int homa_fd(const struct homa_socket *sock);

#define HOMA_DEFAULT_LIMIT	(256 << 20)

/*
 * Takes messages of up to @limit bytes; 0 means HOMA_DEFAULT_LIMIT, or less if
 * memory is small. Until then the limit is HOMA_MAX_MESSAGE_LENGTH, which is also
 * the least. Longer messages fail with EMSGSIZE.
 */
int homa_take_large(struct homa_socket *sock, size_t limit);

/*
 * Reports messages longer than @above as HOMA_OFFER, so that you can choose where
 * they land. homa_copy() reads the first HOMA_HEAD_BYTES of an offer.
 */
int homa_take_offers(struct homa_socket *sock, size_t above);

/* Lends @iov until the message is reported as HOMA_PLACED, or as failed. */
int homa_accept(struct homa_socket *sock, const struct homa_msg *offer,
		const struct iovec *iov, int iovcnt, uint64_t cookie);

/* Turns down an offer, or gives up a request that is arriving or being answered. */
int homa_refuse(struct homa_socket *sock, const struct homa_msg *msg);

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
 * Like homa_call(), with all that a struct homa_out can ask for. It fails with ETIME
 * at the request's deadline, and with EINTR if a signal cancels it.
 */
int homa_invoke(struct homa_socket *sock, struct homa_out *request,
		struct homa_msg *response);

/*
 * When a signal interrupts homa_invoke(), or the sending of a large message, the
 * waiting thread calls @carry_on. Unless that returns nonzero, the RPC is cancelled.
 */
void homa_on_signal(struct homa_socket *sock, int (*carry_on)(void *arg), void *arg);

/*
 * Returns for how many more nanoseconds the caller of @request will wait: 0 if it
 * has stopped, and HOMA_NO_DEADLINE if it set no limit.
 */
int64_t homa_time_left(struct homa_socket *sock, const struct homa_msg *request);

/*
 * Sends *@nout messages, then releases the @nin in @in, waits for a message and
 * takes up to 64 that are ready. Returns how many; a failed RPC is one, with its
 * @error set. *@nout becomes the number sent, and if one cannot be sent, nothing
 * is released. Either count may be 0, and @nout may be NULL.
 */
int homa_exchange(struct homa_socket *sock, struct homa_out *out, int *nout,
		  struct homa_msg *in, int nin, int flags);

/*
 * Ends RPC @id, or every RPC if @id is 0. homa_recv() then reports each with
 * @error. If that is 0, it reports only those with an offer or a lent buffer,
 * with ECANCELED.
 */
int homa_abort(struct homa_socket *sock, uint64_t id, int error);

/* Returns the length of a message or an offer, which may exceed 4 GiB. */
size_t homa_length(const struct homa_msg *msg);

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
