// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Measures the server's capacity, offers it twice that, and then makes one more call. */
#include <arpa/inet.h>
#include <errno.h>
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "overload.h"

#define OVERLOAD	2
#define DEADLINE	(500 * NS_PER_MS)
#define WARM_UP		(4 * DEADLINE)

static char bytes[100];
static const struct iovec request = { bytes, sizeof(bytes) };
static struct sockaddr_in server;
static struct homa_socket *sock;

/* Arrivals and answers count from @begin to @end. */
static int64_t begin, end;
static atomic_long offered, answered;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int64_t last_due, worst_delay;
static double gap;

static bool counts(int64_t time)
{
	return time >= begin && time < end;
}

static void call_patiently(struct homa_msg *response)
{
	must(!homa_call(sock, (struct sockaddr *)&server, &request, 1, response, -1), "a call");
}

static void *saturate(void *unused)
{
	struct homa_msg response = {};

	while (now() < end) {
		call_patiently(&response);
		answered += counts(now());
	}
	homa_release(sock, &response);
	return NULL;
}

static bool call_with_limit(struct homa_msg *response)
{
	struct homa_out out = {
		.to = (struct sockaddr *)&server, .iov = &request, .iovcnt = 1,
		.timeout_ns = DEADLINE,
	};
	int failed = setup.deadlines ?
		     homa_invoke(sock, &out, response) :
		     homa_call(sock, out.to, &request, 1, response, DEADLINE / NS_PER_MS);

	must(!failed || errno == (setup.deadlines ? ETIME : ETIMEDOUT), "a call under load");
	return !failed;
}

/* Takes the next of the Poisson arrivals, and notes the @delay in making the last. */
static int64_t next_due(int64_t delay)
{
	int64_t due;

	pthread_mutex_lock(&lock);
	worst_delay = MAX(worst_delay, delay);
	last_due += draw_exponential(gap);
	due = last_due;
	pthread_mutex_unlock(&lock);
	return due;
}

static void *arrive(void *unused)
{
	struct homa_msg response = {};
	int64_t due, delay = 0;

	while ((due = next_due(delay)) < end) {
		sleep_until(due);
		delay = now() - due;
		offered += counts(due);
		if (call_with_limit(&response)) {
			int64_t done = now();

			answered += done - due <= DEADLINE && counts(done);
		}
	}
	return NULL;
}

static pthread_t *start_phase(int count, void *(*function)(void *))
{
	pthread_t *threads = calloc(count, sizeof(*threads));

	must(threads, "memory");
	answered = 0;
	/* The threads have a second in which to start. */
	last_due = now() + NS_PER_SECOND;
	begin = last_due + WARM_UP;
	end = begin + setup.measured_ns;
	for (int i = 0; i < count; i++)
		threads[i] = start_thread(function);
	return threads;
}

/* Returns the phase's answers per second. */
static double finish_phase(int count, pthread_t *threads)
{
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	free(threads);
	return (double)answered * NS_PER_SECOND / setup.measured_ns;
}

void measure(void)
{
	struct homa_msg response = {};
	double capacity, in_time, waiting;
	int count = 2 * setup.workers;
	pthread_t *threads;
	int64_t fresh;

	server = (struct sockaddr_in){ .sin_family = AF_INET, .sin_port = htons(PORT) };
	errno = EINVAL;
	must(inet_aton(setup.address, &server.sin_addr), setup.address);
	sock = homa_open(AF_INET, 0, 0);
	must(sock, "the client's socket");
	capacity = finish_phase(count, start_phase(count, saturate));
	errno = EINVAL;
	must(capacity > 0, "too short a run");

	/* The loop is open only if there is a thread for every call that may be waiting. */
	gap = NS_PER_SECOND / (OVERLOAD * capacity);
	waiting = DEADLINE / gap;
	count = waiting + 6 * sqrt(waiting) + 10;
	threads = start_phase(count, arrive);
	sleep_until(end);
	call_patiently(&response);
	fresh = now() - end;
	in_time = finish_phase(count, threads);

	printf("capacity %.2f offered %.2f in_time %.2f fresh_ms %.1f delay_ms %.1f\n", capacity,
	       (double)offered * NS_PER_SECOND / setup.measured_ns, in_time,
	       (double)fresh / NS_PER_MS, (double)worst_delay / NS_PER_MS);
}
