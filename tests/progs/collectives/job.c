// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "assertions.h"
#include "job.h"
#include "naive.h"

int job_flags;
const char *job_interface;

static struct {
	pthread_barrier_t barrier;
	struct homa_name names[MOST_RANKS];
	__u64 values[MOST_RANKS];
	pid_t pids[MOST_RANKS];
	int size;
} *shared;

void *job_memory(size_t bytes)
{
	/* cppcheck-suppress invalidFunctionArg */
	void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	CHECK(memory != MAP_FAILED);
	return memory;
}

void job_sync(void)
{
	pthread_barrier_wait(&shared->barrier);
}

void job_agree(const struct rank *self, __u64 value)
{
	shared->values[self->rank] = value;
	job_sync();
	CHECK_EQ(value, shared->values[0]);
	job_sync();
}

void job_names(const struct rank *self, struct homa_group *group, struct homa_name *names)
{
	homa_group_name(group, &shared->names[self->rank]);
	job_sync();
	memcpy(names, shared->names, self->size * sizeof(*names));
	job_sync();
}

pid_t job_pid(int rank)
{
	return shared->pids[rank];
}

static void be_rank(struct rank self, bool joins, void (*run)(const struct rank *self))
{
	struct homa_name names[MOST_RANKS];
	char path[32];

	OK(prctl(PR_SET_PDEATHSIG, SIGKILL));
	shared->pids[self.rank] = getpid();
	sprintf(path, "/run/netns/node%d", self.rank % HOSTS);
	OK(setns(OK(open(path, O_RDONLY)), CLONE_NEWNET));
	self.group = homa_group_open(job_interface, NULL, job_flags);
	CHECK(self.group);
	homa_group_set_timeout(self.group, JOB_TIMEOUT_MS);
	job_names(&self, self.group, names);
	if (joins)
		CHECK_EQ(homa_group_join(self.group, names, self.size), self.rank);
	run(&self);
	if (homa_group_error(self.group, NULL))
		CHECK_EQ(homa_group_close(self.group), -1);
	else
		OK(homa_group_close(self.group));
	exit(0);
}

void job_start(int size, bool joins, void (*run)(const struct rank *self))
{
	pthread_barrierattr_t attributes;

	shared = job_memory(sizeof(*shared));
	shared->size = size;
	pthread_barrierattr_init(&attributes);
	pthread_barrierattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_barrier_init(&shared->barrier, &attributes, size);
	fflush(NULL);
	for (int rank = 0; rank < size; rank++)
		if (!OK(fork()))
			be_rank((struct rank) { NULL, rank, size }, joins, run);
}

void job_finish(void)
{
	for (int i = 0, status; i < shared->size; i++) {
		OK(wait(&status));
		if (status != SIGKILL)
			CHECK_EQ(status, 0);
	}
}

void job_run(int size, void (*run)(const struct rank *self))
{
	job_start(size, true, run);
	job_finish();
}

int job_call(struct homa_group *group, const struct part *part, struct homa_work **work)
{
	const struct signature *call = &part->call.signature;
	size_t bytes = call->bytes, count = bytes / naive_size(call->type);
	const void *in = part->call.in;
	void *out = part->call.out;

	switch (call->kind) {
	case CALL_ALL_REDUCE:
		return homa_all_reduce(group, in, out, count, call->type, call->op, work);
	case CALL_REDUCE_SCATTER:
		return homa_reduce_scatter(group, in, out, count, call->type, call->op, work);
	case CALL_REDUCE:
		return homa_reduce(group, in, out, count, call->type, call->op, call->root, work);
	case CALL_ALL_GATHER:
		return homa_all_gather(group, in, out, bytes, work);
	case CALL_BROADCAST:
		return homa_broadcast(group, out, bytes, call->root, work);
	case CALL_GATHER:
		return homa_gather(group, in, out, bytes, call->root, work);
	case CALL_SCATTER:
		return homa_scatter(group, in, out, bytes, call->root, work);
	case CALL_ALL_TO_ALL:
		return homa_all_to_all(group, in, out, bytes, work);
	case CALL_UNEVEN:
		return homa_all_to_all_uneven(group, part->ins, part->outs, work);
	default:
		return homa_barrier(group, work);
	}
}

void job_failed(struct homa_group *group, int result, int error, int culprit, const char *words)
{
	int got = errno, named = -1;
	const char *text = homa_group_error(group, &named) ?: "nothing";
	char name[24];

	sprintf(name, "rank %d ", culprit);
	if (result != -1 || got != error || !strstr(text, name) || !strstr(text, words) ||
	    (named != culprit && error != EPROTO))
		FAIL("got %d (%s), and the group says: %s", result, strerror(got), text);
}

int main(int argc, char **argv)
{
	const struct test_case *tables[] = { model_cases, failure_cases, usage_cases, NULL };

	setenv("HOMA_AGENT", "", 1);
	return run_case(tables, NULL, argv[1]);
}
