// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * What libhoma(3) promises. Lists its cases, or runs the one that is named. Those
 * behind --service measure time, and so need the instruction clock.
 */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cases.h"

struct homa_socket *client, *server;
struct homa_msg request, response;
union homa_addr to;

struct homa_info info(const struct homa_socket *sock)
{
	struct homa_info result = {};

	CHECK(!ioctl(homa_fd(sock), HOMAIOCINFO, &result));
	return result;
}

void expect_bytes(const struct homa_msg *msg, size_t at, size_t length)
{
	size_t total = 0;

	for (int i = 0; i < msg->iovcnt; i++)
		total += msg->iov[i].iov_len;
	CHECK_EQ(msg->length, length);
	CHECK_EQ(total, length);
	CHECK_EQ(matching_bytes(msg->iov, msg->iovcnt, pattern(at)), length);
}

void *echo(void *unused)
{
	struct homa_msg msg = {};

	while (!homa_recv(server, &msg, 0))
		CHECK(!homa_reply(server, &msg, msg.iov, msg.iovcnt, 0));
	CHECK(errno == ESHUTDOWN && !msg.id);
	return NULL;
}

pthread_t start(void *(*function)(void *), void *argument)
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, function, argument));
	return thread;
}

static void failed_opens_leak_nothing(void)
{
	int next_fd = dup(0);

	close(next_fd);
	CHECK(!homa_open(AF_UNIX, 0, 0) && errno == EAFNOSUPPORT);
	CHECK(!homa_open(AF_INET6, PORT, 0) && errno == EADDRINUSE);
	CHECK(!homa_open(AF_INET, HOMA_MIN_DEFAULT_PORT, 0) && errno == EINVAL);
	CHECK(!homa_open(AF_INET, 0, SIZE_MAX) && errno == ENOMEM);
	CHECK(dup(0) == next_fd);
	CHECK(fcntl(homa_fd(client), F_GETFD) == FD_CLOEXEC);
	homa_close(NULL);
}

/* These add up to more than either pool. */
static void calls_echo_and_recycle_the_pool(void)
{
	static const size_t sizes[] = { 1, 65535, 65536, 65537, MAX, MAX, MAX };

	start(echo, NULL);
	for (size_t i = 0; i < sizeof(sizes) / sizeof(*sizes); i++) {
		CHECK(!homa_call(client, &to.sa, BYTES(i, sizes[i]), 1, &response, FOREVER));
		expect_bytes(&response, i, sizes[i]);
		CHECK(!homa_is_request(&response));
		CHECK(response.iovcnt == 1 || sizes[i] > HOMA_BPAGE_SIZE);
	}
}

static void a_response_can_be_the_next_request(void)
{
	start(echo, NULL);
	CHECK(!homa_call(client, &to.sa, BYTES(0, 70000), 1, &response, FOREVER));
	CHECK(!homa_call(client, &response.peer.sa, response.iov, response.iovcnt,
			 &response, FOREVER));
	expect_bytes(&response, 0, 70000);
}

static void copy_crosses_pieces_and_stops_at_the_end(void)
{
	static char copy[MAX];

	CHECK(!homa_send(client, &to.sa, BYTES(0, 140000), 1, 0, NULL, 0));
	CHECK(!homa_recv(server, &request, 0));
	CHECK(homa_copy(&request, 65530, copy, 65550) == 65550);
	CHECK(!memcmp(copy, pattern(0) + 65530, 65550));
	CHECK(!copy[65550] && pattern(0)[65530 + 65550]);
	CHECK(homa_copy(&request, 139990, copy, SIZE_MAX) == 10);
	CHECK(!memcmp(copy, pattern(0) + 139990, 10));
	CHECK(!homa_copy(&request, 140000, copy, 1));
	CHECK(!homa_copy(&request, SIZE_MAX, copy, 1));
}

static void release_frees_space_and_keeps_the_request(void)
{
	uint64_t empty = info(server).bpool_avail_bytes, id;

	CHECK(!homa_send(client, &to.sa, BYTES(0, 2 * HOMA_BPAGE_SIZE), 1, 77, &id, 0));
	CHECK(!homa_recv(server, &request, 0) && homa_is_request(&request));
	CHECK(info(server).bpool_avail_bytes < empty);
	CHECK(!homa_release(server, &request) && !homa_release(server, &request));
	CHECK(info(server).bpool_avail_bytes == empty);

	CHECK(!homa_reply(server, &request, BYTES(5, 9), 1, 0));
	CHECK(!homa_recv(client, &response, 0));
	CHECK(response.id == id && response.cookie == 77);
	CHECK(response.peer.in4.sin_port == htons(PORT));
	expect_bytes(&response, 5, 9);
	CHECK_ERRNO(homa_reply(client, &response, BYTES(0, 1), 1, 0), EINVAL);
}

static void failures_name_their_rpc(void)
{
	uint64_t id;

	CHECK(!homa_send(client, &to.sa, BYTES(0, 1), 1, 11, &id, 0));
	CHECK(!homa_abort(client, id, ECANCELED));
	CHECK_ERRNO(homa_recv(client, &response, 0), ECANCELED);
	CHECK(response.id == id && response.cookie == 11);
	CHECK_ERRNO(homa_recv(client, &response, MSG_DONTWAIT), EAGAIN);
	CHECK(!response.id);

	to.in4.sin_port = htons(PORT + 1);
	CHECK(!homa_send(client, &to.sa, BYTES(0, 1), 1, 22, &id, 0));
	CHECK_ERRNO(homa_recv(client, &response, 0), ENOTCONN);
	CHECK(response.id == id && response.cookie == 22 && !response.length);
	CHECK_ERRNO(homa_call(client, &to.sa, BYTES(0, 1), 1, &response, FOREVER), ENOTCONN);
}

static void bad_arguments_start_nothing(void)
{
	CHECK_ERRNO(homa_send(client, &to.sa, BYTES(0, 0), 1, 0, NULL, 0), EINVAL);
	CHECK_ERRNO(homa_send(client, &to.sa, BYTES(0, 1), 1, 0, NULL, MSG_MORE), EINVAL);
	CHECK_ERRNO(homa_send(client, NULL, BYTES(0, 1), 1, 0, NULL, 0), EINVAL);
	CHECK_ERRNO(homa_call(client, &to.sa, BYTES(0, 0), 1, &response, 0), EINVAL);
	CHECK_ERRNO(homa_recv(client, &response, MSG_PEEK), EINVAL);
	request.peer = to;
	CHECK_ERRNO(homa_reply(client, &request, BYTES(0, 1), 1, 0), EINVAL);
	CHECK(!info(client).num_rpcs);
}

static void ignore(int signo)
{
}

void signal_often(void)
{
	struct itimerval often = { { 0, 20000 }, { 0, 20000 } };
	struct sigaction action = { .sa_handler = ignore };

	CHECK(!sigaction(SIGALRM, &action, NULL) && !setitimer(ITIMER_REAL, &often, NULL));
}

static void a_call_times_out_through_signals(void)
{
	signal_often();
	CHECK_ERRNO(homa_call(client, &to.sa, BYTES(0, 1), 1, &response, 200), ETIMEDOUT);
	CHECK(!info(client).num_rpcs);
}

static void a_call_times_out_without_send_memory(void)
{
	int bytes = 10000;

	CHECK(!setsockopt(homa_fd(client), SOL_SOCKET, SO_SNDBUF, &bytes, sizeof(bytes)));
	CHECK(!homa_send(client, &to.sa, BYTES(0, 100000), 1, 0, NULL, 0));
	CHECK_ERRNO(homa_send(client, &to.sa, BYTES(0, 1), 1, 0, NULL, MSG_DONTWAIT), EAGAIN);
	CHECK_ERRNO(homa_call(client, &to.sa, BYTES(0, 1), 1, &response, 50), ETIMEDOUT);
	CHECK(info(client).num_rpcs == 1);
}

static void the_socket_s_own_time_limits_apply(void)
{
	set_timeout(server, SO_RCVTIMEO, 30);
	CHECK_ERRNO(homa_recv(server, &request, 0), EAGAIN);
	CHECK(!fcntl(homa_fd(client), F_SETFL, O_NONBLOCK));
	CHECK_ERRNO(homa_recv(client, &response, 0), EAGAIN);

	/* A call has a limit of its own. */
	set_timeout(server, SO_RCVTIMEO, 0);
	start(echo, NULL);
	CHECK(!homa_call(client, &to.sa, BYTES(0, MAX), 1, &response, FOREVER));
}

static void *call_often(void *first)
{
	size_t at = (uintptr_t)first;
	struct homa_msg msg = {};

	for (size_t i = 0; i < 25; i++) {
		CHECK(!homa_call(client, &to.sa, BYTES(at + i, 1 + 500 * i), 1, &msg, FOREVER));
		expect_bytes(&msg, at + i, 1 + 500 * i);
	}
	return NULL;
}

static void threads_share_sockets(void)
{
	pthread_t callers[THREADS], servers[THREADS];

	for (uintptr_t i = 0; i < THREADS; i++) {
		servers[i] = start(echo, NULL);
		callers[i] = start(call_often, (void *)(1000 * i));
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(callers[i], NULL);
	CHECK(!shutdown(homa_fd(server), SHUT_RDWR));
	for (int i = 0; i < THREADS; i++)
		pthread_join(servers[i], NULL);
}

static void a_child_keeps_a_message_that_its_parent_releases(void)
{
	int status, done[2];
	char byte;

	CHECK(!pipe(done));
	CHECK(!homa_send(client, &to.sa, BYTES(0, 1000), 1, 0, NULL, 0));
	CHECK(!homa_recv(server, &request, 0));
	if (!fork()) {
		close(done[1]);
		CHECK(!read(done[0], &byte, 1));
		expect_bytes(&request, 0, 1000);
		_exit(0);
	}
	CHECK(!homa_release(server, &request));
	CHECK(!homa_send(client, &to.sa, BYTES(1, 1000), 1, 0, NULL, 0));
	CHECK(!homa_recv(server, &request, 0));
	close(done[1]);
	CHECK(wait(&status) > 0 && !status);
}

/* C libraries count CPUs in different ways, so libhoma's count may be below the kernel's. */
static void the_least_pool_ignores_the_count_of_cpus(void)
{
	struct homa_rcvbuf_args pool = { .length = 2 * HOMA_MAX_BPAGES * HOMA_BPAGE_SIZE };
	int fd = socket(AF_INET, SOCK_DGRAM, IPPROTO_HOMA);
	void *memory = aligned_alloc(HOMA_BPAGE_SIZE, pool.length);

	pool.start = (uintptr_t)memory;
	CHECK(!setsockopt(fd, IPPROTO_HOMA, SO_HOMA_RCVBUF, &pool, sizeof(pool)));
	close(fd);
	free(memory);
}

static void set_link_mbps(const char *value)
{
	int fd = open("/proc/sys/net/homa/link_mbps", O_WRONLY);

	CHECK(write(fd, value, strlen(value)) > 0 && !close(fd));
}

static void restore_link(void)
{
	set_link_mbps("0");
}

/* On a slow link, long requests are copied in parts by whichever worker is woken. */
static void forked_workers_share_a_socket(void)
{
	pid_t workers[2];

	set_link_mbps("100");
	atexit(restore_link);
	for (int i = 0; i < 2; i++) {
		workers[i] = fork();
		CHECK(workers[i] >= 0);
		if (!workers[i]) {
			echo(NULL);
			_exit(0);
		}
	}
	for (size_t i = 0; i < 8; i++) {
		CHECK(!homa_call(client, &to.sa, BYTES(i, MAX), 1, &response, FOREVER));
		expect_bytes(&response, i, MAX);
	}
	CHECK(!shutdown(homa_fd(server), SHUT_RDWR));
	for (int i = 0; i < 2; i++)
		CHECK(waitpid(workers[i], NULL, 0) == workers[i]);
}

static const struct test_case cases[] = {
	{ "failed opens leak nothing", failed_opens_leak_nothing },
	{ "calls echo, and recycle the pool", calls_echo_and_recycle_the_pool },
	{ "a response can be the next request", a_response_can_be_the_next_request },
	{ "copy crosses pieces", copy_crosses_pieces_and_stops_at_the_end },
	{ "a released request can be answered", release_frees_space_and_keeps_the_request },
	{ "failures name their RPC", failures_name_their_rpc },
	{ "bad arguments start nothing", bad_arguments_start_nothing },
	{ "a call times out through signals", a_call_times_out_through_signals },
	{ "a call times out without send memory", a_call_times_out_without_send_memory },
	{ "O_NONBLOCK and SO_RCVTIMEO apply", the_socket_s_own_time_limits_apply },
	{ "threads share sockets", threads_share_sockets },
	{ "a child keeps its parent's message", a_child_keeps_a_message_that_its_parent_releases },
	{ "the least pool ignores the count of CPUs", the_least_pool_ignores_the_count_of_cpus },
	{ "forked workers share a socket", forked_workers_share_a_socket },
	{}
};

static void set_up(void)
{
	to.in4.sin_family = AF_INET;
	to.in4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	to.in4.sin_port = htons(PORT);
	client = homa_open(AF_INET, 0, 1);
	server = homa_open(AF_INET, PORT, 1);
	CHECK(client && server);
}

int main(int argc, char **argv)
{
	const struct test_case *tables[] = {
		cases, large_cases, lending_cases, batch_cases, intake_cases, ioctl_cases, NULL
	};
	const struct test_case *service[] = {
		deadline_cases, signal_cases, drain_cases, activation_cases, NULL
	};

	if (argc > 1 && !strcmp(argv[1], "--service"))
		return run_case(service, set_up, argv[2]);
	return run_case(tables, set_up, argv[1]);
}
