// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * On a real host a waiting rank spins. Here that would take the CPU from the
 * other ranks and the switch, and fixed naps would add to every hop. So it
 * sleeps until one of its sockets has news, which is when spinning would end.
 */
#include <err.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "control.h"
#include "idle.h"

#define MOST_FDS	512
#define EMPTY_POLLS	4	/* a library may need several to act on what it read */

static __thread bool started;
static int input_fd, room_fd, empty_polls;
static double nap, deadline, last_news;

void idle_start(void)
{
	const char *ns = getenv("RANKS_NAP_NS");

	nap = ns ? atof(ns) / 1e9 : 0;
	if (nap <= 0)
		errx(1, "RANKS_NAP_NS must be above 0");
	input_fd = epoll_create1(EPOLL_CLOEXEC);
	room_fd = epoll_create1(EPOLL_CLOEXEC);
	if (input_fd < 0 || room_fd < 0)
		err(1, "epoll_create1");
	last_news = now();
	started = true;
}

/* Input is news for as long as it waits, but room to send only as it appears. */
void idle_watch_sockets(void)
{
	for (int fd = 0; fd < MOST_FDS; fd++) {
		struct epoll_event room = { .events = EPOLLOUT | EPOLLET };
		struct epoll_event input = { .events = EPOLLIN };
		socklen_t size = sizeof(int);
		int family;

		if (getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &family, &size) ||
		    (family != AF_INET && family != AF_INET6))
			continue;
		if (epoll_ctl(room_fd, EPOLL_CTL_ADD, fd, &room) ||
		    epoll_ctl(input_fd, EPOLL_CTL_ADD, fd, &input))
			err(1, "epoll_ctl");
	}
}

void idle_set_deadline(double time)
{
	deadline = time;
}

/*
 * The nap bounds the wait for whatever no socket shows, such as a library's
 * timer. It grows in a long silence, since waking is slow to emulate.
 */
static void sleep_until_news(void)
{
	double time = now(), longest = MAX(nap, (time - last_news) / 20);
	struct pollfd watched[] = { { room_fd, POLLIN, 0 }, { input_fd, POLLIN, 0 } };
	struct epoll_event events[MOST_FDS];
	struct timespec limit;

	limit = to_timespec(deadline ? MIN(longest, MAX(deadline - time, 0)) : longest);
	if (ppoll(watched, 2, &limit, NULL) > 0)
		last_news = now();
	if (watched[0].revents)
		/* cppcheck-suppress nullPointer */
		epoll_pwait(room_fd, events, MOST_FDS, 0, NULL);
}

void idle_after_poll(bool found)
{
	if (!started)
		return;
	if (found) {
		empty_polls = 0;
		last_news = now();
	} else if (++empty_polls == EMPTY_POLLS) {
		empty_polls = 0;
		sleep_until_news();
	}
}
