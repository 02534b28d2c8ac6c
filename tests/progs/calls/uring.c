// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* io_uring */
#include <liburing.h>

#include "calls.h"

#define DEPTH	8

struct outcome {
	int index;
	int result;
};

static struct io_uring ring;

static struct io_uring_sqe *new_entry(int index)
{
	struct io_uring_sqe *sqe;

	if (!ring.ring_fd)
		CHECK(!io_uring_queue_init(DEPTH, &ring, 0));
	sqe = io_uring_get_sqe(&ring);
	CHECK(sqe);
	io_uring_sqe_set_data64(sqe, index);
	return sqe;
}

static struct outcome complete(void)
{
	struct io_uring_cqe *cqe;
	struct outcome outcome;

	CHECK(io_uring_submit(&ring) >= 0);
	CHECK(!io_uring_wait_cqe(&ring, &cqe));
	outcome = (struct outcome){ cqe->user_data, cqe->res };
	io_uring_cqe_seen(&ring, cqe);
	return outcome;
}

static void post_receive(struct incoming *in, int index)
{
	prepare_receive(&in[index]);
	io_uring_prep_recvmsg(new_entry(index), homa_fd(client), &in[index].header, 0);
	CHECK(io_uring_submit(&ring) == 1);
}

static void send_requests(void)
{
	struct outgoing out[DEPTH];
	unsigned int seen = 0;

	for (int i = 0; i < DEPTH; i++) {
		struct io_uring_sqe *sqe = new_entry(i);

		prepare_request(&out[i], i);
		io_uring_prep_sendmsg(sqe, homa_fd(client), &out[i].header, 0);
		/* Half of them go through a worker thread. */
		io_uring_sqe_set_flags(sqe, i % 2 ? IOSQE_ASYNC : 0);
	}
	for (int i = 0; i < DEPTH; i++) {
		struct outcome done = complete();

		CHECK(done.result == 0 && out[done.index].args.id);
	}
	serve(DEPTH);
	for (int i = 0; i < DEPTH; i++)
		seen |= 1U << receive_response();
	CHECK(seen == (1U << DEPTH) - 1);
}

/* A receive that waits is tried again, and must not give its buffers back twice. */
static void receive_responses(void)
{
	struct incoming in[DEPTH] = {};

	for (int round = 0; round < 3; round++) {
		unsigned int seen = 0;

		for (int i = 0; i < DEPTH; i++)
			post_receive(in, i);
		CHECK(!io_uring_cq_ready(&ring));
		for (int i = 0; i < DEPTH; i++)
			send_request(i);
		serve(DEPTH);
		for (int i = 0; i < DEPTH; i++) {
			struct outcome done = complete();

			seen |= 1U << check_response(&in[done.index].args, done.result);
		}
		CHECK(seen == (1U << DEPTH) - 1);
	}
}

static void report_failed_rpc(void)
{
	uint64_t id = send_request(0);
	struct incoming in = {};

	post_receive(&in, 0);
	CHECK(!homa_abort(client, id, EDOM));
	CHECK(complete().result == -EDOM && in.args.id == id);
}

static void wake_on_shutdown(void)
{
	struct incoming in = {};

	post_receive(&in, 0);
	CHECK(!shutdown(homa_fd(client), SHUT_RDWR));
	CHECK(complete().result == -ESHUTDOWN);
}

static void refuse_the_rest(void)
{
	struct outgoing out;
	char byte = 0;

	io_uring_prep_send(new_entry(0), homa_fd(client), &byte, 1, 0);
	CHECK(complete().result == -EINVAL);
	io_uring_prep_recv(new_entry(0), homa_fd(client), &byte, 1, 0);
	CHECK(complete().result == -EINVAL);
	prepare_request(&out, 0);
	io_uring_prep_sendmsg_zc(new_entry(0), homa_fd(client), &out.header, 0);
	CHECK(complete().result == -EOPNOTSUPP);
}

const struct test_case uring_tests[] = {
	{ "io_uring sends requests, inline and from workers", send_requests },
	{ "io_uring receives wait for responses", receive_responses },
	{ "io_uring reports a failed RPC", report_failed_rpc },
	{ "io_uring wakes on shutdown", wake_on_shutdown },
	{ "io_uring send, recv and zero-copy are refused", refuse_the_rest },
	{}
};
