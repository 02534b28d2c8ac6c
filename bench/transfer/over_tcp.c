// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Both ends know each message's length, so TCP pays nothing for framing. */
#include <err.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <time.h>

#include <linux/errqueue.h>

#include "transfer.h"

bool low_water;

static int listener, fd = -1;

static void set_option(int socket, int level, int name, int value)
{
	if (setsockopt(socket, level, name, &value, sizeof(value)))
		err(1, "socket option %d", name);
}

static void await(short events)
{
	struct pollfd wanted = { .fd = fd, .events = events };

	if (poll(&wanted, 1, -1) < 0)
		err(1, "poll");
}

static int open_stream(const union homa_addr *address)
{
	int stream = socket(address->sa.sa_family, SOCK_STREAM, 0);

	if (stream < 0)
		err(1, "socket");
	set_option(stream, IPPROTO_TCP, TCP_NODELAY, 1);
	return stream;
}

static void tcp_connect(const union homa_addr *server)
{
	fd = open_stream(server);
	if (connect(fd, &server->sa, sizeof(*server)))
		err(1, "connect");
}

static void zerocopy_connect(const union homa_addr *server)
{
	tcp_connect(server);
	set_option(fd, SOL_SOCKET, SO_ZEROCOPY, 1);
}

static char send_and_wait(const char *data, size_t length, int flags)
{
	char answer;

	if (send(fd, data, length, flags) != (ssize_t)length)
		err(1, "send");
	if (recv(fd, &answer, 1, 0) != 1)
		err(1, "recv");
	return answer;
}

static char tcp_call(const char *data, size_t length)
{
	return send_and_wait(data, length, 0);
}

static char zerocopy_call(const char *data, size_t length)
{
	char control[CMSG_SPACE(sizeof(struct sock_extended_err) + sizeof(union homa_addr))];
	struct msghdr notice = { .msg_control = control, .msg_controllen = sizeof(control) };
	char answer = send_and_wait(data, length, MSG_ZEROCOPY);

	while (recvmsg(fd, &notice, MSG_ERRQUEUE) < 0) {
		if (errno != EAGAIN)
			err(1, "waiting for the buffer");
		await(POLLERR);
	}
	return answer;
}

static void tcp_listen(const union homa_addr *address)
{
	listener = open_stream(address);
	if (bind(listener, &address->sa, sizeof(*address)) || listen(listener, 1))
		err(1, "listen");
}

/* The mark may never exceed what is still to come, so its steps divide the message. */
static size_t step_for(size_t length)
{
	return length % 500000 ? length : 500000;
}

static void tcp_receive(char *data, size_t length)
{
	size_t step = low_water ? step_for(length) : length;
	static size_t mark = 1;

	if (fd < 0)
		fd = accept(listener, NULL, NULL);
	if (low_water && mark != step) {
		mark = step;
		set_option(fd, SOL_SOCKET, SO_RCVLOWAT, mark);
	}
	for (size_t done = 0; done < length; done += step) {
		if (low_water)
			await(POLLIN);
		if (recv(fd, data + done, step, MSG_WAITALL) != (ssize_t)step)
			err(1, "recv");
	}
}

static void tcp_reply(char answer)
{
	if (send(fd, &answer, 1, 0) != 1)
		err(1, "send");
}

const struct method tcp_copying = {
	"tcp", tcp_connect, tcp_call, tcp_listen, tcp_receive, tcp_reply
};

const struct method tcp_zerocopy = {
	"tcp-zerocopy", zerocopy_connect, zerocopy_call, tcp_listen, tcp_receive, tcp_reply
};
