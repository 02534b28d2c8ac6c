// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Busy polling */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "calls.h"

#define POLL_USECS	1000000

/* Any other task that wants the CPU ends a poll, so one success is enough. */
#define ATTEMPTS	20

static void pin(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	CHECK(!sched_setaffinity(0, sizeof(set), &set));
}

static void set_busy_poll(int usecs)
{
	CHECK(!setsockopt(homa_fd(server), SOL_SOCKET, SO_BUSY_POLL, &usecs, sizeof(usecs)));
}

static void set_poll_usecs(int usecs)
{
	FILE *file = fopen("/proc/sys/net/homa/poll_usecs", "w");

	CHECK(file && fprintf(file, "%d\n", usecs) > 0 && !fclose(file));
}

static long sleeps(void)
{
	struct rusage usage;

	CHECK(!getrusage(RUSAGE_THREAD, &usage));
	return usage.ru_nvcsw;
}

static double cpu_seconds(void)
{
	struct timespec time;

	CHECK(!clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time));
	return time.tv_sec + time.tv_nsec / 1e9;
}

/* Late enough, most times, for the receiver to be waiting. */
static void *send_late(void *unused)
{
	pin(1);
	usleep(20000);
	send_request(0);
	return NULL;
}

/* Whether recvmsg() waited for a request without sleeping. */
static bool polls_once(void)
{
	static struct homa_msg request;
	pthread_t sender;
	bool polled;
	long before;

	CHECK(!pthread_create(&sender, NULL, send_late, NULL));
	usleep(5000);
	if (!homa_recv(server, &request, MSG_DONTWAIT)) {
		polled = false;
	} else {
		double start = cpu_seconds();

		before = sleeps();
		CHECK(!homa_recv(server, &request, 0));
		polled = sleeps() == before && cpu_seconds() - start > 0.005;
	}
	CHECK(!pthread_join(sender, NULL));
	return polled;
}

static bool polls(void)
{
	pin(0);
	for (int i = 0; i < ATTEMPTS; i++)
		if (polls_once())
			return true;
	return false;
}

static void by_socket_option(void)
{
	set_busy_poll(POLL_USECS);
	CHECK(polls());
}

static void by_sysctl(void)
{
	bool polled;

	set_poll_usecs(POLL_USECS);
	polled = polls();
	set_poll_usecs(0);
	CHECK(polled);
}

#define WORK_SECONDS	0.4

static void *work_then_send(void *unused)
{
	while (cpu_seconds() < WORK_SECONDS)
		;
	send_request(0);
	return NULL;
}

/* A poller that did not yield would get as much of the CPU as the worker. */
static void yield(void)
{
	struct homa_msg request = {};
	pthread_t worker;
	double start;

	pin(0);
	set_busy_poll(POLL_USECS);
	CHECK(!pthread_create(&worker, NULL, work_then_send, NULL));
	start = cpu_seconds();
	CHECK(!homa_recv(server, &request, 0));
	CHECK(cpu_seconds() - start < WORK_SECONDS / 2);
}

const struct test_case polling_tests[] = {
	{ "SO_BUSY_POLL receives without sleeping", by_socket_option },
	{ "poll_usecs receives without sleeping", by_sysctl },
	{ "polling yields to a thread that needs the CPU", yield },
	{}
};
