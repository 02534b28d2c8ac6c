// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include "cases.h"

static __u64 words[(LONGEST + MAX) / sizeof(__u64)];

static void make_noise(void)
{
	__u64 state = 1;

	for (size_t i = 0; i < sizeof(words) / sizeof(*words); i++)
		words[i] = random_next(&state);
}

char *noise(size_t at)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, make_noise);
	return (char *)words + at;
}

void expect_noise(const struct homa_msg *msg, size_t at, size_t length)
{
	CHECK_EQ(msg->kind, HOMA_MESSAGE);
	CHECK_EQ(msg->error, 0);
	CHECK_EQ(homa_length(msg), length);
	CHECK(length <= MAX || msg->iovcnt == 1);
	CHECK_EQ(matching_bytes(msg->iov, msg->iovcnt, noise(at)), length);
}

void expect_placed(const struct homa_msg *msg, const struct iovec *place, size_t at, size_t length)
{
	CHECK_EQ(msg->kind, HOMA_PLACED);
	CHECK_EQ(msg->error, 0);
	CHECK_EQ(msg->iovcnt, 0);
	CHECK_EQ(homa_length(msg), length);
	CHECK(!memcmp(place->iov_base, noise(at), length));
}

struct iovec new_buffer(size_t size)
{
	struct iovec buffer = { calloc(1, size), size };

	CHECK(buffer.iov_base);
	return buffer;
}

void take_large(size_t limit)
{
	CHECK(!homa_take_large(client, limit) && !homa_take_large(server, limit));
}

void set_timeout(struct homa_socket *sock, int option, int ms)
{
	struct timeval limit = { ms / 1000, ms % 1000 * 1000 };

	CHECK(!setsockopt(homa_fd(sock), SOL_SOCKET, option, &limit, sizeof(limit)));
}

void set_send_memory(struct homa_socket *sock, int bytes)
{
	bytes /= 2;	/* which Linux doubles */
	CHECK(!setsockopt(homa_fd(sock), SOL_SOCKET, SO_SNDBUFFORCE, &bytes, sizeof(bytes)));
}

int send_out(struct homa_socket *sock, struct homa_out *out)
{
	int count = 1, ret = homa_exchange(sock, out, &count, NULL, 0, 0);

	CHECK_EQ(count, !ret);
	return ret;
}

uint64_t lend_request(struct homa_socket *sock, size_t at, size_t length, uint64_t cookie)
{
	struct homa_out out = {
		.to = &to.sa, .iov = NOISE(at, length), .iovcnt = 1,
		.flags = MSG_ZEROCOPY, .cookie = cookie,
	};

	CHECK(!send_out(sock, &out));
	CHECK(out.id && out.flags == MSG_ZEROCOPY);
	return out.id;
}

long mapped_bytes(void)
{
	FILE *maps = fopen("/proc/self/smaps", "r");
	long total = 0, kib = 0;
	char line[512];

	CHECK(maps);
	while (fgets(line, sizeof(line), maps)) {
		if (!strncmp(line, "Size:", 5))
			kib = atol(line + 5);
		else if (!strncmp(line, "VmFlags:", 8) && strstr(line, " hg"))
			total += kib * 1024;
	}
	fclose(maps);
	return total;
}

int receive_beside(struct homa_socket *sock, struct homa_msg *msg, struct homa_socket *other)
{
	struct pollfd both[] = { { homa_fd(sock), POLLIN, 0 }, { homa_fd(other), POLLIN, 0 } };
	struct homa_msg none = {};

	while (homa_recv(sock, msg, MSG_DONTWAIT)) {
		if (errno != EAGAIN)
			return errno;
		CHECK(poll(both, 2, 30000) > 0);
		if (!both[0].revents)
			CHECK_ERRNO(homa_recv(other, &none, MSG_DONTWAIT), EAGAIN);
	}
	return 0;
}

void expect_silence(struct homa_socket *sock)
{
	struct homa_msg none = {};

	set_timeout(sock, SO_RCVTIMEO, 200);
	CHECK_ERRNO(homa_recv(sock, &none, 0), EAGAIN);
	CHECK(!none.id);
	set_timeout(sock, SO_RCVTIMEO, 0);
}

pid_t fork_dependent(void)
{
	pid_t child = OK(fork());

	if (!child)
		OK(prctl(PR_SET_PDEATHSIG, SIGKILL));
	return child;
}

int64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * INT64_C(1000) + now.tv_nsec / MS;
}

struct homa_out request_by(int way, int timeout_ms)
{
	static char room[MAX + 1];
	static const struct iovec place = { room, sizeof(room) };
	static const struct iovec data[] = { { words, 100 }, { words, MAX + 1 } };

	noise(0);
	return (struct homa_out){
		.to = &to.sa, .iov = &data[!!(way & LONG)], .iovcnt = 1,
		.into = &place, .intocnt = !!(way & PLACED),
		.flags = way & ZERO_COPY ? MSG_ZEROCOPY : 0,
		.cookie = 100 + way, .timeout_ns = timeout_ms * MS,
	};
}

void expect_echo(const struct homa_msg *msg, const struct homa_out *out)
{
	CHECK(msg->id == out->id && msg->cookie == out->cookie);
	if (!out->intocnt) {
		expect_noise(msg, 0, out->iov->iov_len);
		return;
	}
	expect_placed(msg, out->into, 0, out->iov->iov_len);
	memset(out->into->iov_base, 0, out->iov->iov_len);
}

/* The wait is too short for the server to find out by asking. */
void expect_caller_gone(const struct homa_msg *msg)
{
	usleep(SLACK_MS * 1000);
	CHECK_EQ(homa_time_left(server, msg), 0);
	CHECK(!homa_reply(server, msg, BYTES(0, 1), 1, 0));
}

int count_down(void *signals)
{
	errno = EDOM;	/* as any real hook may */
	return --*(int *)signals;
}

void *stall_a_response(void *length)
{
	struct homa_out out = {
		.request = &request, .iov = NOISE(0, (uintptr_t)length), .iovcnt = 1,
		.flags = MSG_ZEROCOPY,
	};

	CHECK(!homa_recv(server, &request, 0) && !send_out(server, &out));
	return NULL;
}
