// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Cost does not grow with use, and is nil when idle. On the instruction clock a
 * nanosecond is an instruction. HOMA_RPCS sets the run's length.
 */
#include "host.h"

#define SUITE "steady"

#define TRACING		"/sys/kernel/tracing/"
#define PARTS		10
#define RCU_MS		3000
#define SETTLE_MS	10000
#define WATCH_MS	60000

static struct endpoint client, server;
static union address to;

static void start(void)
{
	struct host far = host_bare(2), near = host_bare(1);

	host_join(&near, &far);
	client = open_client(AF_INET);
	host_enter(&far);
	server = open_server(AF_INET, SERVER_PORT);
	to = address_of(AF_INET, 2, SERVER_PORT);
}

/* One in a hundred is long, and one is abandoned. */
static void run_rpcs(long count)
{
	for (long i = 0; i < count; i++) {
		if (i % 100 == 1)
			OK(abort_rpc(&client, request_private(&client, to, 100, 1), 0));
		else
			echo(&client, to, i % 100 ? 100 : 70000);
	}
}

static long kernel_kb(void)
{
	OK(write_file("/proc/sys/vm/drop_caches", "2"));
	OK(write_file("/proc/sys/vm/stat_refresh", "1"));
	return unreclaimable_bytes() / 1024 + read_number("/proc/meminfo", "VmallocUsed:");
}

/* All that the kernel does not hold, with the pages on the lists of each CPU. */
static long free_kb(void)
{
	char *zones = read_file("/proc/zoneinfo");
	long kb = read_number("/proc/meminfo", "MemFree:");

	for (const char *at = zones; (at = strstr(at, " count:")); at++)
		kb += 4 * atol(at + strlen(" count:"));
	free(zones);
	return kb + read_number("/proc/meminfo", "\nCached:") +
	       read_number("/proc/meminfo", "AnonPages:");
}

TEST_ALONE(memory_and_cpu_stay_flat)
{
	long count = env_number("HOMA_RPCS", 5000) / PARTS, ns[PARTS], slab[PARTS], spare[PARTS];
	const int early = 1, late = PARTS - 1;

	start();
	start_echo(&server);
	for (int part = 0; part < PARTS; part++) {
		long began = now_us();

		alarm(CASE_SECONDS);
		run_rpcs(count);
		ns[part] = (now_us() - began) * 1000 / count;
		sleep_ms(RCU_MS);
		slab[part] = kernel_kb();
		spare[part] = free_kb();
	}
	note("after %ld and %ld RPCs: %ld and %ld instructions each, %ld and %ld kB of slab",
	     (early + 1) * count, PARTS * count, ns[early], ns[late], slab[early], slab[late]);
	CHECK_IN(ns[late], ns[early] / 2, ns[early] * 105 / 100);
	CHECK_IN(slab[late], 0, slab[early] + 256);
	CHECK_IN(spare[early] - spare[late], -spare[early], 1024);
	WAIT_FOR(!live_rpcs());
}

/* Timers, work items and packets in the next @ms that have to do with Homa. */
static int count_activity(long ms)
{
	char *trace;
	int count = 0;

	close(OK(open(TRACING "trace", O_WRONLY | O_TRUNC)));
	sleep_ms(ms);
	trace = read_file(TRACING "trace");
	for (const char *at = trace; (at = strstr(at, "homa")); at++)
		count++;
	free(trace);
	return count;
}

static void stop_tracing(void)
{
	write_file(TRACING "events/enable", "0");
}

TEST_ALONE(nothing_runs_when_idle)
{
	struct message held;

	start();
	atexit(stop_tracing);
	OK(write_file(TRACING "events/timer/timer_expire_entry/enable", "1"));
	OK(write_file(TRACING "events/timer/hrtimer_expire_entry/enable", "1"));
	OK(write_file(TRACING "events/workqueue/workqueue_execute_start/enable", "1"));
	request(&client, to, 100, 1);
	held = take(&server, 100, 1);
	CHECK(count_activity(SETTLE_MS));
	reply(&server, &held, 100, 2);
	take(&client, 100, 2);
	start_echo(&server);
	run_rpcs(300);
	sleep_ms(SETTLE_MS);
	CHECK_EQ(count_activity(WATCH_MS), 0);
	/* A shared kworker bears the name of the last queue that it served. */
	shell("! grep -h homa /proc/[0-9]*/comm | grep -v '^kworker/u'");
	echo(&client, to, 100);
}
