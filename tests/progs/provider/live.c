// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Tests of the provider on the module, between hosts node0 and node1. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "node.h"

#define PATIENCE_MS	120000
#define LONG		2000000

/* This process's endpoint. The other process's is its address 0. */
static struct node self;
static pid_t child;
static int to_peer, from_peer;
static char space[PATTERN_MAX];

int get_info(const char *host, const char *port, uint64_t flags,
	     const struct fi_info *hints, struct fi_info **info)
{
	return fi_getinfo(FI_VERSION(1, 5), host, port, flags, hints, info);
}

int open_fabric(struct fi_fabric_attr *attr, struct fid_fabric **fabric)
{
	return fi_fabric(attr, fabric, NULL);
}

/* Returns once both processes have called it, and makes no progress. */
static void meet(void)
{
	char byte = 0;

	CHECK_EQ(write(to_peer, &byte, 1), 1);
	CHECK_EQ(read(from_peer, &byte, 1), 1);
}

static void start_node(const char *namespace, const char *host)
{
	int fd = open(namespace, O_RDONLY);
	struct node peer;

	CHECK(fd >= 0 && !setns(fd, CLONE_NEWNET));
	close(fd);
	node_open(&self, host, NULL, 0);
	CHECK_EQ(write(to_peer, &self.name, sizeof(self.name)), sizeof(self.name));
	CHECK_EQ(read(from_peer, &peer.name, sizeof(peer.name)), sizeof(peer.name));
	node_meet(&self, &peer);
}

/* Returns true in a child on node1, and false in the parent on node0. */
static bool split(const char *parent_host, const char *child_host)
{
	int down[2], up[2];

	pattern(0);
	CHECK(!pipe(down) && !pipe(up));
	child = fork();
	CHECK(child >= 0);
	to_peer = child ? down[1] : up[1];
	from_peer = child ? up[0] : down[0];
	close(child ? up[1] : down[1]);
	start_node(child ? "/run/netns/node0" : "/run/netns/node1",
		   child ? parent_host : child_host);
	return !child;
}

static void join(void)
{
	int status;

	node_close(&self);
	if (!child)
		exit(0);
	CHECK_EQ(waitpid(child, &status, 0), child);
	CHECK_EQ(status, 0);
}

static struct fi_cq_err_entry next_completion(void)
{
	struct fi_cq_err_entry entry;

	CHECK(node_read(&self, &entry, PATIENCE_MS));
	return entry;
}

static void send_tag(uint64_t tag, size_t length)
{
	CHECK_EQ(fi_tsend(self.ep, pattern(tag), length, NULL, 0, tag, NULL), 0);
}

static void await_sends(int count)
{
	while (count--)
		CHECK_EQ(next_completion().err, 0);
}

static void receive_tag(uint64_t tag, uint64_t ignore, size_t length)
{
	struct fi_cq_err_entry entry;

	CHECK_EQ(fi_trecv(self.ep, space, sizeof(space), NULL, 0, tag, ignore,
			  NULL), 0);
	entry = next_completion();
	CHECK_EQ(entry.err, 0);
	CHECK_EQ(entry.tag, tag);
	CHECK_EQ(entry.len, length);
	CHECK(!memcmp(space, pattern(tag), length));
}

/* Homa would deliver these in the opposite order. */
static void stream(bool sender)
{
	static const size_t lengths[] = {
		LONG, 524281, 524280, 65537, 65536, 30000, 1400, 1, 0,
	};

	for (size_t i = 0; i < COUNT(lengths); i++) {
		if (sender)
			send_tag(i, lengths[i]);
		else
			receive_tag(i, ANY_TAG, lengths[i]);
	}
	if (sender)
		await_sends(COUNT(lengths));
	join();
}

static void in_order(void)
{
	stream(split(NULL, NULL));
}

static void in_order_ipv6(void)
{
	stream(split("node0-6", "node1-6"));
}

/* A directed receive matches only if requests come from the sender's name. */
static void second_address(void)
{
	stream(split("node0", "10.0.0.102"));
}

/* More than the pool holds, taken last first, after the receiver has slept. */
static void flood(void)
{
	enum { MESSAGES = 600, LENGTH = 65000 };

	if (split(NULL, NULL)) {
		for (int i = 0; i < MESSAGES; i++)
			send_tag(i, i % 50 ? LENGTH : 2 * LENGTH);
		meet();
		await_sends(MESSAGES);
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
	if (split(NULL, NULL)) {
		send_tag(0, 100);
		send_tag(1, LONG);
		await_sends(2);
	} else {
		sleep(5);
		receive_tag(0, 0, 100);
		receive_tag(1, 0, LONG);
	}
	join();
}

static void last_words(void)
{
	if (split(NULL, NULL))
		CHECK_EQ(fi_tinject(self.ep, pattern(1), 65536, 0, 1), 0);
	else
		receive_tag(1, 0, 65536);
	join();
}

static void killed(void)
{
	if (split(NULL, NULL)) {
		send_tag(0, LONG);
		send_tag(1, 1);
		await_sends(1);
		receive_tag(3, 0, 1);
		meet();
		pause();
	}
	send_tag(2, LONG);
	receive_tag(1, 0, 1);
	send_tag(3, 1);
	await_sends(1);
	meet();
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);

	/* The send that was announced, and then a receive that matches. */
	CHECK_EQ(next_completion().err, FI_ENOTCONN);
	CHECK_EQ(fi_trecv(self.ep, space, LONG, NULL, 0, 0, 0, NULL), 0);
	CHECK_EQ(next_completion().err, FI_ENOTCONN);
	node_close(&self);
}

static void bad_buffer(void)
{
	if (split(NULL, NULL)) {
		CHECK_EQ(fi_tsend(self.ep, (void *)8, 10, NULL, 0, 0, NULL), 0);
		CHECK_EQ(next_completion().err, EFAULT);
		send_tag(1, 10);
		await_sends(1);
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

	split(NULL, NULL);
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

static const struct test_case cases[] = {
	{ "order", in_order },
	{ "ipv6", in_order_ipv6 },
	{ "second-address", second_address },
	{ "flood", flood },
	{ "computing", computing },
	{ "last-words", last_words },
	{ "killed", killed },
	{ "bad-buffer", bad_buffer },
	{ "threads", threads },
	{}
};

int main(int argc, char **argv)
{
	alarm(2 * PATIENCE_MS / 1000);
	return run_provider_case(cases, argv[1]);
}
