// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Messages, and waiting for them, on the module. */
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>
#include <linux/homa.h>

#include "duo.h"

/* Homa would deliver these in the opposite order. */
static void stream(bool sender)
{
	static const size_t lengths[] = {
		LONG, 1000000, 999900, 65537, 65536, 30000, 1400, 1, 0,
	};

	for (size_t i = 0; i < COUNT(lengths); i++) {
		if (sender)
			send_tag(i, lengths[i]);
		else
			receive_tag(i, ANY_TAG, lengths[i]);
	}
	if (sender)
		await_completions(COUNT(lengths));
	join();
}

static void in_order(void)
{
	stream(split());
}

static void stream_between(const char *parent_host, const char *child_host)
{
	struct setup parent_setup = { .host = parent_host }, child_setup = { .host = child_host };

	stream(split_as(parent_setup, child_setup));
}

static void in_order_ipv6(void)
{
	stream_between("node0-6", "node1-6");
}

/* A directed receive matches only if requests come from the sender's name. */
static void second_address(void)
{
	stream_between("node0", "10.0.0.102");
}

/* More than the pool holds, taken last first, after the receiver has slept. */
static void flood(void)
{
	enum { MESSAGES = 600, LENGTH = 65000 };

	if (split()) {
		for (int i = 0; i < MESSAGES; i++)
			send_tag(i, i % 50 ? LENGTH : 2 * LENGTH);
		meet();
		await_completions(MESSAGES);
	} else {
		meet();
		for (int i = MESSAGES - 1; i >= 0; i--)
			receive_tag(i, 0, i % 50 ? LENGTH : 2 * LENGTH);
	}
	join();
}

/* The suite sets Homa's timeout to less than this sleep. */
static void computing(void)
{
	if (split()) {
		send_tag(0, 100);
		send_tag(1, LONG);
		await_completions(2);
	} else {
		sleep(5);
		receive_tag(0, 0, 100);
		receive_tag(1, 0, LONG);
	}
	join();
}

/* Other lines of the file are skipped. */
static long long sum_in(const char *path, const char *format)
{
	FILE *file = fopen(path, "r");
	long long sum = 0, value;
	char line[256];

	CHECK(file);
	while (fgets(line, sizeof(line), file))
		if (sscanf(line, format, &value) == 1)
			sum += value;
	fclose(file);
	return sum;
}

static long long resident_kb(void)
{
	return sum_in("/proc/self/smaps_rollup", "Anonymous: %lld");
}

static long long pinned_bytes(void)
{
	return sum_in("/proc/self/net/homa_metrics", "zerocopy_bytes %lld");
}

/* A pool takes memory only where it has been used, so any copy would show. */
static void copied_once(void)
{
	long long resident, pinned;
	bool sender;

	OK(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0));
	sender = split();
	memset(space, 1, sizeof(space));
	resident = resident_kb();
	pinned = pinned_bytes();
	if (sender) {
		send_tag(1, 900000);
		send_tag(2, PATTERN_MAX);
		await_completions(2);

		/* The module copies the first few KB of each, with the header. */
		CHECK_IN(pinned_bytes() - pinned, PATTERN_MAX + 800000, PATTERN_MAX + 900000);
	} else {
		receive_tag(2, 0, PATTERN_MAX);
		receive_tag(1, 0, 900000);
	}
	CHECK(resident > PATTERN_MAX / 1024);
	CHECK_IN(resident_kb() - resident, -400, 400);
	join();
}

/* Sleeps as an event loop would. */
static void sleep_on(struct fid *fid)
{
	struct pollfd readable = { .events = POLLIN };
	int result = fi_trywait(self.fabric, &fid, 1);

	if (result == -FI_EAGAIN)
		return;
	CHECK_EQ(result, 0);
	CHECK_EQ(fi_control(fid, FI_GETWAIT, &readable.fd), 0);
	CHECK_EQ(poll(&readable, 1, PATIENCE_MS), 1);
}

static void await_on_descriptor(void)
{
	struct fi_cq_err_entry entry;

	while (!node_read(&self, &entry, 0))
		sleep_on(&self.cq->fid);
	CHECK_EQ(entry.err, 0);
}

static bool is_readable(struct fid *fid)
{
	struct pollfd readable = { .events = POLLIN };

	CHECK_EQ(fi_control(fid, FI_GETWAIT, &readable.fd), 0);
	return OK(poll(&readable, 1, 0));
}

static void await_homa_socket(void)
{
	struct pollfd readable = { .events = POLLIN };
	socklen_t size = sizeof(int);
	int protocol = 0;

	while (protocol != IPPROTO_HOMA) {
		CHECK(++readable.fd < 100);
		getsockopt(readable.fd, SOL_SOCKET, SO_PROTOCOL, &protocol, &size);
	}
	CHECK_EQ(poll(&readable, 1, PATIENCE_MS), 1);
}

/* A timer wakes the sleeper once a second, so one of a few tries must find it quiet. */
static void expect_quiet(struct fid *fid)
{
	int tries = 0;

	do {
		CHECK(++tries < 10);
		CHECK_EQ(fi_trywait(self.fabric, &fid, 1), 0);
	} while (is_readable(fid));
}

static void wait_fd(void)
{
	struct setup setup = { .wait_obj = FI_WAIT_FD, .counts = true };
	bool sender = split_as(setup, setup);
	struct fid_cntr *counter = self.counters[sender ? SENDS : RECEIVES];
	struct fid *queue = &self.cq->fid;

	expect_quiet(queue);
	expect_quiet(&counter->fid);
	meet();
	for (unsigned int i = 0; i < 4; i++) {
		size_t length = i % 2 ? PATTERN_MAX : 10;

		if (sender) {
			usleep(100000);
			send_tag(i, length);
		} else {
			CHECK_EQ(fi_trecv(self.ep, space, length, NULL, 0, i, 0, space), 0);
		}
		if (!sender && !i) {
			await_homa_socket();
			CHECK(is_readable(queue) && is_readable(&counter->fid));
		}
		while (i >= 2 && fi_cntr_read(counter) <= i)
			sleep_on(&counter->fid);
		if (i >= 2)
			CHECK_EQ(fi_trywait(self.fabric, &queue, 1), -FI_EAGAIN);
		await_on_descriptor();
		CHECK(sender || !memcmp(space, pattern(i), length));
	}
	join();
}

static void bad_buffer(void)
{
	if (split()) {
		CHECK_EQ(fi_tsend(self.ep, (void *)8, 10, NULL, 0, 0, &self), 0);
		CHECK_EQ(next_completion().err, EFAULT);
		send_tag(1, 10);
		await_completions(1);
	} else {
		receive_tag(1, ANY_TAG, 10);
	}
	join();
}

#define THREADS		4
#define ROUNDS		25

/* Any thread may read any thread's completion. */
static void await_flag(const atomic_bool *done)
{
	struct fi_cq_err_entry entry;

	while (!*done) {
		if (!node_read(&self, &entry, 10))
			continue;
		CHECK_EQ(entry.err, 0);
		*(atomic_bool *)entry.op_context = true;
	}
}

static void *exchange(void *arg)
{
	uintptr_t tag = (uintptr_t)arg;
	char *mine = space + tag * (PATTERN_MAX / THREADS);

	for (int i = 0; i < ROUNDS; i++) {
		const char *content = pattern(tag * ROUNDS + i);
		atomic_bool sent = false, received = false;
		size_t length = i % 5 ? 100 : 100000;

		CHECK_EQ(fi_trecv(self.ep, mine, length, NULL, 0, tag, 0,
				  &received), 0);
		CHECK_EQ(fi_tsend(self.ep, content, length, NULL, 0, tag, &sent), 0);
		await_flag(&received);
		await_flag(&sent);
		CHECK(!memcmp(mine, content, length));
	}
	return NULL;
}

static void *sleep_on_queue(void *result)
{
	struct fi_cq_tagged_entry entry;

	*(ssize_t *)result = fi_cq_sread(self.cq, &entry, 1, NULL, -1);
	return NULL;
}

static void threads(void)
{
	pthread_t ids[THREADS];
	ssize_t result;

	split();
	for (uintptr_t i = 0; i < THREADS; i++)
		CHECK(!pthread_create(&ids[i], NULL, exchange, (void *)i));
	for (int i = 0; i < THREADS; i++)
		pthread_join(ids[i], NULL);

	CHECK(!pthread_create(ids, NULL, sleep_on_queue, &result));
	CHECK_EQ(fi_cq_signal(self.cq), 0);
	pthread_join(ids[0], NULL);
	CHECK_EQ(result, -FI_EAGAIN);
	join();
}

const struct test_case message_cases[] = {
	{ "order", in_order },
	{ "ipv6", in_order_ipv6 },
	{ "second-address", second_address },
	{ "flood", flood },
	{ "computing", computing },
	{ "copied-once", copied_once },
	{ "wait-fd", wait_fd },
	{ "bad-buffer", bad_buffer },
	{ "threads", threads },
	{}
};
