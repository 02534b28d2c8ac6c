// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Echo over TCP and UDP. Both ends know the size, which spares TCP any framing. */
#include <err.h>
#include <netinet/tcp.h>
#include <stddef.h>

#include "echo.h"

static char message[HOMA_MAX_MESSAGE_LENGTH];
static int sockets[ECHO_MAX_PEERS];

static void tune_tcp(int fd)
{
	int on = 1;

	if (setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)))
		err(1, "TCP_NODELAY");
}

static void transmit(long serial)
{
	if (send(sockets[serial % opt.peers], message, opt.size, 0) != opt.size)
		err(1, "send");
}

static void receive(long serial)
{
	ssize_t length = recv(sockets[serial % opt.peers], message, opt.size, MSG_WAITALL);

	if (length < 0)
		err(1, "recv");
	if (length != opt.size)
		errx(1, "expected %d bytes but got %zd", opt.size, length);
}

/* Connections are served in the order of the client's calls, so without epoll. */
static void tcp_serve(void)
{
	int listener = bound_socket(SOCK_STREAM, 0, &opt.server);

	if (listen(listener, opt.peers))
		err(1, "listen");
	announce_ready();
	for (int i = 0; i < opt.peers; i++) {
		sockets[i] = accept(listener, NULL, NULL);
		if (sockets[i] < 0)
			err(1, "accept");
		tune_tcp(sockets[i]);
	}
	for (long serial = 0;; serial++) {
		if (recv(sockets[serial % opt.peers], message, opt.size, MSG_WAITALL) != opt.size)
			return;
		transmit(serial);
	}
}

static void connect_all(int type)
{
	for (int i = 0; i < opt.peers; i++) {
		union homa_addr server = address_plus(opt.server, i);

		sockets[i] = bound_socket(type, 0, NULL);
		if (connect(sockets[i], &server.sa, sizeof(server)))
			err(1, "connect");
		if (type == SOCK_STREAM)
			tune_tcp(sockets[i]);
	}
}

static void tcp_open(void)
{
	connect_all(SOCK_STREAM);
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
	connect_all(SOCK_DGRAM);
}

const struct transport tcp_transport = { "tcp", tcp_serve, tcp_open, transmit, receive };
const struct transport udp_transport = { "udp", udp_serve, udp_open, transmit, receive };
