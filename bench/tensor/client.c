// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The tensor's call starts at time 0, so the short calls that are due earlier are unloaded. */
#include <arpa/inet.h>
#include <errno.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <sys/param.h>
#include <sys/sysinfo.h>

#include "node.h"
#include "samples.h"
#include "tensor.h"

#define UNLOADED_NS	(10 * 1000 * 1000)
#define LEAST_GAP_NS	20000
#define WATCH_NS	5000

static union homa_addr server;
static struct homa_socket *sock;
static struct samples samples;
static int64_t epoch;
static atomic_bool finished;
static uint64_t least_free = UINT64_MAX;

static void sleep_until(int64_t time)
{
	struct timespec end = to_timespec(time);

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL);
}

static uint64_t call(enum command command, uint64_t value)
{
	static __thread struct homa_msg response;
	union order order = { .command = command, .value = value };
	struct iovec iov = { &order, sizeof(order) };

	must(!homa_call(sock, &server.sa, &iov, 1, &response, -1), "short RPC");
	homa_copy(&response, 0, &order, sizeof(order));
	return order.value;
}

/* Each is timed from when it was due, so a stall counts against all that it holds up. */
static void *make_short_calls(void *unused)
{
	unsigned int seed = 1;

	for (int64_t due = -UNLOADED_NS; !finished;
	     due += LEAST_GAP_NS + rand_r(&seed) % LEAST_GAP_NS) {
		struct sample sample = { .due = due, .request = SHORT_BYTES,
					 .response = SHORT_BYTES };

		sleep_until(epoch + due);
		sample.sent = now_ns() - epoch;
		if (call(ECHO, due) != (uint64_t)due)
			sample.error = EBADMSG;
		sample.done = now_ns() - epoch;
		samples_add(&samples, &sample);
	}
	return NULL;
}

/* Both hosts and the switch are in this one guest, so its free memory tells of them all. */
static void *watch_memory(void *unused)
{
	struct sysinfo info;

	for (int64_t due = epoch; !finished; due += WATCH_NS) {
		sleep_until(due);
		must(!sysinfo(&info), "sysinfo");
		least_free = MIN(least_free, (uint64_t)info.freeram * info.mem_unit);
	}
	return NULL;
}

static int64_t time_tensor(const struct iovec *tensor, bool zerocopy)
{
	struct homa_out out = {
		.to = &server.sa, .iov = tensor, .iovcnt = 1, .flags = zerocopy ? MSG_ZEROCOPY : 0,
	};
	struct homa_msg response = {};

	sleep_until(epoch);
	must(!homa_invoke(sock, &out, &response), "the tensor's call");
	return now_ns() - epoch;
}

void run_client(const struct options *o)
{
	uint64_t *words = resident_buffer(o->length);
	struct iovec tensor = { words, o->length };
	FILE *file = fopen(node.samples, "w");
	pthread_t caller, watcher;
	int64_t took;

	must(file, node.samples);
	for (size_t i = 0; i < o->length / sizeof(*words); i++)
		words[i] = tensor_word(i);
	server.in4.sin_family = AF_INET;
	server.in4.sin_port = htons(node.port);
	server.in4.sin_addr.s_addr = inet_addr(node.servers);
	sock = homa_open(AF_INET, 0, 0);
	must(sock, "open");
	sleep_until(now_ns() + node.start_at - clock_ns(CLOCK_REALTIME));
	call(PREPARE, o->length);

	epoch = now_ns() + 2 * UNLOADED_NS;
	caller = thread_start(make_short_calls, NULL);
	watcher = thread_start(watch_memory, NULL);
	took = time_tensor(&tensor, o->zerocopy);
	finished = true;
	pthread_join(caller, NULL);
	pthread_join(watcher, NULL);

	samples_write(&samples, file);
	must(!fclose(file), node.samples);
	log_line("tensor summary: ns %" PRId64 " right_bytes %" PRIu64 " least_free %" PRIu64,
		 took, call(VERIFY, 0) * sizeof(*words), least_free);
}
