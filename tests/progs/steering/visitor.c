// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Speaks to $HOMA_AGENT without the library, to say what the library never would.
 *
 *   visitor join JOB RANK SIZE   says hello, and prints the order of each plan
 *   visitor bad                  checks that each kind of bad hello is refused
 *   visitor crowd COUNT          joins as so many ranks, prints how many were kept, and stays
 *   visitor churn                joins and leaves a job, over and over
 *   visitor loiter               connects often, says nothing, and checks which are kept
 *   visitor linger AGENT_PID     leaves the agent with sockets whose closing would wait
 */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>
#include <homa.h>

#include "assertions.h"
#include "steering.h"

#define PATIENCE_MS	20000

static int visit(void)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = OK(socket(AF_UNIX, SOCK_SEQPACKET, 0));

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", getenv("HOMA_AGENT") ?: "");
	OK(connect(fd, (void *)&address, sizeof(address)));
	return fd;
}

static int homa_socket(void)
{
	return OK(socket(AF_INET, SOCK_DGRAM, IPPROTO_HOMA));
}

/* Passes @copies of @passed, and closes it. */
static int say(int fd, const void *data, size_t size, int passed, int copies)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(2 * sizeof(int))];
	} control = { { CMSG_LEN(copies * sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };
	struct msghdr message = {
		.msg_iov = &(struct iovec) { (void *)data, size },
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = copies ? CMSG_SPACE(copies * sizeof(int)) : 0,
	};

	memcpy(CMSG_DATA(&control.header), (int[]) { passed, passed }, 2 * sizeof(int));
	OK(sendmsg(fd, &message, 0));
	close(passed);
	return fd;
}

static int greet(struct steering_hello hello, int passed)
{
	return say(visit(), &hello, sizeof(hello), passed, 1);
}

static bool is_cut_off(int fd, int timeout_ms)
{
	return OK(poll(&(struct pollfd) { fd, POLLRDHUP, 0 }, 1, timeout_ms));
}

static void join(char **words)
{
	struct steering_hello hello = { STEERING_VERSION, atoi(words[1]), atoi(words[2]), "" };
	static struct steering_plan message;
	ssize_t size;
	int fd;

	snprintf((char *)hello.job, sizeof(hello.job), "%s", words[0]);
	fd = greet(hello, homa_socket());
	while ((size = OK(recv(fd, &message, sizeof(message), 0)))) {
		CHECK_EQ(size, steering_plan_size(hello.size));
		CHECK_EQ(message.version, STEERING_VERSION);
		CHECK_EQ(message.reserved, 0);
		for (int i = 0; i < hello.size; i++)
			printf("%d%c", message.plan.order[i], i + 1 < hello.size ? ',' : '\n');
	}
}

#define REFUSED(fd)	CHECK(is_cut_off(fd, PATIENCE_MS))

static void bad(void)
{
	static struct steering_hello good[4096] = { { STEERING_VERSION, 0, 2, "" } };
	int kept = greet(*good, homa_socket());

	REFUSED(say(visit(), good, sizeof(*good) - 1, homa_socket(), 1));
	REFUSED(say(visit(), good, sizeof(*good) + 1, homa_socket(), 1));
	REFUSED(say(visit(), good, sizeof(good), homa_socket(), 1));
	REFUSED(say(visit(), good, 0, homa_socket(), 1));
	REFUSED(say(visit(), good, sizeof(*good), -1, 0));
	REFUSED(say(visit(), good, sizeof(*good), homa_socket(), 2));
	REFUSED(greet((struct steering_hello) { STEERING_VERSION + 1, 0, 2, "" }, homa_socket()));
	REFUSED(greet((struct steering_hello) { STEERING_VERSION, 2, 2, "" }, homa_socket()));
	REFUSED(greet((struct steering_hello) { STEERING_VERSION, 0, 1, "" }, homa_socket()));
	REFUSED(greet((struct steering_hello) { STEERING_VERSION, 0, HOMA_MAX_RANKS + 1, "" },
		      homa_socket()));
	REFUSED(greet(*good, OK(socket(AF_INET, SOCK_DGRAM, IPPROTO_UDP))));
	REFUSED(greet(*good, OK(socket(AF_INET, SOCK_RAW, IPPROTO_HOMA))));
	REFUSED(greet(*good, OK(open("/dev/null", O_RDONLY))));
	CHECK(!is_cut_off(kept, 0));
	REFUSED(say(kept, good, sizeof(*good), homa_socket(), 1));
}

/* The agent takes connections in order, so once it has refused a later one, it has judged all. */
static void wait_for_agent(void)
{
	for (int i = 0; i < 3; i++)
		REFUSED(say(visit(), "", 1, -1, 0));
}

static void crowd(int count)
{
	struct steering_hello hello = { STEERING_VERSION, 0, HOMA_MAX_RANKS, "crowd" };
	int fds[count], sock = homa_socket(), kept = 0;

	for (; hello.rank < count; hello.rank++)
		fds[hello.rank] = greet(hello, OK(dup(sock)));
	wait_for_agent();
	for (int i = 0; i < count; i++)
		kept += !is_cut_off(fds[i], 0);
	printf("%d\n", kept);
	pause();
}

static void churn(void)
{
	struct steering_hello hello = { STEERING_VERSION, 0, 2, "churn" };

	for (;;) {
		int fd = greet(hello, homa_socket());

		usleep(300000);
		close(fd);
		usleep(300000);
	}
}

static void loiter(void)
{
	int fds[200];

	for (int i = 0; i < 200; i++)
		fds[i] = visit();
	wait_for_agent();
	for (int i = 0; i < 100; i++)
		CHECK(is_cut_off(fds[i], 0));
	CHECK(!is_cut_off(fds[199], 0));
}

/* Its peer never reads, so its data never leaves. */
static int lingering_socket(void)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) }, {} };
	int door = OK(socket(AF_INET, SOCK_STREAM, 0)), fd = OK(socket(AF_INET, SOCK_STREAM, 0));
	socklen_t size = sizeof(address);
	static char data[65536];

	OK(bind(door, (void *)&address, size));
	OK(listen(door, 1));
	OK(getsockname(door, (void *)&address, &size));
	OK(connect(fd, (void *)&address, size));
	while (send(fd, data, sizeof(data), MSG_DONTWAIT) > 0)
		continue;
	OK(setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger) { 1, 600 },
		      sizeof(struct linger)));
	return fd;
}

/* The agent is stopped meanwhile, so that it has the last reference to each. */
static void linger(pid_t agent)
{
	struct steering_hello hello = { STEERING_VERSION, 0, 2, "" };

	OK(kill(agent, SIGSTOP));
	greet(hello, lingering_socket());
	say(greet(hello, homa_socket()), "", 1, lingering_socket(), 1);
	OK(kill(agent, SIGCONT));
	wait_for_agent();
}

int main(int argc, char **argv)
{
	setlinebuf(stdout);
	if (argc == 5 && !strcmp(argv[1], "join"))
		join(argv + 2);
	else if (argc == 3 && !strcmp(argv[1], "crowd"))
		crowd(atoi(argv[2]));
	else if (argc == 3 && !strcmp(argv[1], "linger"))
		linger(atoi(argv[2]));
	else if (argc == 2 && !strcmp(argv[1], "loiter"))
		loiter();
	else if (argc == 2 && !strcmp(argv[1], "churn"))
		churn();
	else if (argc == 2 && !strcmp(argv[1], "bad"))
		bad();
	else
		FAIL("see the top of visitor.c for usage");
	return 0;
}
