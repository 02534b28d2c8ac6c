/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Runs a job's ranks as processes, on the hosts node0 to node3 in turn. */
#ifndef TEST_COLLECTIVES_JOB_H
#define TEST_COLLECTIVES_JOB_H

#include "runner.h"
#include "trial.h"

#define HOSTS		4
#define CASE(run)	{ #run, run }

/* Only a test that has failed waits so long. */
#define JOB_TIMEOUT_MS	200000

struct rank {
	struct homa_group *group;
	int rank, size;
};

/* For the next job; each starts as 0. */
extern int job_flags;
extern const char *job_interface;

/* Returns once every rank has ended, by returning from @run, by exit(0) or by SIGKILL. */
void job_run(int size, void (*run)(const struct rank *self));

/* As above, in two steps. The ranks have opened their groups, but join only if @joins. */
void job_start(int size, bool joins, void (*run)(const struct rank *self));
void job_finish(void);

/* These work without the library. All ranks must call them. */
void job_sync(void);
void job_agree(const struct rank *self, __u64 value);
void job_names(const struct rank *self, struct homa_group *group, struct homa_name *names);

pid_t job_pid(int rank);

/* Memory that all ranks of later jobs share. */
void *job_memory(size_t bytes);

/* Makes @part's call. */
int job_call(struct homa_group *group, const struct part *part, struct homa_work **work);

/* Checks that @result is a failure, which names @culprit and says @words. */
void job_failed(struct homa_group *group, int result, int error, int culprit, const char *words);

extern const struct test_case model_cases[], failure_cases[], usage_cases[];

#endif /* TEST_COLLECTIVES_JOB_H */
