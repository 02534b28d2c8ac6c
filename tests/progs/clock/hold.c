// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Keep the instruction clock from leaping while the guest waits for a file.
 *
 * An idle guest skips to its next timer, again and again, so starting a program
 * from the host's disk can take seconds and time out every RPC in flight. This
 * daemon spins, below every other task, while a 9P request is unanswered.
 */
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define INSTANCE "/sys/kernel/tracing/instances/clock"

/* The answer to a killed task's request is not traced. */
#define GIVE_UP_NS 200000000

static long long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void set(const char *path, const char *value)
{
	FILE *file = fopen(path, "w");

	if (!file || fputs(value, file) < 0 || fclose(file))
		err(1, "%s/%s", INSTANCE, path);
}

static int trace_requests(void)
{
	int fd;

	if (mkdir(INSTANCE, 0700) || chdir(INSTANCE))
		err(1, INSTANCE);
	set("buffer_percent", "0");
	set("options/context-info", "0");
	set("set_event", "9p:9p_client_req 9p:9p_client_res\n");
	fd = open("trace_pipe", O_RDONLY);
	if (fd < 0)
		err(1, INSTANCE "/trace_pipe");
	return fd;
}

/* The pipe returns whole lines, up to a page of them. */
static int count_unanswered(int fd, int unanswered)
{
	static char text[65536];
	ssize_t length = read(fd, text, sizeof(text) - 1);
	char *line, *rest;

	if (length < 0)
		err(1, INSTANCE "/trace_pipe");
	text[length] = '\0';
	for (line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
		if (strstr(line, "9p_client_req"))
			unanswered++;
		else if (unanswered)
			unanswered--;
	}
	return unanswered;
}

int main(void)
{
	struct pollfd events = { .fd = trace_requests(), .events = POLLIN };
	struct sched_param lowest = { 0 };
	long long give_up = 0;
	int unanswered = 0;

	if (daemon(0, 1) || mlockall(MCL_CURRENT) ||
	    sched_setscheduler(0, SCHED_IDLE, &lowest))
		err(1, "cannot move to the background");
	for (;;) {
		if (poll(&events, 1, unanswered ? 0 : -1) > 0) {
			unanswered = count_unanswered(events.fd, unanswered);
			give_up = now_ns() + GIVE_UP_NS;
		} else if (now_ns() > give_up) {
			unanswered = 0;
		} else {
			sched_yield();
		}
	}
}
