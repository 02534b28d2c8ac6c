// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Large messages through the plain calls. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cases.h"

static void calls_echo(void)
{
	static const size_t sizes[] = { MAX + 1, 100, LONGEST, MAX, LARGE, LARGE };

	take_large(0);
	start(echo, NULL);
	for (size_t i = 0; i < sizeof(sizes) / sizeof(*sizes); i++) {
		CHECK(!homa_call(client, &to.sa, NOISE(i, sizes[i]), 1, &response, FOREVER));
		expect_noise(&response, i, sizes[i]);
	}
}

static void copy_reads_it(void)
{
	char copy[100] = {};

	take_large(0);
	CHECK(!homa_send(client, &to.sa, NOISE(0, LARGE), 1, 0, NULL, 0));
	CHECK(!homa_recv(server, &request, 0) && homa_is_request(&request));
	CHECK_EQ(homa_copy(&request, LARGE - 60, copy, sizeof(copy)), 60);
	CHECK(!memcmp(copy, noise(LARGE - 60), 60) && !copy[60]);
	CHECK(!homa_release(server, &request) && !homa_release(server, &request));
	CHECK_EQ(homa_copy(&request, 0, copy, 1), 0);
}

/* The request has begun, and its last megabyte must still be in the client's pool. */
static void *check_pool_then_echo(void *avail_bytes)
{
	struct pollfd offered = { homa_fd(server), POLLIN, 0 };

	CHECK_EQ(poll(&offered, 1, 30000), 1);
	usleep(100000);
	CHECK_EQ(info(client).bpool_avail_bytes, *(uint64_t *)avail_bytes);
	return echo(NULL);
}

static void a_response_can_be_the_next_request(void)
{
	struct iovec parts[1 + HOMA_MAX_BPAGES] = { *NOISE(0, LONGEST - MAX) };
	static uint64_t avail_bytes;

	take_large(0);
	CHECK(!homa_send(client, &to.sa, BYTES(0, 1), 1, 0, NULL, 0));
	CHECK(!homa_recv(server, &request, 0));
	CHECK(!homa_reply(server, &request, NOISE(LONGEST - MAX, MAX), 1, 0));
	CHECK(!homa_recv(client, &response, 0));
	avail_bytes = info(client).bpool_avail_bytes;
	start(check_pool_then_echo, &avail_bytes);
	memcpy(parts + 1, response.iov, sizeof(response.iov));
	CHECK(!homa_call(client, &to.sa, parts, 1 + response.iovcnt, &response, FOREVER));
	expect_noise(&response, 0, LONGEST);
	CHECK(!homa_call(client, &response.peer.sa, response.iov, 1, &response, FOREVER));
	expect_noise(&response, 0, LONGEST);
}

static void limits_give_emsgsize(void)
{
	start(echo, NULL);
	CHECK_ERRNO(homa_call(client, &to.sa, NOISE(0, MAX + 1), 1, &response, FOREVER), EMSGSIZE);
	CHECK_ERRNO(homa_take_large(server, MAX - 1), EINVAL);
	CHECK(!homa_take_large(server, LARGE));
	CHECK_ERRNO(homa_call(client, &to.sa, NOISE(0, LARGE + 1), 1, &response, FOREVER),
		    EMSGSIZE);
	CHECK_EQ(homa_length(&response), 0);

	/* This time it is the response that is too long. */
	CHECK_ERRNO(homa_call(client, &to.sa, NOISE(0, LARGE), 1, &response, FOREVER), EMSGSIZE);
	CHECK(response.error == EMSGSIZE && !response.iovcnt);
	CHECK_EQ(homa_length(&response), LARGE);
	CHECK(!homa_take_large(client, LARGE));
	CHECK(!homa_call(client, &to.sa, NOISE(0, LARGE), 1, &response, FOREVER));
	expect_noise(&response, 0, LARGE);
	CHECK(strstr(homa_strerror(EMSGSIZE), "homa_take_large"));
}

static void *echo_through_signals(void *unused)
{
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	usleep(100000);
	return echo(NULL);
}

static void a_send_may_exceed_send_memory(void)
{
	struct iovec buffer = new_buffer(LONGEST);
	uint64_t id;

	take_large(0);
	set_send_memory(client, 2 * MAX);
	set_send_memory(server, 2 * MAX);
	memcpy(buffer.iov_base, noise(0), LONGEST);
	start(echo_through_signals, NULL);
	usleep(50000);
	signal_often();
	CHECK(!homa_send(client, &to.sa, &buffer, 1, 7, &id, 0));
	memset(buffer.iov_base, 0, LONGEST);
	while (homa_recv(client, &response, 0))
		CHECK_EQ(errno, EINTR);
	CHECK(response.id == id && response.cookie == 7);
	expect_noise(&response, 0, LONGEST);
}

static void but_not_if_it_may_not_wait(void)
{
	take_large(0);
	set_send_memory(client, 2 * MAX);
	CHECK_ERRNO(homa_send(client, &to.sa, NOISE(0, LARGE), 1, 0, NULL, MSG_DONTWAIT), EMSGSIZE);
	CHECK(!fcntl(homa_fd(client), F_SETFL, O_NONBLOCK));
	CHECK_ERRNO(homa_send(client, &to.sa, NOISE(0, LARGE), 1, 0, NULL, 0), EMSGSIZE);
	CHECK(!info(client).num_rpcs);
	CHECK(!homa_send(client, &to.sa, NOISE(0, MAX + 1), 1, 0, NULL, MSG_DONTWAIT));
}

static void unread_ones_hold_up_no_others(void)
{
	struct pollfd writable = { homa_fd(client), POLLOUT, 0 };

	take_large(0);
	set_send_memory(client, LARGE + 1);
	CHECK(!homa_send(client, &to.sa, NOISE(0, LARGE), 1, 0, NULL, MSG_DONTWAIT));
	CHECK_ERRNO(homa_send(client, &to.sa, NOISE(0, LARGE), 1, 0, NULL, MSG_DONTWAIT), EAGAIN);
	CHECK_EQ(poll(&writable, 1, 0), 0);
	for (int i = 0; i < 20; i++)
		lend_request(client, 0, LARGE, 0);
	CHECK(!homa_send(client, &to.sa, BYTES(0, 1), 1, 0, NULL, MSG_DONTWAIT));
	start(echo, NULL);
	CHECK_EQ(poll(&writable, 1, 30000), 1);
}

static void a_long_send_fails_by_itself(void)
{
	set_send_memory(client, 2 * MAX);
	CHECK_ERRNO(homa_send(client, &to.sa, NOISE(0, LONGEST), 1, 0, NULL, 0), EMSGSIZE);
	take_large(0);
	set_timeout(client, SO_SNDTIMEO, 100);
	signal_often();
	CHECK_ERRNO(homa_send(client, &to.sa, NOISE(0, LONGEST), 1, 0, NULL, 0), EAGAIN);
	CHECK(!info(client).num_rpcs);
	CHECK_ERRNO(homa_recv(client, &response, MSG_DONTWAIT), EAGAIN);
}

static void a_long_reply_times_out(void)
{
	take_large(0);
	set_send_memory(server, 2 * MAX);
	set_timeout(server, SO_SNDTIMEO, 100);
	CHECK(!homa_send(client, &to.sa, BYTES(0, 1), 1, 5, NULL, 0));
	CHECK(!homa_recv(server, &request, 0));
	CHECK_ERRNO(homa_reply(server, &request, NOISE(0, LONGEST), 1, 0), EAGAIN);
	CHECK_ERRNO(homa_recv(client, &response, 0), ECONNRESET);
	CHECK(response.cookie == 5 && response.kind == HOMA_MESSAGE);
	CHECK_ERRNO(homa_recv(server, &request, MSG_DONTWAIT), EAGAIN);
}

static void a_refused_reply_is_no_failure(void)
{
	set_send_memory(server, 2 * MAX);
	CHECK(!homa_send(client, &to.sa, BYTES(0, 1), 1, 0, NULL, 0));
	CHECK(!homa_recv(server, &request, 0));
	CHECK(!homa_reply(server, &request, NOISE(0, LONGEST), 1, 0));
	CHECK_ERRNO(homa_recv(client, &response, 0), EMSGSIZE);
}

static void *call_often(void *first)
{
	size_t at = (uintptr_t)first;
	struct homa_msg msg = {};

	for (size_t i = 0; i < 4; i++) {
		size_t length = i == 2 ? 100 : MAX + 1 + at;

		CHECK(!homa_call(client, &to.sa, NOISE(at + i, length), 1, &msg, FOREVER));
		expect_noise(&msg, at + i, length);
	}
	CHECK(!homa_release(client, &msg));
	return NULL;
}

static void call_from_threads(void)
{
	pthread_t callers[THREADS];

	for (uintptr_t i = 0; i < THREADS; i++)
		callers[i] = start(call_often, (void *)(1000 * i));
	for (int i = 0; i < THREADS; i++)
		pthread_join(callers[i], NULL);
	CHECK(!shutdown(homa_fd(server), SHUT_RDWR));
}

/* The limit lets only two requests arrive at once. */
static void threads_share_sockets(void)
{
	pthread_t servers[THREADS];

	take_large(LARGE);
	for (int i = 0; i < THREADS; i++)
		servers[i] = start(echo, NULL);
	call_from_threads();
	for (int i = 0; i < THREADS; i++)
		pthread_join(servers[i], NULL);
	homa_close(client);
	homa_close(server);
	CHECK_EQ(mapped_bytes(), 0);
}

static void forked_workers_share_a_socket(void)
{
	int status;

	take_large(LARGE);
	for (int i = 0; i < 2; i++) {
		if (!OK(fork())) {
			echo(NULL);
			_exit(0);
		}
	}
	call_from_threads();
	for (int i = 0; i < 2; i++)
		CHECK(wait(&status) > 0 && !status);
}

const struct test_case large_cases[] = {
	{ "large calls echo", calls_echo },
	{ "copy reads a large message", copy_reads_it },
	{ "a large request may lie in the last response", a_response_can_be_the_next_request },
	{ "limits give EMSGSIZE", limits_give_emsgsize },
	{ "a send may exceed send memory", a_send_may_exceed_send_memory },
	{ "but not if it may not wait", but_not_if_it_may_not_wait },
	{ "such a send reports its own failure", a_long_send_fails_by_itself },
	{ "such a reply times out", a_long_reply_times_out },
	{ "a refused reply is no failure", a_refused_reply_is_no_failure },
	{ "unread large messages hold up no others", unread_ones_hold_up_no_others },
	{ "threads share large messages", threads_share_sockets },
	{ "forked workers share large messages", forked_workers_share_a_socket },
	{}
};
