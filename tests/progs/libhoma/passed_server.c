// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * An unprivileged server whose socket is its standard input, or comes through that.
 * It answers with its process id, except that a request of one byte stops it first.
 */
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>
#include <homa.h>

#include "../kit/assertions.h"

#define NOBODY	65534

static struct homa_socket *sock;

static int passed_descriptor(void)
{
	struct cmsghdr control[2];
	char byte;
	struct msghdr header = {
		.msg_iov = &(struct iovec){ &byte, 1 }, .msg_iovlen = 1,
		.msg_control = control, .msg_controllen = sizeof(control),
	};
	socklen_t size = sizeof(int);
	int family, fd;

	OK(getsockopt(STDIN_FILENO, SOL_SOCKET, SO_DOMAIN, &family, &size));
	if (family != AF_UNIX)
		return STDIN_FILENO;
	CHECK(recvmsg(STDIN_FILENO, &header, 0) == 1 && control->cmsg_type == SCM_RIGHTS);
	memcpy(&fd, &control[1], sizeof(fd));
	return fd;
}

static void drain(int signo)
{
	OK(homa_drain(sock));
}

int main(void)
{
	struct homa_msg request = {};
	pid_t self = getpid();

	CHECK(!setgid(NOBODY) && !setuid(NOBODY));
	/* A case that fails must not leave its port taken. */
	OK(prctl(PR_SET_PDEATHSIG, SIGKILL));
	CHECK(!homa_open(AF_INET, 1023, 1) && errno == EACCES);
	sock = homa_adopt(passed_descriptor(), 1, 0);
	CHECK(sock);
	signal(SIGTERM, drain);
	while (!TEMP_FAILURE_RETRY(homa_recv(sock, &request, 0))) {
		if (request.length == 1)
			raise(SIGSTOP);
		CHECK(!homa_reply(sock, &request, &(struct iovec){ &self, sizeof(self) }, 1, 0));
	}
	CHECK(errno == ESHUTDOWN && !request.id);
	return 0;
}
