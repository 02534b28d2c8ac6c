/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Tests of the ways to reach a socket other than one thread's plain calls. */
#ifndef CALLS_H
#define CALLS_H

#include <homa.h>

#include "../kit/assertions.h"
#include "../kit/runner.h"

/* Each test runs in its own process, with these already open on loopback. */
extern struct homa_socket *client, *server;
extern struct sockaddr_in server_address;

/* The 32-bit build has no liburing. */
extern const struct test_case batch_tests[], ioctl_tests[], polling_tests[], thread_tests[];
extern const struct test_case uring_tests[];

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
