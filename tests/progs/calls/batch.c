// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* sendmmsg() and recvmmsg() */
#include "calls.h"

#define BATCH	8

static struct outgoing out[BATCH];
static struct incoming in[BATCH];
static struct mmsghdr vector[BATCH];

static void prepare_requests(void)
{
	for (int i = 0; i < BATCH; i++) {
		prepare_request(&out[i], i);
		vector[i].msg_hdr = out[i].header;
	}
}

static int receive_batch(int flags)
{
	for (int i = 0; i < BATCH; i++) {
		prepare_receive(&in[i]);
		vector[i].msg_hdr = in[i].header;
	}
	return recvmmsg(homa_fd(client), vector, BATCH, flags, NULL);
}

static void round_trip(void)
{
	unsigned int seen = 0;

	prepare_requests();
	CHECK(sendmmsg(homa_fd(client), vector, BATCH, 0) == BATCH);
	serve(BATCH);
	CHECK(receive_batch(0) == BATCH);
	for (int i = 0; i < BATCH; i++) {
		unsigned int tag = check_response(&in[i].args, vector[i].msg_len);

		CHECK(in[i].args.id && in[i].args.id == out[tag].args.id);
		CHECK(in[i].from.sin_port == server_address.sin_port);
		seen |= 1U << tag;
	}
	CHECK(seen == (1U << BATCH) - 1);
}

static void stop_at_bad_message(void)
{
	prepare_requests();
	out[3].args.reserved = 1;
	CHECK(sendmmsg(homa_fd(client), vector, BATCH, 0) == 3);
	CHECK(out[2].args.id && !out[3].args.id && !out[4].args.id);
}

static void wait_for_one(void)
{
	round_trip();
	send_request(0);
	serve(1);
	CHECK(receive_batch(MSG_WAITFORONE) == 1);
	check_response(&in[0].args, vector[0].msg_len);

	/* The entry that found nothing gave its buffers back; later ones did not. */
	CHECK(!in[1].args.num_bpages && in[2].args.num_bpages);
}

const struct test_case batch_tests[] = {
	{ "sendmmsg and recvmmsg carry a batch", round_trip },
	{ "sendmmsg stops at a bad message", stop_at_bad_message },
	{ "recvmmsg with MSG_WAITFORONE returns a part of a batch", wait_for_one },
	{}
};
