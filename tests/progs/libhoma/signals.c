// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Signals that cancel a wait, and the hook that may overrule them. */
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cases.h"

static void a_signal_cancels_invoke(void)
{
	take_large(0);
	for (int way = 0; way < WAYS; way++) {
		struct homa_out out = request_by(way, 0);

		signal_often();
		CHECK_ERRNO(homa_invoke(client, &out, &response), EINTR);
		alarm(0);
		CHECK(out.id && response.id == out.id && response.cookie == out.cookie);
		CHECK_EQ(info(client).num_rpcs, 0);
		expect_silence(server);
		CHECK_EQ(info(server).num_rpcs, 0);
	}
	expect_silence(client);
}

static void the_hook_decides(void)
{
	int signals;

	take_large(0);
	homa_on_signal(client, count_down, &signals);
	signal_often();
	for (int way = 0; way < WAYS; way++) {
		struct homa_out out = request_by(way, 0);

		signals = 3;
		CHECK_ERRNO(homa_invoke(client, &out, &response), EINTR);
		CHECK_EQ(signals, 0);
		CHECK_EQ(info(client).num_rpcs, 0);
	}
	signals = 1;
	CHECK_ERRNO(homa_call(client, &to.sa, BYTES(0, 1), 1, &response, 100), ETIMEDOUT);
	CHECK_ERRNO(homa_call(client, &to.sa, NOISE(0, LARGE), 1, &response, 100), ETIMEDOUT);
	CHECK_EQ(signals, 1);
}

static int answer_then_cancel(void *unused)
{
	alarm(0);
	CHECK(!homa_recv(server, &request, 0));
	CHECK(!homa_reply(server, &request, request.iov, request.iovcnt, 0));
	usleep(100000);
	return 0;
}

static void a_response_that_wins_is_returned(void)
{
	homa_on_signal(client, answer_then_cancel, NULL);
	for (int way = 0; way < LONG; way++) {
		struct homa_out out = request_by(way, 0);

		signal_often();
		CHECK(!homa_invoke(client, &out, &response));
		expect_echo(&response, &out);
	}
}

static void a_hook_lets_signals_end_a_large_send(void)
{
	struct homa_out out = { .to = &to.sa, .iov = NOISE(0, LONGEST), .iovcnt = 1 };
	int signals = 2;

	take_large(0);
	set_send_memory(client, 2 * MAX);
	homa_on_signal(client, count_down, &signals);
	signal_often();
	CHECK_ERRNO(homa_send(client, &to.sa, out.iov, 1, 0, NULL, 0), EINTR);
	CHECK_EQ(signals, 0);
	signals = 2;
	CHECK_ERRNO(send_out(client, &out), EINTR);
	CHECK_EQ(signals, 0);
	alarm(0);
	CHECK_EQ(info(client).num_rpcs, 0);
	expect_silence(client);
	expect_silence(server);
}

static void cancel_a_reply(void)
{
	int signals = 2;

	CHECK(!homa_send(client, &to.sa, BYTES(0, 1), 1, 5, NULL, 0));
	CHECK(!homa_recv(server, &request, 0));
	homa_on_signal(server, count_down, &signals);
	signal_often();
	CHECK_ERRNO(homa_reply(server, &request, NOISE(0, LONGEST), 1, 0), EINTR);
	alarm(0);
	CHECK_EQ(signals, 0);
	set_timeout(client, SO_RCVTIMEO, 5000);
	CHECK_ERRNO(homa_recv(client, &response, 0), ECONNRESET);
	CHECK_EQ(response.cookie, 5);
}

static void or_a_large_reply(void)
{
	struct homa_socket *deaf = homa_open(AF_INET, PORT + 1, 1);
	union homa_addr nowhere = to;

	take_large(0);
	set_send_memory(server, 2 * MAX);
	cancel_a_reply();

	/* This time it has not even begun, for lack of send memory. */
	set_send_memory(server, 20000);
	nowhere.in4.sin_port = htons(PORT + 1);
	CHECK(deaf && !homa_send(server, &nowhere.sa, BYTES(0, 100000), 1, 0, NULL, 0));
	cancel_a_reply();
}

static atomic_int callers, answered, expired, cancelled;

/* Its buffers are overwritten as soon as each call returns, and must then stay so. */
static void *call_and_reuse_buffers(void *first)
{
	struct iovec data = new_buffer(MAX + 1), place = new_buffer(MAX + 1);
	static const char zeros[MAX + 1];
	__u64 state = (uintptr_t)first;
	struct homa_msg msg = {};

	for (int i = 0; i < 2 * WAYS || !answered || !expired || !cancelled; i++) {
		struct homa_out out = request_by(i % WAYS, 0);

		data.iov_len = i & LONG ? MAX + 1 : 100;
		memcpy(data.iov_base, noise(0), data.iov_len);
		out.iov = &data;
		out.into = &place;
		out.timeout_ns = 100000ULL << random_next(&state) % 14;
		if (!homa_invoke(client, &out, &msg)) {
			expect_echo(&msg, &out);
			answered++;
		} else {
			CHECK(errno == ETIME || errno == EINTR);
			expired += errno == ETIME;
			cancelled += errno == EINTR;
		}
		memset(data.iov_base, 0, data.iov_len);
		memset(place.iov_base, 0, data.iov_len);
		usleep(5000);
		CHECK(!memcmp(place.iov_base, zeros, data.iov_len));
	}
	callers--;
	return NULL;
}

static void check_and_echo(void)
{
	while (!homa_recv(server, &request, 0)) {
		expect_noise(&request, 0, request.length);
		CHECK(!homa_reply(server, &request, request.iov, request.iovcnt, 0));
	}
	CHECK(errno == ESHUTDOWN && !request.id);
	_exit(0);
}

static void all_at_once(void)
{
	pthread_t threads[THREADS];
	int status;

	take_large(0);
	noise(0);
	for (int i = 0; i < 2; i++)
		if (!fork_dependent())
			check_and_echo();
	signal_often();
	alarm(0);
	callers = THREADS;
	for (uintptr_t i = 0; i < THREADS; i++)
		threads[i] = start(call_and_reuse_buffers, (void *)i);
	for (int turn = 0; callers; turn++) {
		usleep(30000);
		pthread_kill(threads[turn % THREADS], SIGALRM);
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	CHECK_EQ(info(client).num_rpcs, 0);
	CHECK(!homa_drain(server));
	for (int i = 0; i < 2; i++)
		CHECK(wait(&status) > 0 && !status);
}

const struct test_case signal_cases[] = {
	{ "a signal cancels invoke, and the server is told", a_signal_cancels_invoke },
	{ "the hook decides, except in homa_call", the_hook_decides },
	{ "a response that beats the signal is returned", a_response_that_wins_is_returned },
	{ "with a hook, a signal ends a large send", a_hook_lets_signals_end_a_large_send },
	{ "or a large reply", or_a_large_reply },
	{ "threads, forks, deadlines and signals leave no buffer in use", all_at_once },
	{}
};
