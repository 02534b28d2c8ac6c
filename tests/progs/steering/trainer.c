// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * trainer STATUS NODE...
 *
 * A job with a rank on each NODE, which makes checked all-reduces until SIGTERM. After each
 * round, the file STATUS has their number, the plan's order, and its algorithm for each size.
 */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "assertions.h"
#include "cli.h"
#include "homa_collectives.h"
#include "plan.h"

#define MOST_RANKS	16
#define MOST_VALUES	16384

/* On two racks of two, the middle one is direct only while the job has the core to itself. */
static const size_t counts[] = { 2, 5000, MOST_VALUES };

static struct {
	pthread_barrier_t all_named;
	struct homa_name names[MOST_RANKS];
	volatile sig_atomic_t stopping;
} *shared;

static void stop(int number)
{
	shared->stopping = true;
}

static void write_status(const char *path, struct homa_group *group, int size, int round)
{
	static const char * const names[] = { "exchange", "direct", "tree", "ring", "two-level" };
	static struct homa_plan plan;
	char draft[256];
	FILE *out;

	snprintf(draft, sizeof(draft), "%s.new", path);
	out = fopen(draft, "w");
	CHECK(out);
	OK(homa_group_get_plan(group, &plan));
	fprintf(out, "%d", round);
	for (int i = 0; i < size; i++)
		fprintf(out, "%c%d", i ? ',' : ' ', plan.order[i]);
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
		fprintf(out, " %s", names[plan_rule(&plan, counts[i] * sizeof(int))->algorithm]);
	fputc('\n', out);
	OK(fclose(out));
	OK(rename(draft, path));
}

/* Value 0 counts the ranks that want to stop. */
static bool reduce(struct homa_group *group, int rank, int size, int round, size_t count)
{
	static int values[MOST_VALUES];

	values[0] = shared->stopping;
	for (size_t i = 1; i < count; i++)
		values[i] = (rank + 1) * (i + round);
	if (homa_all_reduce(group, values, values, count, HOMA_INT32, HOMA_SUM, NULL))
		FAIL("rank %d: %s", rank, homa_group_error(group, NULL));
	for (size_t i = 1; i < count; i++)
		CHECK_EQ(values[i], size * (size + 1) / 2 * (i + round));
	return !values[0];
}

static void train(const char *status, const char *node, int rank, int size)
{
	struct homa_group *group;
	bool going = true;
	char path[256];

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	snprintf(path, sizeof(path), "/run/netns/%s", node);
	OK(setns(OK(open(path, O_RDONLY)), CLONE_NEWNET));
	snprintf(path, sizeof(path), "/run/homa/%s/agent", node);
	OK(setenv("HOMA_AGENT", path, true));
	group = homa_group_open("eth0", NULL, 0);
	CHECK(group);
	homa_group_name(group, &shared->names[rank]);
	pthread_barrier_wait(&shared->all_named);
	CHECK_EQ(homa_group_join(group, shared->names, size), rank);
	homa_group_set_timeout(group, 60000);
	for (int round = 1; going; round++) {
		for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
			going &= reduce(group, rank, size, round, counts[i]);
		if (!rank)
			write_status(status, group, size, round);
		usleep(400000);
	}
	OK(homa_group_close(group));
}

int main(int argc, char **argv)
{
	int size = argc - 2, status, failures = 0;
	pthread_barrierattr_t attributes;

	CHECK_IN(size, 2, MOST_RANKS);
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		      /* cppcheck-suppress invalidFunctionArg */
		      -1, 0);
	CHECK(shared != MAP_FAILED);
	pthread_barrierattr_init(&attributes);
	pthread_barrierattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_barrier_init(&shared->all_named, &attributes, size);
	signal(SIGTERM, stop);
	for (int rank = 0; rank < size; rank++) {
		if (!OK(fork())) {
			train(argv[1], argv[2 + rank], rank, size);
			return 0;
		}
	}
	while (!failures && wait(&status) > 0)
		failures += !!status;
	return failures;
}
