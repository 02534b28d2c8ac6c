// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Processes that close, exit, fork and die, on the module. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "duo.h"

/* The kernel drops an unread request once its client has gone. */
static void last_words(bool closes)
{
	if (split()) {
		send_tag(1, 100);
		await_completions(1);
		CHECK_EQ(fi_tinject(self.ep, pattern(2), 65536, 0, 2), 0);
		meet();
		if (!closes)
			exit(0);
	} else {
		meet();
		sleep(3);
		receive_tag(1, 0, 100);
		receive_tag(2, 0, 65536);
	}
	join();
}

static void closes_early(void)
{
	last_words(true);
}

static void exits_early(void)
{
	last_words(false);
}

/* A launcher must hear at once of a rank that has failed. */
static void exits_in_failure(void)
{
	int status;

	if (split()) {
		CHECK_EQ(fi_tinject(self.ep, "", 1, 0, 1), 0);
		exit(3);
	}
	CHECK_EQ(waitpid(child, &status, 0), child);
	CHECK_EQ(WEXITSTATUS(status), 3);
	node_close(&self);
}

static void kill_child(void)
{
	OK(kill(child, SIGKILL));
	CHECK_EQ(waitpid(child, NULL, 0), child);
}

static void expect_loss(const void *context)
{
	struct fi_cq_err_entry entry = next_completion();

	CHECK(entry.err == FI_ENOTCONN || entry.err == FI_ECONNRESET);
	CHECK(entry.op_context == context);
}

/* It lasts until the parent on node0 has gone. */
static void leave_heir(void)
{
	char byte = 0;

	if (OK(fork()))
		return;
	CHECK_EQ(write(to_peer, &byte, 1), 1);
	_exit(read(from_peer, &byte, 1));
}

static void die(bool with_heir)
{
	char byte;

	if (split()) {
		send_tag(0, LONG);
		send_tag(1, 1);
		await_completions(1);
		receive_tag(3, 0, 1);
		meet();
		if (with_heir)
			leave_heir();
		pause();
	}
	send_tag(2, LONG);
	receive_tag(1, 0, 1);
	send_tag(3, 1);
	await_completions(1);
	meet();
	if (with_heir)
		CHECK_EQ(read(from_peer, &byte, 1), 1);
	kill_child();

	/* The send that was announced, and then a receive that matches. */
	expect_loss(&self);
	CHECK_EQ(fi_trecv(self.ep, space, LONG, NULL, 0, 0, 0, space), 0);
	expect_loss(space);
	node_close(&self);
}

static void killed(void)
{
	die(false);
}

static void killed_with_heir(void)
{
	die(true);
}

/* Whatever a child does, it must neither wait for its parent's sends nor take its messages. */
static void fork_meddler(bool closes)
{
	struct fi_cq_tagged_entry entry;
	pid_t pid = OK(fork());

	if (pid) {
		await_exit(pid);
		return;
	}
	alarm(PATIENCE_MS / 1000);
	memset(space, 0xee, sizeof(space));
	for (int i = 0; i < 10; i++) {
		CHECK(fi_cq_read(self.cq, &entry, 1) < 0);
		usleep(10000);
	}
	CHECK(fi_tsend(self.ep, space, 10, NULL, 0, 1, space) < 0);
	if (closes)
		fi_close(&self.ep->fid);
	exit(0);
}

static void meddle(void)
{
	meet();
	fork_meddler(false);
	fork_meddler(true);
	meet();
}

static void forked(void)
{
	if (split()) {
		memcpy(space, pattern(1), PATTERN_MAX);
		CHECK_EQ(fi_tinject(self.ep, pattern(2), 100, 0, 2), 0);
		CHECK_EQ(fi_tsend(self.ep, space, PATTERN_MAX, NULL, 0, 1, space), 0);
		meddle();

		/* Now with both buffers lent to the kernel. */
		meddle();
		await_completions(1);
	} else {
		CHECK_EQ(fi_trecv(self.ep, space, PATTERN_MAX, NULL, 0, 1, 0, space), 0);
		meddle();
		for (int i = 0; i < 20; i++) {
			fi_cq_read(self.cq, NULL, 0);
			usleep(10000);
		}
		meddle();
		expect_tag(1, PATTERN_MAX);
		receive_tag(2, ANY_TAG, 100);
	}
	join();
}

static atomic_bool stop_polling;

static void *poll_queue(void *arg)
{
	while (!stop_polling)
		fi_cq_read(self.cq, NULL, 0);
	return NULL;
}

/* The other thread nearly always holds the domain's lock. */
static void forked_beside_thread(void)
{
	pthread_t thread;

	if (!split()) {
		CHECK(!pthread_create(&thread, NULL, poll_queue, NULL));
		for (int i = 0; i < 5; i++) {
			usleep(20000);
			fork_meddler(true);
		}
		stop_polling = true;
		pthread_join(thread, NULL);
	}
	join();
}

const struct test_case process_cases[] = {
	{ "closes-early", closes_early },
	{ "exits-early", exits_early },
	{ "exits-in-failure", exits_in_failure },
	{ "killed", killed },
	{ "killed-with-heir", killed_with_heir },
	{ "forked", forked },
	{ "forked-beside-thread", forked_beside_thread },
	{}
};
