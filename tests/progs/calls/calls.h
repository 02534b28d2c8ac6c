/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Tests of the ways to reach a socket other than one thread's plain calls. */
#ifndef CALLS_H
#define CALLS_H

#include <err.h>
#include <errno.h>
#include <homa.h>
#include <stdbool.h>

#define EXPECT(condition) \
	((condition) ? (void)0 : err(1, "%s:%d: not %s; errno", __FILE__, __LINE__, #condition))

/* Each test runs in its own process, with these already open on loopback. */
extern struct homa_socket *client, *server;
extern struct sockaddr_in server_address;

struct test {
	const char *name;
	void (*run)(void);
};

/* Each ends with an empty entry. The 32-bit build has no liburing. */
extern const struct test batch_tests[], ioctl_tests[], polling_tests[], thread_tests[];
extern const struct test uring_tests[];

/* The arguments of one sendmsg() or recvmsg(), which must stay in place. */
struct outgoing {
	struct msghdr header;
	struct homa_sendmsg_args args;
	struct iovec data;
};

struct incoming {
	struct msghdr header;
	struct homa_recvmsg_args args;
	struct sockaddr_in from;
};

/* Request number @tag has that cookie, and a length and bytes of its own. */
size_t length_of(unsigned int tag);
void prepare_request(struct outgoing *out, unsigned int tag);
uint64_t send_request(unsigned int tag);

/* Keeps the buffers of the last message, so the next call gives them back. */
void prepare_receive(struct incoming *in);

/* These check a response and return its tag. */
unsigned int check_response(const struct homa_recvmsg_args *args, long length);
unsigned int receive_response(void);

void echo(struct homa_msg *request);
void serve(int count);
uint64_t pool_free_bytes(struct homa_socket *sock);

#endif
