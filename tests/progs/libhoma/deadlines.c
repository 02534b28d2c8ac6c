// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Deadlines, and what a server learns of its callers. */
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cases.h"

static void invoke_ends_at_its_deadline(void)
{
	take_large(0);
	for (int way = 0; way < WAYS; way++) {
		struct homa_out out = request_by(way, 100);
		int64_t started = now_ms();

		CHECK_ERRNO(homa_invoke(client, &out, &response), ETIME);
		CHECK_IN(now_ms() - started, 100, 100 + SLACK_MS);
		CHECK(out.id && response.id == out.id && response.cookie == out.cookie);
		CHECK_EQ(info(client).num_rpcs, 0);
		expect_silence(server);
		CHECK_EQ(info(server).num_rpcs, 0);
	}
	CHECK(strstr(homa_strerror(ETIME), "deadline"));
	CHECK(!strstr(homa_strerror(ETIME), "firewall"));
	CHECK(strstr(homa_strerror(ETIMEDOUT), "own time limit"));
}

static void a_call_in_time_succeeds(void)
{
	int signals = 1;

	take_large(0);
	homa_on_signal(client, count_down, &signals);
	start(echo, NULL);
	for (int way = 0; way < WAYS; way++) {
		struct homa_out out = request_by(way, 30000);

		if (way % 3)
			out.timeout_ns = UINT64_MAX >> (way % 3 - 1);
		CHECK(!homa_invoke(client, &out, &response));
		expect_echo(&response, &out);
	}
}

static void each_of_a_batch_has_its_own(void)
{
	struct homa_out out[WAYS];
	int count = WAYS;

	take_large(0);
	for (int way = 0; way < WAYS; way++)
		out[way] = request_by(way, 3000 - 200 * way);
	CHECK(!homa_exchange(client, out, &count, NULL, 0, 0));
	for (int way = WAYS - 1; way >= 0; way--) {
		CHECK_ERRNO(homa_recv(client, &response, 0), ETIME);
		CHECK(response.id == out[way].id && response.cookie == out[way].cookie);
	}
	expect_silence(server);
}

static void *read_late(void *unused)
{
	sleep(2);
	CHECK(!homa_recv(server, &request, 0));
	return NULL;
}

/* The batch's first message keeps the others from the kernel for two seconds. */
static void they_count_from_the_start_of_the_batch(void)
{
	struct homa_out out[] = {
		request_by(0, 0), request_by(ZERO_COPY, 10000), request_by(LONG, 10000)
	};
	int count = 3;
	pthread_t reader;

	take_large(0);
	set_send_memory(client, LONGEST - MAX);
	out[0].iov = NOISE(0, LONGEST);
	reader = start(read_late, NULL);
	CHECK(!homa_exchange(client, out, &count, NULL, 0, 0));
	pthread_join(reader, NULL);
	for (int i = 0; i < 2; i++) {
		CHECK_EQ(receive_beside(server, &request, client), 0);
		if (request.id != out[0].id + 1)
			CHECK_IN(homa_time_left(server, &request) / MS, 1, 8000 + SLACK_MS);
	}
}

static void a_send_that_waits_ends_too(void)
{
	struct homa_out out = request_by(LONG, 100);

	take_large(0);
	set_send_memory(client, 2 * MAX);
	out.iov = NOISE(0, LONGEST);
	CHECK_ERRNO(send_out(client, &out), ETIME);
	expect_silence(client);
	expect_silence(server);
}

/* Each signal starts the system call again, and must not start the deadline again. */
static void so_does_a_wait_for_send_memory(void)
{
	int signals = 1000;

	take_large(0);
	set_send_memory(client, 20000);
	CHECK(!homa_send(client, &to.sa, BYTES(0, 100000), 1, 0, NULL, 0));
	homa_on_signal(client, count_down, &signals);
	signal_often();
	for (int way = 0; way <= WAYS; way++) {
		struct homa_out out = request_by(way < WAYS ? way : LONG, 200);
		int64_t started = now_ms();

		CHECK_ERRNO(way < WAYS ? homa_invoke(client, &out, &response) :
					 send_out(client, &out), ETIME);
		CHECK_IN(now_ms() - started, 200, 200 + SLACK_MS);
	}
	CHECK(signals < 1000);
	CHECK_EQ(info(client).num_rpcs, 1);
}

static void it_may_pass_halfway_through_the_response(void)
{
	struct homa_out out = request_by(0, 2000);
	pthread_t thread;

	take_large(0);
	thread = start(stall_a_response, (void *)LONGEST);
	CHECK_ERRNO(homa_invoke(client, &out, &response), ETIME);
	pthread_join(thread, NULL);
	CHECK(mapped_bytes() >= LONGEST);
	CHECK(homa_recv(server, &request, 0) && request.kind == HOMA_SENT);
}

static void a_server_sees_the_time_left(void)
{
	struct homa_out reply = { .request = &request, .iov = BYTES(0, 1), .iovcnt = 1 };

	take_large(0);
	CHECK(!homa_send(client, &to.sa, BYTES(0, 1), 1, 0, NULL, 0));
	CHECK(!homa_recv(server, &request, 0));
	CHECK_EQ(homa_time_left(server, &request), HOMA_NO_DEADLINE);
	reply.timeout_ns = MS;
	CHECK_ERRNO(send_out(server, &reply), EINVAL);
	reply.timeout_ns = 0;
	CHECK(!send_out(server, &reply) && !homa_recv(client, &response, 0));
	CHECK_ERRNO(homa_time_left(client, &response), EINVAL);

	for (int way = 0; way < WAYS; way++) {
		struct homa_out out = request_by(way, 2000);
		int64_t started = now_ms();

		CHECK(!send_out(client, &out));
		CHECK_EQ(receive_beside(server, &request, client), 0);
		CHECK(!homa_release(server, &request));
		CHECK_IN(homa_time_left(server, &request) / MS + now_ms() - started,
			 2000 - 2, 2000 + SLACK_MS);
		CHECK_ERRNO(homa_recv(client, &response, 0), ETIME);
		expect_caller_gone(&request);
	}
}

static void and_that_its_caller_has_left(void)
{
	uint64_t id;

	CHECK(!homa_send(client, &to.sa, BYTES(0, 1), 1, 0, &id, 0));
	CHECK(!homa_recv(server, &request, 0) && !homa_abort(client, id, 0));
	expect_caller_gone(&request);

	for (int killed = 0; killed < 2; killed++) {
		pid_t child = fork_dependent();

		if (!child) {
			client = homa_open(AF_INET, 0, 1);
			CHECK_ERRNO(homa_call(client, &to.sa, BYTES(0, 1), 1, &response, 1000),
				    ETIMEDOUT);
			pause();
		}
		CHECK(!homa_recv(server, &request, 0) && homa_time_left(server, &request) > 0);
		if (killed)
			OK(kill(child, SIGKILL));
		else
			sleep(1);
		expect_caller_gone(&request);
		OK(kill(child, SIGKILL));
		OK(waitpid(child, NULL, 0));
	}
}

const struct test_case deadline_cases[] = {
	{ "invoke ends at its deadline, and is never read", invoke_ends_at_its_deadline },
	{ "a call within its deadline succeeds", a_call_in_time_succeeds },
	{ "each of a batch has its own deadline", each_of_a_batch_has_its_own },
	{ "they count from the start of the batch", they_count_from_the_start_of_the_batch },
	{ "a deadline ends a send that waits", a_send_that_waits_ends_too },
	{ "and a wait for send memory, through signals", so_does_a_wait_for_send_memory },
	{ "it may pass halfway through the response", it_may_pass_halfway_through_the_response },
	{ "a server sees the time left", a_server_sees_the_time_left },
	{ "and that its caller aborted, timed out or died", and_that_its_caller_has_left },
	{}
};
