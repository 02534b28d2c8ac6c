// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * An echo server on port 4000 that never blocks outside epoll_wait(), and that
 * ends on SIGINT or SIGTERM.
 *   cc epoll_server.c $(pkg-config --cflags --libs homa) -o epoll_server
 */
#include <err.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <homa.h>

/* Bounds one turn, so that a busy socket cannot starve the other events. */
#define BATCH 64

static struct homa_msg request;	/* not empty: its reply is not sent yet */
static unsigned long served;

static void watch(int epoll, int op, int fd, uint32_t events)
{
	struct epoll_event event;

	event.events = events;
	event.data.fd = fd;
	if (epoll_ctl(epoll, op, fd, &event))
		err(1, "epoll_ctl");
}

/* Returns the event to wait for next. */
static uint32_t serve(struct homa_socket *sock)
{
	for (int i = 0; i < BATCH; i++) {
		/* EPOLLIN may mean only that part of a message has come. */
		if (!request.length && homa_recv(sock, &request, MSG_DONTWAIT)) {
			if (errno == EAGAIN)
				break;
			errx(1, "%s", homa_strerror(errno));
		}
		if (!homa_reply(sock, &request, request.iov, request.iovcnt,
				MSG_DONTWAIT))
			served++;
		else if (errno != EAGAIN)
			warnx("cannot reply: %s", homa_strerror(errno));
		else
			return EPOLLOUT;
		homa_release(sock, &request);
	}
	return EPOLLIN;
}

int main(void)
{
	struct homa_socket *sock = homa_open(AF_INET6, 4000, 0);
	uint32_t wanted = EPOLLIN;
	int epoll, signals;
	sigset_t stop;

	if (!sock)
		errx(1, "%s", homa_strerror(errno));
	sigemptyset(&stop);
	sigaddset(&stop, SIGINT);
	sigaddset(&stop, SIGTERM);
	sigprocmask(SIG_BLOCK, &stop, NULL);
	signals = signalfd(-1, &stop, 0);
	epoll = epoll_create1(0);
	watch(epoll, EPOLL_CTL_ADD, signals, EPOLLIN);
	watch(epoll, EPOLL_CTL_ADD, homa_fd(sock), wanted);

	for (;;) {
		struct epoll_event event;
		uint32_t next;

		if (epoll_wait(epoll, &event, 1, -1) < 1)
			continue;
		if (event.data.fd == signals)
			break;
		next = serve(sock);
		if (next != wanted)
			watch(epoll, EPOLL_CTL_MOD, homa_fd(sock), next);
		wanted = next;
	}
	printf("served %lu requests\n", served);
	homa_close(sock);
	return 0;
}
