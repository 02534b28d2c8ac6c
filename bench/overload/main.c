// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Runs a server here, and overloads it from another network namespace. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "overload.h"

#define STACK_BYTES	(256 << 10)

struct setup setup;

void must(bool ok, const char *what)
{
	if (!ok)
		errx(1, "%s: %s", what, homa_strerror(errno));
}

int64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

void sleep_until(int64_t time)
{
	struct timespec end = { time / NS_PER_SECOND, time % NS_PER_SECOND };

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL);
}

int64_t draw_exponential(double mean)
{
	return -mean * log((random() + 1.0) / (RAND_MAX + 1.0));
}

pthread_t start_thread(void *(*function)(void *))
{
	pthread_attr_t small;
	pthread_t thread;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, STACK_BYTES);
	errno = pthread_create(&thread, &small, function, NULL);
	must(!errno, "a thread");
	pthread_attr_destroy(&small);
	return thread;
}

int main(int argc, char **argv)
{
	if (argc != 9)
		errx(2, "usage: overload CLIENT_NAMESPACE ADDRESS WORKERS fixed|exponential "
		     "SERVICE_MS deadlines|heeded|timeouts SECONDS SEED");
	setup = (struct setup){
		.address = argv[2],
		.workers = atoi(argv[3]),
		.exponential = !strcmp(argv[4], "exponential"),
		.service_ns = atof(argv[5]) * NS_PER_MS,
		.deadlines = strcmp(argv[6], "timeouts"),
		.heeded = !strcmp(argv[6], "heeded"),
		.measured_ns = atof(argv[7]) * NS_PER_SECOND,
		.seed = atoi(argv[8]),
	};
	if (setup.workers <= 0 || setup.service_ns <= 0 || setup.measured_ns <= 0)
		errx(2, "WORKERS, SERVICE_MS and SECONDS must be above 0");
	srandom(setup.seed);
	/* An emulated clock leaps while code is being read from the host. */
	must(!mlockall(MCL_CURRENT), "mlockall");
	start_server();
	must(!setns(open(argv[1], O_RDONLY), CLONE_NEWNET), argv[1]);
	measure();
	return 0;
}
