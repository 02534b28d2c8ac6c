// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A launcher that binds a privileged port, and passes its socket to passed_server. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cases.h"

#define LOW_PORT	700
#define SERVER		"tests/progs/libhoma/passed_server"

static int listen_on_low_port(void)
{
	int fd = OK(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, IPPROTO_HOMA));

	to.in4.sin_port = htons(LOW_PORT);
	OK(bind(fd, &to.sa, sizeof(to.in4)));
	return fd;
}

static pid_t launch(int input)
{
	pid_t child = OK(fork());

	if (!child) {
		OK(dup2(input, STDIN_FILENO));
		OK(execl(SERVER, SERVER, NULL));
	}
	return child;
}

static void expect_status(pid_t child, int expected)
{
	int status;

	OK(waitpid(child, &status, WUNTRACED));
	CHECK_EQ(status, expected);
}

static void stop(pid_t child)
{
	OK(kill(child, SIGTERM));
	expect_status(child, 0);
}

static void ask(size_t length)
{
	CHECK(!homa_send(client, &to.sa, NOISE(0, length), 1, 0, NULL, 0));
}

static void expect_answer(pid_t child)
{
	pid_t from = 0;

	CHECK(!homa_recv(client, &response, 0));
	homa_copy(&response, 0, &from, sizeof(from));
	CHECK_EQ(from, child);
}

static bool is_wanted(int fd, int timeout_ms)
{
	return OK(poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, timeout_ms));
}

static void adopt_checks_and_closes_its_descriptor(void)
{
	int fd = listen_on_low_port(), next_fd = OK(dup(0));
	int file = OK(open("/dev/null", O_RDONLY)), udp = OK(socket(AF_INET, SOCK_DGRAM, 0));

	close(next_fd);
	CHECK(!homa_adopt(-1, 0, 0) && errno == EBADF);
	CHECK(!homa_adopt(file, 0, 0) && errno == ENOTSOCK);
	CHECK(!homa_adopt(udp, 0, 0) && errno == EPROTOTYPE);
	CHECK(!homa_adopt(fd, 0, MAX - 1) && errno == EINVAL);
	CHECK(!homa_adopt(fd, SIZE_MAX, 0) && errno == ENOMEM);
	CHECK_EQ(dup(0), next_fd);

	server = homa_adopt(fd, 1, LARGE);
	CHECK(server && fcntl(homa_fd(server), F_GETFD) == FD_CLOEXEC);
	CHECK_ERRNO(fcntl(fd, F_GETFD), EBADF);
	CHECK_ERRNO(homa_call(client, &to.sa, NOISE(0, LARGE + 1), 1, &response, FOREVER),
		    EMSGSIZE);
	ask(LARGE);
	CHECK(!homa_recv(server, &request, 0));
	expect_noise(&request, 0, LARGE);
}

/* The wait is longer than a silent peer is given. */
static void a_server_starts_on_demand(void)
{
	int fd = listen_on_low_port();

	for (size_t length = 100; length <= LARGE; length += LARGE - 100) {
		pid_t child;

		CHECK(!is_wanted(fd, 2000));
		ask(length);
		CHECK(is_wanted(fd, 1000));
		sleep(12);
		child = launch(fd);
		expect_answer(child);
		stop(child);
	}
}

static void send_descriptor(int channel, int fd)
{
	struct cmsghdr control[2] = { {
		.cmsg_len = CMSG_LEN(sizeof(fd)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS,
	} };
	struct msghdr header = {
		.msg_iov = BYTES(0, 1), .msg_iovlen = 1,
		.msg_control = control, .msg_controllen = CMSG_SPACE(sizeof(fd)),
	};

	memcpy(&control[1], &fd, sizeof(fd));
	OK(sendmsg(channel, &header, 0));
}

static void the_socket_may_come_in_a_message(void)
{
	int channel[2], fd;
	pid_t child;

	OK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel));
	child = launch(channel[0]);
	fd = listen_on_low_port();
	ask(LARGE);
	send_descriptor(channel[1], fd);
	close(fd);
	expect_answer(child);
	stop(child);
	CHECK_ERRNO(homa_call(client, &to.sa, BYTES(0, 2), 1, &response, FOREVER), ENOTCONN);
}

static void a_restart_loses_nothing(void)
{
	int fd = listen_on_low_port();
	pid_t old = launch(fd), successor;

	ask(1);
	expect_status(old, W_STOPCODE(SIGSTOP));
	ask(LARGE);
	usleep(100000);
	OK(kill(old, SIGTERM));
	OK(kill(old, SIGCONT));
	expect_answer(old);
	ask(100);
	expect_answer(old);
	expect_status(old, 0);

	CHECK(is_wanted(fd, 5000));
	successor = launch(fd);
	expect_answer(successor);
	stop(successor);
}

static void a_kill_loses_only_what_was_taken(void)
{
	int fd = listen_on_low_port();
	pid_t child = launch(fd);

	ask(1);
	expect_status(child, W_STOPCODE(SIGSTOP));
	OK(kill(child, SIGKILL));
	expect_status(child, SIGKILL);
	CHECK_ERRNO(homa_recv(client, &response, 0), ECONNRESET);

	ask(100);
	CHECK(is_wanted(fd, 5000));
	child = launch(fd);
	expect_answer(child);
	stop(child);
}

const struct test_case activation_cases[] = {
	{ "adopt checks and closes its descriptor", adopt_checks_and_closes_its_descriptor },
	{ "an unprivileged server starts on demand, on a low port", a_server_starts_on_demand },
	{ "its socket may come by SCM_RIGHTS", the_socket_may_come_in_a_message },
	{ "a restart behind a launcher loses nothing", a_restart_loses_nothing },
	{ "a kill loses only what the server had taken", a_kill_loses_only_what_was_taken },
	{}
};
