// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* homa_exchange() with many messages. */
#include "cases.h"

#define MANY	150	/* more than one system call takes */

static struct homa_out out[MANY];
static struct iovec data[MANY];
static struct homa_msg in[MANY];

static void prepare(int count)
{
	for (int i = 0; i < count; i++) {
		data[i] = *NOISE(i, 1 + i);
		out[i] = (struct homa_out){
			.to = &to.sa, .iov = &data[i], .iovcnt = 1, .cookie = i
		};
	}
}

/* Each reply lies in a request that the same call releases. */
static void *echo_batches(void *room)
{
	static struct homa_msg requests[MANY];
	static struct homa_out replies[MANY];
	int count = 0;

	for (;;) {
		int asked = count, sent = count;

		count = OK(homa_exchange(server, replies, &sent, requests, (uintptr_t)room, 0));
		CHECK_EQ(sent, asked);
		for (int i = 0; i < count; i++)
			replies[i] = (struct homa_out){
				.request = &requests[i],
				.iov = requests[i].iov,
				.iovcnt = requests[i].iovcnt,
			};
	}
	return NULL;
}

static void echo_all(int count)
{
	uint64_t empty = info(client).bpool_avail_bytes;
	int unsent = count;

	for (int done = 0; done < count; unsent = 0) {
		int asked = unsent, ready = OK(homa_exchange(client, out, &unsent, in, count, 0));

		CHECK_EQ(unsent, asked);
		CHECK_IN(ready, 1, count - done);
		for (const struct homa_msg *msg = in; msg < in + ready; msg++, done++) {
			CHECK_EQ(msg->id, out[msg->cookie].id);
			expect_noise(msg, msg->cookie, data[msg->cookie].iov_len);
			out[msg->cookie].id = 0;
		}
	}
	CHECK_ERRNO(homa_exchange(client, NULL, NULL, in, count, MSG_DONTWAIT), EAGAIN);
	for (int i = 0; i < count; i++)
		CHECK(!in[i].iovcnt && !in[i].length);
	CHECK(info(client).bpool_avail_bytes + HOMA_BPAGE_SIZE >= empty);
}

static void batches_echo(void)
{
	start(echo_batches, (void *)32);
	for (int i = 0; i < 3; i++) {
		prepare(32);
		data[5].iov_len = MAX;
		echo_all(32);
	}
}

static void batches_may_be_long(void)
{
	start(echo_batches, (void *)MANY);
	prepare(MANY);
	echo_all(MANY);

	/* The last of a long array is released too. */
	CHECK(!homa_call(client, &to.sa, BYTES(0, MAX), 1, &in[MANY - 1], FOREVER));
	CHECK_ERRNO(homa_exchange(client, NULL, NULL, in, MANY, MSG_DONTWAIT), EAGAIN);
	CHECK(!in[MANY - 1].iovcnt && info(client).bpool_avail_bytes > 2 * MAX);
}

static void batches_mix_sizes(void)
{
	take_large(0);
	start(echo_batches, (void *)8);
	prepare(8);
	data[1].iov_len = LARGE;
	data[4].iov_len = LARGE;
	data[6].iov_len = MAX + 1;
	out[6].flags = MSG_ZEROCOPY;
	echo_all(8);
}

static void one_call_takes_all_that_are_ready(void)
{
	int count = 5;

	prepare(count);
	CHECK_EQ(homa_exchange(client, out, &count, NULL, 0, 0), 0);
	CHECK(!homa_abort(client, 0, EPIPE));
	CHECK_EQ(homa_exchange(client, NULL, NULL, in, 8, 0), 5);
	for (int i = 0; i < 5; i++)
		CHECK(in[i].error == EPIPE && in[i].id == out[in[i].cookie].id);
}

static void a_failed_send_releases_nothing(void)
{
	start(echo, NULL);
	CHECK(!homa_call(client, &to.sa, NOISE(0, 100), 1, in, FOREVER));
	/* The kernel finds the first fault, and the library the others. */
	for (int fault = 0; fault < 4; fault++) {
		int count = 4;

		prepare(count);
		data[2].iov_len = fault != 0;
		out[2].flags = fault == 1 ? MSG_MORE : 0;
		out[2].reserved = fault == 2;
		out[2].request = fault == 3 ? in : NULL;
		CHECK_ERRNO(homa_exchange(client, out, &count, in, 4, 0), EINVAL);
		CHECK(count == 2 && out[1].id && !out[2].id && !out[3].id);
		expect_noise(in, 0, 100);
	}
	CHECK(!homa_release(client, in));
}

const struct test_case batch_cases[] = {
	{ "batches echo", batches_echo },
	{ "batches may be long", batches_may_be_long },
	{ "batches mix sizes", batches_mix_sizes },
	{ "one call takes all that are ready", one_call_takes_all_that_are_ready },
	{ "a failed send releases nothing", a_failed_send_releases_nothing },
	{}
};
