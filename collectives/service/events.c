// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <err.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "cli.h"
#include "events.h"

#define LONGEST_WAIT_MS	60000

int catch_signals(void)
{
	sigset_t set;
	int fd;

	signal(SIGPIPE, SIG_IGN);
	sigemptyset(&set);
	sigaddset(&set, SIGTERM);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGHUP);
	sigprocmask(SIG_BLOCK, &set, NULL);
	fd = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
	if (fd < 0)
		err(EXIT_FAILURE, "cannot catch signals");
	return fd;
}

int next_signal(int fd)
{
	struct signalfd_siginfo info;

	return read(fd, &info, sizeof(info)) == sizeof(info) ? info.ssi_signo : 0;
}

void wait_for_events(struct pollfd *fds, int count, double until)
{
	double left = MIN(until - now_ms(), LONGEST_WAIT_MS);

	if (poll(fds, count, left > 0 ? left + 1 : 0) < 0 && errno != EINTR)
		err(EXIT_FAILURE, "cannot wait");
}
