// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Echo over TCP and UDP. Both ends know the size, which spares TCP any framing. */
#include <err.h>
#include <limits.h>
#include <netinet/tcp.h>
#include <stddef.h>
#include <sys/epoll.h>

#include "echo.h"

static char message[HOMA_MAX_MESSAGE_LENGTH];
static int sockets[ECHO_MAX_PEERS];
static int num_sockets;
static int epoll_fd;

static void tune_tcp(int fd)
{
	int on = 1;

	if (setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)))
		err(1, "TCP_NODELAY");
}

static void transmit(long serial)
{
	if (send(sockets[serial % num_sockets], message, opt.size, 0) != opt.size)
		err(1, "send");
}

static void receive(long serial)
{
	ssize_t length = recv(sockets[serial % num_sockets], message, opt.size, MSG_WAITALL);

	if (length < 0)
		err(1, "recv");
	if (length != opt.size)
		errx(1, "expected %d bytes but got %zd", opt.size, length);
}

static void accept_all(void)
{
	int listener = bound_socket(SOCK_STREAM, 0, &opt.server);

	num_sockets = opt.peers * opt.outstanding;
	if (listen(listener, num_sockets))
		err(1, "listen");
	announce_ready();
	for (int i = 0; i < num_sockets; i++) {
		sockets[i] = accept(listener, NULL, NULL);
		if (sockets[i] < 0)
			err(1, "accept");
		tune_tcp(sockets[i]);
	}
}

/* Connections are served in the order of the client's calls, so without epoll. */
static void tcp_serve(void)
{
	accept_all();
	for (long serial = 0;; serial++) {
		if (recv(sockets[serial % num_sockets], message, opt.size, MSG_WAITALL) != opt.size)
			return;
		transmit(serial);
	}
}

static void connect_all(int type, int count)
{
	num_sockets = count;
	for (int i = 0; i < count; i++) {
		union homa_addr server = address_plus(opt.server, i % opt.peers);

		sockets[i] = bound_socket(type, 0, given_source());
		if (connect(sockets[i], &server.sa, sizeof(server)))
			err(1, "connect");
		if (type == SOCK_STREAM)
			tune_tcp(sockets[i]);
	}
}

static void tcp_open(void)
{
	connect_all(SOCK_STREAM, opt.peers * opt.outstanding);
}

static void watch_all(uint32_t trigger)
{
	epoll_fd = epoll_create1(0);
	if (epoll_fd < 0)
		err(1, "epoll_create1");
	for (int i = 0; i < num_sockets; i++) {
		struct epoll_event event = { .events = EPOLLIN | trigger, .data.u32 = i };

		if (epoll_ctl(epoll_fd, EPOLL_CTL_ADD, sockets[i], &event))
			err(1, "epoll_ctl");
	}
}

/*
 * Both ends answer each message with the next. A connection has only one in flight,
 * so even an edge needs no second recv() to find that it is drained. Returns false once
 * the other end has gone.
 */
static bool bounce(long count)
{
	static struct epoll_event events[ECHO_MAX_BATCH];

	while (count) {
		int ready = epoll_wait(epoll_fd, events,
				       count < num_sockets ? count : num_sockets, -1);

		if (ready < 0)
			err(1, "epoll_wait");
		for (int i = 0; i < ready; i++) {
			int which = events[i].data.u32;

			if (recv(sockets[which], message, opt.size, MSG_WAITALL) != opt.size)
				return false;
			transmit(which);
		}
		count -= ready;
	}
	return true;
}

static void epoll_run(long count)
{
	if (!bounce(count))
		errx(1, "a connection failed");
}

static void epoll_serve(uint32_t trigger)
{
	accept_all();
	watch_all(trigger);
	bounce(LONG_MAX);
}

static void epoll_open(uint32_t trigger)
{
	tcp_open();
	watch_all(trigger);
	for (int i = 0; i < num_sockets; i++)
		transmit(i);
}

static void level_serve(void)
{
	epoll_serve(0);
}

static void level_open(void)
{
	epoll_open(0);
}

static void edge_serve(void)
{
	epoll_serve(EPOLLET);
}

static void edge_open(void)
{
	epoll_open(EPOLLET);
}

static void udp_serve(void)
{
	int fd = bound_socket(SOCK_DGRAM, 0, &opt.server);

	announce_ready();
	for (;;) {
		union homa_addr from;
		socklen_t from_size = sizeof(from);
		ssize_t length = recvfrom(fd, message, opt.size, 0, &from.sa, &from_size);

		if (length < 0 || sendto(fd, message, length, 0, &from.sa, from_size) < 0)
			err(1, "echo");
	}
}

static void udp_open(void)
{
	connect_all(SOCK_DGRAM, opt.peers);
}

const struct transport tcp_transport = {
	.name = "tcp", .serve = tcp_serve, .open = tcp_open,
	.request = transmit, .response = receive,
};

const struct transport tcp_level_transport = {
	.name = "tcp-level", .serve = level_serve, .open = level_open, .run = epoll_run,
};

const struct transport tcp_edge_transport = {
	.name = "tcp-edge", .serve = edge_serve, .open = edge_open, .run = epoll_run,
};

const struct transport udp_transport = {
	.name = "udp", .serve = udp_serve, .open = udp_open,
	.request = transmit, .response = receive,
};
