// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The program's own buffers: offers, placement and zero-copy. */
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cases.h"

static void receive_offer(size_t at, size_t length)
{
	char head[2 * HOMA_HEAD_BYTES];
	struct homa_msg first = {};

	CHECK_EQ(receive_beside(server, &first, client), 0);
	/* Programs copy these structs. */
	request = first;
	memset(&first, 0, sizeof(first));
	CHECK(request.kind == HOMA_OFFER && !homa_is_request(&request) && !request.iovcnt);
	CHECK_EQ(homa_length(&request), length);
	CHECK_EQ(homa_copy(&request, 1, head, sizeof(head)), HOMA_HEAD_BYTES - 1);
	CHECK(!memcmp(head, noise(at + 1), HOMA_HEAD_BYTES - 1));
}

static void offers_are_placed(void)
{
	struct iovec place = new_buffer(LARGE + 1);
	struct iovec halves[] = {
		{ place.iov_base, 777 }, { (char *)place.iov_base + 777, LARGE + 1 - 777 }
	};

	CHECK(!homa_take_offers(server, 5000) && !homa_take_large(server, 0));
	CHECK(!homa_send(client, &to.sa, NOISE(0, 5000), 1, 0, NULL, 0));
	CHECK(!homa_recv(server, &request, 0));
	expect_noise(&request, 0, 5000);

	for (size_t length = 5001; length <= LARGE; length += LARGE - 5001) {
		CHECK(!homa_send(client, &to.sa, NOISE(length % 9, length), 1, 0, NULL, 0));
		receive_offer(length % 9, length);
		CHECK_ERRNO(homa_accept(server, &request, halves, 0, 0), EINVAL);
		CHECK(!homa_accept(server, &request, halves, 2, 42));
		CHECK(!homa_recv(server, &request, 0));
		CHECK(homa_is_request(&request) && request.cookie == 42);
		expect_placed(&request, &place, length % 9, length);
		CHECK(!((char *)place.iov_base)[length]);
	}
	CHECK(!homa_reply(server, &request, BYTES(0, 9), 1, 0));
	CHECK(!homa_recv(client, &response, 0));
	expect_bytes(&response, 0, 9);
	CHECK_EQ(mapped_bytes(), 0);
}

static void the_library_takes_what_is_below_the_threshold(void)
{
	CHECK(!homa_take_large(server, 0) && !homa_take_offers(server, LARGE));
	lend_request(client, 0, LARGE, 0);
	CHECK_EQ(receive_beside(server, &request, client), 0);
	expect_noise(&request, 0, LARGE);
	lend_request(client, 3, LARGE + 1, 0);
	receive_offer(3, LARGE + 1);
}

/* Every part is the same memory, and none of it is sent. */
static void an_offer_may_exceed_4_gib(void)
{
	struct iovec parts[400];
	struct homa_out out = { .to = &to.sa, .iov = parts, .iovcnt = 400, .flags = MSG_ZEROCOPY };

	for (int i = 0; i < 400; i++)
		parts[i] = *NOISE(0, LONGEST);
	CHECK(!homa_take_large(server, SIZE_MAX) && !homa_take_offers(server, MAX));
	CHECK(!send_out(client, &out));
	receive_offer(0, (size_t)400 * LONGEST);
	CHECK_EQ(request.length, UINT32_MAX);
}

static void offers_are_refused(void)
{
	struct iovec too_short = new_buffer(LARGE - 1);

	CHECK(!homa_take_offers(server, MAX) && !homa_take_large(server, 0));
	lend_request(client, 0, LARGE, 1);
	receive_offer(0, LARGE);
	CHECK(!homa_refuse(server, &request));
	CHECK_ERRNO(homa_recv(client, &response, 0), EMSGSIZE);
	CHECK_EQ(response.cookie, 1);

	lend_request(client, 0, LARGE, 2);
	receive_offer(0, LARGE);
	CHECK_ERRNO(homa_accept(server, &request, &too_short, 1, 0), EMSGSIZE);
	CHECK_ERRNO(homa_recv(client, &response, 0), EMSGSIZE);
	CHECK_EQ(response.cookie, 2);
	expect_silence(server);
}

static void a_failed_request_returns_its_buffer(void)
{
	struct iovec place = new_buffer(LONGEST);
	uint64_t id;

	CHECK(!homa_take_offers(server, MAX) && !homa_take_large(server, 0));
	id = lend_request(client, 0, LONGEST, 3);
	receive_offer(0, LONGEST);
	CHECK(!homa_accept(server, &request, &place, 1, 42));
	CHECK(!homa_abort(client, id, 0));
	CHECK_ERRNO(homa_recv(client, &response, 0), ECANCELED);
	CHECK(response.id == id && response.cookie == 3);

	CHECK(homa_recv(server, &request, 0) && request.error == errno);
	CHECK(request.id == id + 1 && request.cookie == 42 && !homa_is_request(&request));
}

static void responses_are_offered_except_in_calls(void)
{
	struct iovec place = new_buffer(6000);

	CHECK(!homa_take_offers(client, 5000));
	start(echo, NULL);
	CHECK(!homa_call(client, &to.sa, NOISE(1, 6000), 1, &response, FOREVER));
	expect_noise(&response, 1, 6000);

	CHECK(!homa_send(client, &to.sa, NOISE(2, 6000), 1, 8, NULL, 0));
	CHECK(!homa_recv(client, &response, 0));
	CHECK(response.kind == HOMA_OFFER && response.cookie == 8);
	CHECK(!homa_accept(client, &response, &place, 1, 0));
	CHECK(!homa_recv(client, &response, 0) && response.cookie == 8);
	expect_placed(&response, &place, 2, 6000);
}

static void invoke_names_the_response_s_buffer(void)
{
	static const size_t sizes[] = { 1, 70000, LARGE };
	struct iovec place = new_buffer(LARGE), data;
	struct homa_out out = {
		.to = &to.sa, .iov = &data, .iovcnt = 1, .into = &place, .intocnt = 1, .cookie = 9
	};

	CHECK(!homa_take_large(server, 0));
	start(echo, NULL);
	for (size_t i = 0; i < 6; i++) {
		data = *NOISE(i, sizes[i / 2]);
		out.flags = i % 2 ? MSG_ZEROCOPY : 0;
		CHECK(!homa_invoke(client, &out, &response));
		CHECK(out.id && response.id == out.id && response.cookie == 9);
		expect_placed(&response, &place, i, data.iov_len);
	}
	place.iov_len--;
	CHECK_ERRNO(homa_invoke(client, &out, &response), EMSGSIZE);
}

static void *read_response(void *unused)
{
	CHECK(!homa_recv(client, &response, 0));
	expect_noise(&response, 4, LARGE);
	return NULL;
}

static void a_zero_copy_response_is_reported_sent(void)
{
	struct homa_out out = {
		.request = &request, .iov = NOISE(4, LARGE), .iovcnt = 1,
		.flags = MSG_ZEROCOPY, .cookie = 11,
	};
	struct homa_msg sent = {};
	pthread_t reader;

	take_large(0);
	lend_request(client, 0, 1, 0);
	CHECK(!homa_recv(server, &request, 0));
	CHECK(!send_out(server, &out) && out.flags == MSG_ZEROCOPY);
	expect_silence(server);

	reader = start(read_response, NULL);
	CHECK(!homa_recv(server, &sent, 0));
	CHECK(sent.kind == HOMA_SENT && sent.cookie == 11 && sent.id == request.id);
	CHECK(!homa_is_request(&sent) && !sent.iovcnt);
	pthread_join(reader, NULL);
}

static void unless_its_client_has_gone(void)
{
	struct homa_out out = {
		.request = &request, .iov = NOISE(0, LARGE), .iovcnt = 1,
		.flags = MSG_ZEROCOPY, .cookie = 11,
	};

	CHECK(!homa_send(client, &to.sa, BYTES(0, 1), 1, 0, NULL, 0));
	CHECK(!homa_recv(server, &request, 0));
	CHECK(!homa_refuse(server, &request));
	CHECK_ERRNO(homa_recv(client, &response, 0), ECONNRESET);
	CHECK(!send_out(server, &out));
	CHECK_EQ(out.flags, 0);
	expect_silence(server);
}

static void a_call_that_times_out_returns_its_buffers(void)
{
	struct iovec place = new_buffer(LARGE);
	struct homa_out out = { .to = &to.sa, .iov = NOISE(0, LONGEST), .iovcnt = 1 };
	int signals = INT32_MAX;

	take_large(0);
	homa_on_signal(client, count_down, &signals);
	signal_often();
	for (int i = 0; i < 4; i++) {
		out.flags = i & 1 ? MSG_ZEROCOPY : 0;
		out.into = &place;
		out.intocnt = i / 2;
		out.timeout_ns = 100000000;
		CHECK_ERRNO(homa_invoke(client, &out, &response), ETIME);
		CHECK(response.error == ETIME && response.id == out.id);
		CHECK_EQ(info(client).num_rpcs, 0);
	}
	CHECK_ERRNO(homa_recv(client, &response, MSG_DONTWAIT), EAGAIN);
}

static void shutdown_returns_buffers(void)
{
	take_large(0);
	lend_request(client, 0, LONGEST, 6);
	CHECK(!shutdown(homa_fd(client), SHUT_RDWR));
	CHECK(homa_recv(client, &response, 0) && response.id && response.cookie == 6);
	CHECK_ERRNO(homa_recv(client, &response, 0), ESHUTDOWN);
	CHECK(!response.id);
}

/* The kernel hears only of the last close(), and would go on reading the buffer. */
static void closing_a_shared_socket_returns_buffers(void)
{
	int shared = OK(dup(homa_fd(client)));
	struct homa_info left = {};

	take_large(0);
	lend_request(client, 0, LONGEST, 0);
	CHECK(!homa_send(client, &to.sa, BYTES(0, 1), 1, 0, NULL, 0));
	homa_close(client);
	CHECK(!ioctl(shared, HOMAIOCINFO, &left));
	CHECK_EQ(left.num_rpcs, 1);
}

const struct test_case lending_cases[] = {
	{ "offers are placed", offers_are_placed },
	{ "the library takes those below the threshold",
	  the_library_takes_what_is_below_the_threshold },
	{ "an offer may exceed 4 GiB", an_offer_may_exceed_4_gib },
	{ "offers are refused", offers_are_refused },
	{ "a failed request returns its buffer", a_failed_request_returns_its_buffer },
	{ "responses are offered, except in calls", responses_are_offered_except_in_calls },
	{ "invoke names the response's buffer", invoke_names_the_response_s_buffer },
	{ "a zero-copy response is reported sent", a_zero_copy_response_is_reported_sent },
	{ "unless its client has gone", unless_its_client_has_gone },
	{ "a call that times out returns its buffers", a_call_that_times_out_returns_its_buffers },
	{ "shutdown returns buffers", shutdown_returns_buffers },
	{ "so does closing a shared socket", closing_a_shared_socket_returns_buffers },
	{}
};
