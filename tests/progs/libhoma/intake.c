// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The memory that the library maps for large messages. A zero-copy message stalls
 * after its first few megabytes until its sender receives, which holds it halfway.
 */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cases.h"

#define LIMIT		(10 << 20)	/* a whole number of huge pages */
#define HOSTS		6

static struct homa_socket *open_host(int number)
{
	struct sockaddr_in local = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK + 1 + number) } };
	struct homa_socket *sock = homa_open(AF_INET, 0, 1);

	CHECK(sock && !bind(homa_fd(sock), (struct sockaddr *)&local, sizeof(local)));
	return sock;
}

/* Starts a request that stalls, and lets the server's library see its offer. */
static uint64_t begin_request(struct homa_socket *sock, size_t at, size_t length)
{
	struct pollfd offered = { homa_fd(server), POLLIN, 0 };
	uint64_t id = lend_request(sock, at, length, 0);

	CHECK_EQ(poll(&offered, 1, 30000), 1);
	expect_silence(server);
	return id;
}

static void finish_request(struct homa_socket *sock, size_t at, size_t length)
{
	CHECK_EQ(receive_beside(server, &request, sock), 0);
	expect_noise(&request, at, length);
}

static void a_socket_has_one_limit_s_worth(void)
{
	struct homa_socket *other = open_host(0);

	take_large(LIMIT);
	begin_request(client, 1, LIMIT - 2 * MAX);
	begin_request(client, 2, LIMIT);
	/* This would fit, but its turn is after the second. */
	begin_request(client, 3, MAX + 1);
	CHECK_EQ(mapped_bytes(), LIMIT);

	lend_request(other, 4, LARGE, 0);
	finish_request(other, 4, LARGE);
	finish_request(client, 1, LIMIT - 2 * MAX);
	finish_request(client, 2, LIMIT);
	finish_request(client, 3, MAX + 1);
}

static void a_host_has_two(void)
{
	take_large(LIMIT);
	for (int i = 0; i < 3; i++) {
		begin_request(open_host(0), i, LIMIT);
		CHECK_EQ(mapped_bytes(), i ? 2 * LIMIT : LIMIT);
	}
}

/* The server takes the call's request only after the upload. */
static void a_call_keeps_an_upload_moving(void)
{
	take_large(LIMIT);
	begin_request(client, 1, LIMIT);
	start(echo, NULL);
	CHECK(!homa_call(client, &to.sa, NOISE(2, LARGE), 1, &response, 30000));
	expect_noise(&response, 2, LARGE);
	CHECK(!homa_recv(client, &response, 0));
	expect_noise(&response, 1, LIMIT);
}

static void all_hosts_have_four(void)
{
	struct homa_socket *hosts[HOSTS];

	take_large(LIMIT);
	for (int i = 0; i < HOSTS; i++) {
		hosts[i] = open_host(i);
		begin_request(hosts[i], i, LIMIT);
	}
	CHECK_EQ(mapped_bytes(), 4 * LIMIT);
	/* Each that ends lets in the oldest that waits. */
	finish_request(hosts[0], 0, LIMIT);
	finish_request(hosts[4], 4, LIMIT);
	finish_request(hosts[5], 5, LIMIT);
	homa_close(server);
	CHECK_EQ(mapped_bytes(), 0);
}

static void failed_requests_are_hidden(void)
{
	uint64_t arriving, waiting;

	take_large(LIMIT);
	arriving = begin_request(client, 1, LIMIT);
	waiting = begin_request(client, 2, LIMIT);
	CHECK(!homa_abort(client, waiting, 0) && !homa_abort(client, arriving, 0));
	for (int i = 0; i < 2; i++)
		CHECK_ERRNO(homa_recv(client, &response, 0), ECANCELED);
	while (info(server).num_rpcs)
		expect_silence(server);

	/* The budget is whole again, and the mapping is used again. */
	lend_request(client, 3, LIMIT, 0);
	finish_request(client, 3, LIMIT);
	CHECK_EQ(mapped_bytes(), LIMIT);
}

static void released_memory_goes_back(void)
{
	struct homa_msg held[3] = {}, stale;

	take_large(0);
	for (int i = 0; i < 3; i++) {
		lend_request(client, i, 4 << 20, 0);
		CHECK_EQ(receive_beside(server, &held[i], client), 0);
	}
	CHECK_EQ(mapped_bytes(), 3 * (4 << 20));
	for (int i = 0; i < 3; i++)
		expect_noise(&held[i], i, 4 << 20);
	stale = held[0];
	CHECK(!homa_release(server, &held[0]));
	CHECK_ERRNO(homa_release(server, &stale), EINVAL);
	CHECK_ERRNO(homa_recv(server, &held[1], MSG_DONTWAIT), EAGAIN);
	CHECK_ERRNO(homa_exchange(server, NULL, NULL, held, 3, MSG_DONTWAIT), EAGAIN);
	/* One is kept for the next message. */
	CHECK_EQ(mapped_bytes(), 4 << 20);
}

/* Starts a response that stalls. */
static uint64_t begin_response(void)
{
	struct homa_out out = {
		.request = &request, .iov = NOISE(0, LIMIT), .iovcnt = 1, .flags = MSG_ZEROCOPY
	};
	uint64_t id;

	CHECK(!homa_send(client, &to.sa, BYTES(0, 1), 1, 5, &id, 0));
	while (homa_recv(server, &request, 0))
		CHECK_EQ(request.kind, HOMA_SENT);
	CHECK(!send_out(server, &out));
	return id;
}

static void a_quiet_abort_stays_quiet(void)
{
	uint64_t id;

	take_large(0);
	id = begin_response();
	while (!mapped_bytes())
		expect_silence(client);
	CHECK(!homa_abort(client, id, 0));
	expect_silence(client);

	id = begin_response();
	expect_silence(client);
	CHECK(!homa_abort(client, id, ECANCELED));
	CHECK_ERRNO(homa_recv(client, &response, 0), ECANCELED);
	CHECK(response.id == id && response.cookie == 5 && response.kind == HOMA_MESSAGE);
	CHECK_EQ(mapped_bytes(), LIMIT);
}

static void a_call_times_out_halfway(void)
{
	take_large(0);
	noise(0);
	for (int i = 0; i < 2; i++) {
		pthread_t thread = start(stall_a_response, (void *)LIMIT);

		CHECK_ERRNO(homa_call(client, &to.sa, BYTES(0, 1), 1, &response, 1000), ETIMEDOUT);
		pthread_join(thread, NULL);
		CHECK_EQ(info(client).num_rpcs, 0);
		CHECK_EQ(mapped_bytes(), LIMIT);
		CHECK(homa_recv(server, &request, 0) && request.kind == HOMA_SENT);
	}
}

static void forbid_new_mappings(void)
{
	FILE *statm = fopen("/proc/self/statm", "r");
	struct rlimit limit;
	char pages[32];

	CHECK(statm && fgets(pages, sizeof(pages), statm) && !fclose(statm));
	limit.rlim_cur = atol(pages) * getpagesize() + MAX;
	limit.rlim_max = limit.rlim_cur;
	CHECK(!setrlimit(RLIMIT_AS, &limit));
}

static void without_memory_messages_are_refused(void)
{
	take_large(0);
	forbid_new_mappings();
	lend_request(client, 0, LIMIT, 1);
	CHECK_EQ(receive_beside(client, &response, server), EMSGSIZE);
	begin_response();
	CHECK_ERRNO(homa_recv(client, &response, 0), ENOMEM);
	CHECK_EQ(response.cookie, 5);
}

/* The child's budget would otherwise be spent on a request that only its parent can finish. */
static void a_child_starts_with_none_arriving(void)
{
	struct homa_socket *same_host = homa_open(AF_INET, 0, 1);
	int status;

	take_large(LIMIT);
	begin_request(client, 1, LIMIT);
	if (!OK(fork())) {
		CHECK_EQ(mapped_bytes(), 0);
		lend_request(same_host, 2, LARGE, 0);
		finish_request(same_host, 2, LARGE);
		_exit(0);
	}
	CHECK(wait(&status) > 0 && !status);
	finish_request(client, 1, LIMIT);
}

static void closing_gives_up_what_is_arriving(void)
{
	take_large(LIMIT);
	begin_request(client, 1, LIMIT);
	begin_request(client, 2, LIMIT);
	/* As when a worker closes a socket that others keep open. */
	OK(dup(homa_fd(server)));
	homa_close(server);
	for (int i = 0; i < 2; i++)
		CHECK(homa_recv(client, &response, 0) && response.id);
}

const struct test_case intake_cases[] = {
	{ "one socket's arriving requests are bounded", a_socket_has_one_limit_s_worth },
	{ "so are one host's", a_host_has_two },
	{ "a call keeps an upload moving", a_call_keeps_an_upload_moving },
	{ "so are those of all hosts", all_hosts_have_four },
	{ "requests that fail on the way are hidden", failed_requests_are_hidden },
	{ "released memory goes back", released_memory_goes_back },
	{ "a quiet abort stays quiet", a_quiet_abort_stays_quiet },
	{ "a call times out halfway through its response", a_call_times_out_halfway },
	{ "without memory, messages are refused", without_memory_messages_are_refused },
	{ "a child starts with nothing arriving", a_child_starts_with_none_arriving },
	{ "closing gives up what is arriving", closing_gives_up_what_is_arriving },
	{}
};
