// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What a draining socket still finishes, and when it stops. */
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cases.h"

static void expect_drained(void)
{
	struct pollfd readable = { homa_fd(server), POLLIN, 0 };
	struct homa_msg none = {};

	set_timeout(server, SO_RCVTIMEO, 5000);
	CHECK_ERRNO(homa_recv(server, &none, 0), ESHUTDOWN);
	CHECK(!none.id);
	CHECK_ERRNO(homa_exchange(server, NULL, NULL, &none, 1, MSG_DONTWAIT), ESHUTDOWN);
	CHECK_EQ(poll(&readable, 1, 0), 1);
}

static void old_requests_stay_and_new_ones_move(void)
{
	struct homa_socket *successor;
	struct homa_msg held[2] = {};

	for (int i = 0; i < 2; i++)
		CHECK(!homa_send(client, &to.sa, BYTES(i, 100), 1, i, NULL, 0));
	CHECK(!homa_recv(server, &held[0], 0));
	usleep(100000);
	CHECK(!homa_drain(server) && !homa_drain(server));
	CHECK_ERRNO(homa_call(client, &to.sa, BYTES(0, 1), 1, &response, 5000), ENOTCONN);
	successor = homa_open(AF_INET, PORT, 1);
	CHECK(successor && !homa_send(client, &to.sa, BYTES(7, 100), 1, 7, NULL, 0));
	CHECK(!homa_recv(successor, &request, 0));
	expect_bytes(&request, 7, 100);

	CHECK(!homa_recv(server, &held[1], 0));
	for (int i = 0; i < 2; i++) {
		expect_silence(server);
		CHECK(!homa_reply(server, &held[i], held[i].iov, 1, 0));
	}
	expect_drained();
	homa_close(server);
	for (int i = 0; i < 2; i++) {
		CHECK(!homa_recv(client, &response, 0));
		expect_bytes(&response, response.cookie, 100);
	}
}

static void drain(int signo)
{
	OK(homa_drain(server));
}

static void a_handler_stops_threads_and_processes(void)
{
	pthread_t threads[THREADS];
	int status;

	if (!fork_dependent()) {
		echo(NULL);
		_exit(0);
	}
	for (int i = 0; i < THREADS; i++)
		threads[i] = start(echo, NULL);
	CHECK(!homa_call(client, &to.sa, BYTES(0, 1), 1, &response, FOREVER));
	usleep(100000);
	signal(SIGTERM, drain);
	raise(SIGTERM);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	CHECK(wait(&status) > 0 && !status);
}

/* The first is halfway, the second waits in the library, and the third's offer is unread. */
static void begin_three_requests(uint64_t *ids)
{
	take_large(LONGEST);
	for (int i = 0; i < 3; i++) {
		ids[i] = lend_request(client, i, i ? LARGE : LONGEST, i);
		if (i < 2)
			expect_silence(server);
	}
	usleep(100000);
	CHECK_IN(mapped_bytes(), LONGEST, LONGEST + LARGE - 1);
	CHECK(!homa_drain(server));
}

static void large_requests_finish(void)
{
	uint64_t ids[3];
	pthread_t thread;

	begin_three_requests(ids);
	thread = start(echo, NULL);
	for (int i = 0; i < 3; i++) {
		CHECK(!homa_recv(client, &response, 0));
		expect_noise(&response, response.cookie, response.cookie ? LARGE : LONGEST);
	}
	pthread_join(thread, NULL);
}

static void unless_their_callers_leave(void)
{
	uint64_t ids[3];

	begin_three_requests(ids);
	for (int i = 0; i < 3; i++) {
		expect_silence(server);
		CHECK(!homa_abort(client, ids[i], 0));
	}
	expect_drained();
}

static void *read_response(void *unused)
{
	CHECK(!homa_recv(client, &response, 0));
	expect_noise(&response, 0, LARGE);
	return NULL;
}

static void offers_and_lent_responses_finish(void)
{
	struct iovec place = new_buffer(LARGE);
	struct homa_out out = {
		.request = &request, .iov = &place, .iovcnt = 1, .flags = MSG_ZEROCOPY
	};
	pthread_t reader;

	take_large(0);
	CHECK(!homa_take_offers(server, MAX));
	CHECK(!homa_send(client, &to.sa, NOISE(0, LARGE), 1, 0, NULL, 0));
	CHECK(!homa_recv(server, &request, 0) && request.kind == HOMA_OFFER);
	CHECK(!homa_drain(server));
	expect_silence(server);
	CHECK(!homa_accept(server, &request, &place, 1, 0) && !homa_recv(server, &request, 0));
	CHECK(!send_out(server, &out));
	expect_silence(server);
	reader = start(read_response, NULL);
	CHECK(!homa_recv(server, &request, 0) && request.kind == HOMA_SENT);
	expect_drained();
	pthread_join(reader, NULL);
}

static void so_do_its_own_calls(void)
{
	struct homa_socket *backend = homa_open(AF_INET, PORT + 1, 1);

	to.in4.sin_port = htons(PORT + 1);
	CHECK(backend && !homa_send(server, &to.sa, BYTES(0, 1), 1, 3, NULL, 0));
	CHECK(!homa_drain(server));
	expect_silence(server);
	CHECK(!homa_recv(backend, &request, 0));
	CHECK(!homa_reply(backend, &request, BYTES(0, 9), 1, 0));
	CHECK(!homa_recv(server, &response, 0) && response.cookie == 3);
	expect_drained();
}

const struct test_case drain_cases[] = {
	{ "a drain keeps old requests, and leaves new ones", old_requests_stay_and_new_ones_move },
	{ "from a handler, it stops threads and processes", a_handler_stops_threads_and_processes },
	{ "large requests that arrive or wait finish", large_requests_finish },
	{ "unless their callers leave", unless_their_callers_leave },
	{ "offers and lent responses finish", offers_and_lent_responses_finish },
	{ "so do the socket's own calls", so_do_its_own_calls },
	{}
};
