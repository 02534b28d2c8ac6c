// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The library's system calls, seen by standing in for the C library's ioctl(). */
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cases.h"

static __thread int ioctls;
static bool old_module;

int ioctl(int fd, unsigned long command, ...)
{
	va_list rest;
	void *args;

	va_start(rest, command);
	args = va_arg(rest, void *);
	va_end(rest);
	ioctls++;
	if (old_module && command == HOMAIOCEXCHANGE) {
		errno = EINVAL;
		return -1;
	}
	return syscall(SYS_ioctl, fd, command, args);
}

static void short_rpcs_take_one_system_call(void)
{
	struct homa_out out[3] = { request_by(0, 30000) };
	int count = 3;

	take_large(0);
	start(echo, NULL);
	ioctls = 0;
	CHECK(!homa_call(client, &to.sa, BYTES(0, 100), 1, &response, FOREVER));
	CHECK(!homa_call(client, &to.sa, BYTES(0, 100), 1, &response, 30000));
	CHECK(!homa_invoke(client, out, &response));
	CHECK_EQ(ioctls, 3);
	for (int i = 0; i < count; i++)
		out[i] = (struct homa_out){ .to = &to.sa, .iov = response.iov, .iovcnt = 1 };
	CHECK_EQ(homa_exchange(client, out, &count, &response, 1, 0), 1);
	CHECK_EQ(ioctls, 4);
}

static void use_old_module(void)
{
	old_module = true;
	homa_close(client);
	homa_close(server);
	client = homa_open(AF_INET, 0, 1);
	server = homa_open(AF_INET, PORT, 1);
	CHECK(client && server);
}

static void an_old_module_carries_what_it_can(void)
{
	struct homa_out out = { .to = &to.sa, .iov = BYTES(7, 9), .iovcnt = 1, .cookie = 3 };
	int count = 1;

	use_old_module();
	CHECK_ERRNO(homa_call(client, &to.sa, BYTES(0, 1), 1, &response, 50), ETIMEDOUT);
	CHECK(!info(client).num_rpcs);

	start(echo, NULL);
	for (int i = 0; i < 4; i++) {
		CHECK(!homa_call(client, &to.sa, BYTES(i, MAX), 1, &response, FOREVER));
		expect_bytes(&response, i, MAX);
	}
	CHECK_EQ(homa_exchange(client, &out, &count, &response, 1, 0), 1);
	CHECK(response.id == out.id && response.cookie == 3);
	expect_bytes(&response, 7, 9);

	CHECK_ERRNO(homa_take_large(client, 0), EOPNOTSUPP);
	CHECK_ERRNO(homa_send(client, &to.sa, BYTES(0, MAX + 1), 1, 0, NULL, 0), EMSGSIZE);
	to.in4.sin_port = htons(PORT + 1);
	CHECK(!send_out(client, &out));
	CHECK_ERRNO(homa_recv(client, &response, 0), ENOTCONN);
	CHECK(response.id == out.id);
	out.flags = MSG_ZEROCOPY;
	CHECK_ERRNO(send_out(client, &out), EOPNOTSUPP);
}

static void and_refuses_what_it_cannot(void)
{
	struct homa_out out = request_by(0, 30000);

	use_old_module();
	CHECK_ERRNO(homa_invoke(client, &out, &response), EOPNOTSUPP);
	CHECK_ERRNO(send_out(client, &out), EOPNOTSUPP);
	CHECK(!info(client).num_rpcs);
	CHECK_ERRNO(homa_drain(server), EOPNOTSUPP);
	CHECK(!homa_adopt(homa_fd(server), 0, 0) && errno == EOPNOTSUPP);
	CHECK(!homa_send(client, &to.sa, BYTES(0, 1), 1, 0, NULL, 0));
	CHECK(!homa_recv(server, &request, 0));
	CHECK_ERRNO(homa_time_left(server, &request), EOPNOTSUPP);
}

static void *free_memory_then_echo(void *unused)
{
	usleep(100000);
	CHECK(!homa_abort(client, 0, 0));
	return echo(NULL);
}

static void only_a_real_signal_cancels_there(void)
{
	struct homa_out out = request_by(0, 0);

	use_old_module();
	signal_often();
	CHECK_ERRNO(homa_invoke(client, &out, &response), EINTR);
	alarm(0);
	CHECK(!info(client).num_rpcs);

	set_send_memory(client, 20000);
	CHECK(!homa_send(client, &to.sa, BYTES(0, 100000), 1, 0, NULL, 0));
	CHECK_ERRNO(homa_call(client, &to.sa, BYTES(0, 1), 1, &response, 50), ETIMEDOUT);
	start(free_memory_then_echo, NULL);
	CHECK(!homa_invoke(client, &out, &response));
	expect_echo(&response, &out);
}

const struct test_case ioctl_cases[] = {
	{ "short RPCs take one system call", short_rpcs_take_one_system_call },
	{ "an old module carries what it can", an_old_module_carries_what_it_can },
	{ "and refuses what it cannot", and_refuses_what_it_cannot },
	{ "only a real signal cancels a call there", only_a_real_signal_cancels_there },
	{}
};
