// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A rank can pass any file, and closing one waits for its file system, which may be the rank's
 * own. Not even SIGKILL ends that wait. So the file never enters the agent's table of
 * descriptors: a thread with a table of its own peeks at it, and the agent then drops it unseen.
 */
#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>
#include <homa.h>

#include "hello.h"

struct errand {
	int connection;
	struct greeting *greeting;
	sem_t done;
};

/* Returns -1 if @fd is not a socket. */
static int socket_option(int fd, int name)
{
	socklen_t size = sizeof(int);
	int value;

	return getsockopt(fd, SOL_SOCKET, name, &value, &size) ? -1 : value;
}

static bool is_homa_socket(int fd)
{
	int family = socket_option(fd, SO_DOMAIN);

	return (family == AF_INET || family == AF_INET6) &&
	       socket_option(fd, SO_TYPE) == SOCK_DGRAM &&
	       socket_option(fd, SO_PROTOCOL) == IPPROTO_HOMA;
}

static const char *judge(struct greeting *greeting, int passed)
{
	const struct steering_hello *hello = &greeting->hello;
	socklen_t size = sizeof(greeting->tenant);

	if (hello->version != STEERING_VERSION)
		return "its library is of another version";
	if (hello->rank >= hello->size || hello->size < 2 || hello->size > HOMA_MAX_RANKS)
		return "its rank or its job's size is out of range";
	if (!is_homa_socket(passed))
		return "it passed no Homa socket";
	if (getsockopt(passed, IPPROTO_HOMA, SO_HOMA_TENANT, greeting->tenant, &size))
		return "the loaded homa module is too old to name its tenant";
	greeting->ipv4 = socket_option(passed, SO_DOMAIN) == AF_INET;
	return NULL;
}

/* Returns what was passed, or -1. */
static int peek(int connection, struct greeting *greeting)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(int))];
	} control = {};
	struct msghdr message = {
		.msg_iov = &(struct iovec) { &greeting->hello, sizeof(greeting->hello) },
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = CMSG_LEN(sizeof(int)),	/* no room for a second */
	};
	ssize_t length = recvmsg(connection, &message, MSG_PEEK);
	int passed = -1;

	if (control.header.cmsg_type == SCM_RIGHTS)
		memcpy(&passed, CMSG_DATA(&control.header), sizeof(passed));
	if (length == sizeof(greeting->hello) && !(message.msg_flags & (MSG_TRUNC | MSG_CTRUNC)))
		greeting->fault = judge(greeting, passed);
	else
		greeting->fault = "its hello is malformed";
	return passed;
}

static void *run_errand(void *data)
{
	struct errand *errand = data;
	int passed = -1;

	if (!close_range(errand->connection + 1, ~0U, CLOSE_RANGE_UNSHARE)) {
		close_range(0, errand->connection - 1, 0);
		passed = peek(errand->connection, errand->greeting);
		close(errand->connection);
	}
	/* The message still holds a socket, so closing that cannot wait. */
	if (socket_option(passed, SO_TYPE) >= 0) {
		close(passed);
		passed = -1;
	}
	errand->greeting->has_closer = passed >= 0;
	sem_post(&errand->done);
	if (passed >= 0)
		close(passed);
	return NULL;
}

bool read_hello(int connection, struct greeting *greeting)
{
	struct errand errand = { .connection = connection, .greeting = greeting };
	pthread_attr_t attributes;
	sigset_t all;

	*greeting = (struct greeting) { .fault = "the agent is short of memory or threads" };
	sem_init(&errand.done, false, 0);
	sigfillset(&all);
	pthread_attr_init(&attributes);
	pthread_attr_setsigmask_np(&attributes, &all);
	if (!pthread_create(&greeting->closer, &attributes, run_errand, &errand)) {
		TEMP_FAILURE_RETRY(sem_wait(&errand.done));
		if (!greeting->has_closer)
			pthread_join(greeting->closer, NULL);
	}
	pthread_attr_destroy(&attributes);
	sem_destroy(&errand.done);
	return recv(connection, &(char) { 0 }, 1, 0) > 0;
}
