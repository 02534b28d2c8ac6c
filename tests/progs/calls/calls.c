// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Runs the test that its argument names, or lists the names. */
#include <arpa/inet.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "../kit/pattern.h"
#include "../kit/raw.h"
#include "calls.h"

#define PORT		4000
#define HANG_SECONDS	60

/* Both halves of a cookie must survive. */
#define COOKIE_BASE	0xfedcba9800000000ULL

struct homa_socket *client, *server;
struct sockaddr_in server_address;

size_t length_of(unsigned int tag)
{
	static const size_t lengths[] = { 100, 1, 1500, HOMA_BPAGE_SIZE + 1, 50, 9000, 700, 20000 };

	return lengths[tag % (sizeof(lengths) / sizeof(*lengths))];
}

void prepare_request(struct outgoing *out, unsigned int tag)
{
	*out = (struct outgoing){
		.header = raw_send_header(&server_address, sizeof(server_address),
					  &out->data, 1, &out->args),
		.args.completion_cookie = COOKIE_BASE + tag,
		.data = { (void *)pattern(tag), length_of(tag) },
	};
}

uint64_t send_request(unsigned int tag)
{
	struct outgoing out;

	prepare_request(&out, tag);
	CHECK(sendmsg(homa_fd(client), &out.header, 0) == 0);
	return out.args.id;
}

void prepare_receive(struct incoming *in)
{
	in->args.id = 0;
	in->header = raw_receive_header(&in->from, sizeof(in->from), &in->args);
}

unsigned int check_response(const struct homa_recvmsg_args *args, long length)
{
	unsigned int tag = args->completion_cookie;
	struct iovec parts[HOMA_MAX_BPAGES];
	struct homa_rcvbuf_args pool;
	socklen_t size = sizeof(pool);
	int count;

	CHECK(args->completion_cookie == COOKIE_BASE + tag);
	CHECK(length == (long)length_of(tag));
	CHECK(!getsockopt(homa_fd(client), IPPROTO_HOMA, SO_HOMA_RCVBUF, &pool, &size));
	count = raw_parts(parts, (void *)(uintptr_t)pool.start, args, length);
	CHECK_EQ(matching_bytes(parts, count, pattern(tag)), length);
	return tag;
}

unsigned int receive_response(void)
{
	static __thread struct incoming in;

	prepare_receive(&in);
	return check_response(&in.args, recvmsg(homa_fd(client), &in.header, 0));
}

void echo(struct homa_msg *request)
{
	CHECK(!homa_reply(server, request, request->iov, request->iovcnt, 0));
}

void serve(int count)
{
	struct homa_msg request = {};

	while (count--) {
		CHECK(!homa_recv(server, &request, 0));
		echo(&request);
	}
	CHECK(!homa_release(server, &request));
}

uint64_t pool_free_bytes(struct homa_socket *sock)
{
	struct homa_info info = {};

	CHECK(!ioctl(homa_fd(sock), HOMAIOCINFO, &info));
	return info.bpool_avail_bytes;
}

static void set_up(void)
{
	alarm(HANG_SECONDS);
	/* The first use takes time, which some cases would measure. */
	pattern(0);
	server_address.sin_family = AF_INET;
	server_address.sin_port = htons(PORT);
	server_address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	server = homa_open(AF_INET, PORT, 0);
	client = homa_open(AF_INET, 0, 0);
	CHECK(server && client);
}

int main(int argc, char **argv)
{
	const struct test_case *tables[] = {
		batch_tests, ioctl_tests, polling_tests, thread_tests,
#ifndef NO_LIBURING
		uring_tests,
#endif
		NULL
	};

	return run_case(tables, set_up, argv[1]);
}
