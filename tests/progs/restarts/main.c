// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * usage: restarts drain|kill ROUNDS NAMESPACE ADDRESS
 * Replaces both processes of a server ROUNDS times, while a client in NAMESPACE calls
 * this host's ADDRESS. Fails unless every call succeeded and ran once.
 */
#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "restarts.h"

#define BODIES		4096
#define WARM		4	/* requests that a server runs before the next step */

struct ledger *ledger;

static __u64 noise[LONGEST / sizeof(__u64) + BODIES];
static int generations, rounds;
static pid_t servers[2];
static bool drains;

char *body(uint32_t number)
{
	return (char *)&noise[number % BODIES];
}

bool has_body(const struct homa_msg *msg, size_t offset, uint32_t number)
{
	const char *expected = body(number);

	for (int i = 0; i < msg->iovcnt; i++, offset = 0) {
		size_t length = msg->iov[i].iov_len - offset;

		if (memcmp((char *)msg->iov[i].iov_base + offset, expected, length))
			return false;
		expected += length;
	}
	return true;
}

/* So that a failure here leaves nothing behind for the next case */
static pid_t fork_dependent(void)
{
	pid_t child = OK(fork());

	if (!child)
		OK(prctl(PR_SET_PDEATHSIG, SIGKILL));
	return child;
}

static void pause_briefly(void)
{
	CHECK(assertions_held());
	usleep(1000);
}

static pid_t start_server(void)
{
	int generation = generations++;
	pid_t child;

	CHECK(generation < MOST_SERVERS);
	child = fork_dependent();
	if (!child) {
		serve(generation, drains);
		_exit(0);
	}
	while (!ledger->bound[generation] || (ledger->calls && ledger->served[generation] < WARM))
		pause_briefly();
	return child;
}

static pid_t start_client(const char *namespace, const char *address)
{
	pid_t child = fork_dependent();

	if (!child) {
		OK(setns(OK(open(namespace, O_RDONLY)), CLONE_NEWNET));
		call_until_stopped(address);
		_exit(0);
	}
	while (ledger->served[0] < WARM || ledger->served[1] < WARM)
		pause_briefly();
	return child;
}

static void expect_end(pid_t child, int expected)
{
	int status;

	OK(waitpid(child, &status, 0));
	CHECK_EQ(status, expected);
}

/* The successor starts before the signal, during the drain or after the exit, by turns. */
static void replace(pid_t *server)
{
	int order = generations % 3;
	pid_t old = *server;

	if (order == 0)
		*server = start_server();
	OK(kill(old, SIGTERM));
	if (order == 1)
		*server = start_server();
	expect_end(old, drains ? 0 : SIGTERM);
	if (order == 2)
		*server = start_server();
}

static int report(void)
{
	unsigned int twice = 0;

	for (unsigned int i = 0; i < ledger->calls; i++)
		twice += ledger->runs[i] > 1;
	printf("%d restarts, %u calls, %u failed, %u ran twice; %u read while draining, %u large\n",
	       rounds, ledger->calls, ledger->failures, twice, ledger->drained,
	       ledger->drained_large);
	return ledger->failures || twice || !assertions_held();
}

int main(int argc, char **argv)
{
	__u64 state = 1;
	pid_t client;

	if (argc != 5)
		errx(2, "usage: restarts drain|kill ROUNDS NAMESPACE ADDRESS");
	drains = !strcmp(argv[1], "drain");
	setlinebuf(stdout);
	assertions_begin();
	for (size_t i = 0; i < sizeof(noise) / sizeof(*noise); i++)
		noise[i] = random_next(&state);
	ledger = mmap(NULL, sizeof(*ledger), PROT_READ | PROT_WRITE,
		      /* cppcheck-suppress invalidFunctionArg */
		      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	CHECK(ledger != MAP_FAILED);

	servers[0] = start_server();
	servers[1] = start_server();
	client = start_client(argv[3], argv[4]);
	/* A run proves little until some drain has found a large request halfway. */
	for (; rounds < atoi(argv[2]) || (drains && !ledger->drained_large); rounds++) {
		replace(&servers[0]);
		replace(&servers[1]);
	}
	ledger->stop = true;
	expect_end(client, 0);
	for (int i = 0; i < 2; i++) {
		OK(kill(servers[i], SIGTERM));
		expect_end(servers[i], drains ? 0 : SIGTERM);
	}
	return report();
}
