// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Every rank fails, and names the one at fault. Only timeouts' cases have one that is short. */
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/un.h>
#include <unistd.h>

#include "assertions.h"
#include "job.h"
#include "pattern.h"

#define CULPRIT		3
#define LONG		(2 << 20)
#define TIMEOUT_MS	3000

static float data[LONG];
static __u64 seed;
static atomic_int *failures;

static int sum(const struct rank *self, size_t count, struct homa_work **work)
{
	return homa_all_reduce(self->group, data, data, count, HOMA_FLOAT32, HOMA_SUM, work);
}

/* Most ranks of a ring have nothing to do with the culprit. */
static void use_ring(const struct rank *self)
{
	static struct homa_plan plan;

	OK(homa_group_get_plan(self->group, &plan));
	plan.rules[0] = (struct homa_rule) { UINT64_MAX, HOMA_RING, 0 };
	OK(homa_group_set_plan(self->group, &plan, NULL));
	job_sync();
}

static void expect_death(const struct rank *self, int result)
{
	job_failed(self->group, result, ECONNRESET, CULPRIT, "has died");
	job_failed(self->group, homa_barrier(self->group, NULL), ECONNRESET, CULPRIT, "has died");
}

/* The calls are queued, so the culprit dies in the middle of one. */
static void die_at_work(const struct rank *self)
{
	struct homa_work *work;

	use_ring(self);
	for (int i = 0; i < 100; i++)
		OK(sum(self, LONG, &work));
	job_sync();
	if (self->rank == CULPRIT) {
		usleep(random_next(&seed) % 200000);
		raise(SIGKILL);
	}
	expect_death(self, homa_work_wait(work, -1));
}

static void a_rank_is_killed_in_a_call(void)
{
	for (seed = 0; seed < 3; seed++)
		job_run(6, die_at_work);
}

static void die_and_leave_heir(const struct rank *self)
{
	use_ring(self);
	if (self->rank == CULPRIT) {
		if (!OK(fork())) {
			while (*failures < self->size - 1)
				usleep(10000);
			_exit(0);
		}
		raise(SIGKILL);
	}
	expect_death(self, sum(self, 1, NULL));
	++*failures;
}

static void a_rank_is_killed_between_calls_and_its_child_lives(void)
{
	failures = job_memory(sizeof(*failures));
	job_run(6, die_and_leave_heir);
}

static void leave_a_receiver(const struct rank *self)
{
	if (self->rank == 0)
		expect_death(self, homa_receive_from(self->group, data, 4, CULPRIT, 0, NULL));
}

static void a_rank_leaves_while_another_only_waits(void)
{
	job_run(4, leave_a_receiver);
}

static void leave_an_open_receive(const struct rank *self)
{
	if (self->rank == 0)
		expect_death(self, homa_receive_from(self->group, data, 4, HOMA_ANY_RANK, 0, NULL));
}

static void a_receive_from_anyone_fails_once_all_have_left(void)
{
	job_run(4, leave_an_open_receive);
}

static void die(const struct rank *self)
{
	if (self->rank == CULPRIT)
		raise(SIGKILL);
	expect_death(self, sum(self, 1, NULL));
}

static void an_agent_that_is_stuck_hides_no_death(void)
{
	struct sockaddr_un address = { AF_UNIX, "/run/stuck-agent" };
	int listener = OK(socket(AF_UNIX, SOCK_SEQPACKET, 0));

	unlink(address.sun_path);
	OK(bind(listener, (struct sockaddr *)&address, sizeof(address)));
	OK(listen(listener, 10));
	setenv("HOMA_AGENT", address.sun_path, 1);
	job_run(4, die);
}

static void leave_a_sender(const struct rank *self)
{
	struct homa_work *work;

	if (self->rank == 0)
		OK(homa_send_to(self->group, data, seed, CULPRIT, 0, &work));
	job_sync();
	if (self->rank == 0)
		expect_death(self, homa_work_wait(work, -1));
	else
		usleep(200000);
}

static void a_send_that_is_never_received_fails(void)
{
	for (seed = 4; seed <= LONG; seed *= 500)
		job_run(4, leave_a_sender);
}

static void stay_away(const struct rank *self)
{
	use_ring(self);
	homa_group_set_timeout(self->group, TIMEOUT_MS);
	if (self->rank != CULPRIT)
		job_failed(self->group, sum(self, 1, NULL), ETIMEDOUT, CULPRIT,
			   "has not begun collective 2, all-reduce (sum) of 1 float32");
	job_sync();
	job_failed(self->group, sum(self, 1, NULL), ETIMEDOUT, CULPRIT, "has not begun");
}

static void a_timeout_names_the_rank_that_never_called(void)
{
	job_run(6, stay_away);
}

static void expect_silence(const struct rank *self)
{
	job_failed(self->group, sum(self, LONG, NULL), ETIMEDOUT, CULPRIT, "does not answer");
}

static void stop(const struct rank *self)
{
	use_ring(self);
	homa_group_set_timeout(self->group, TIMEOUT_MS);
	if (self->rank == CULPRIT) {
		raise(SIGSTOP);
	} else {
		expect_silence(self);
		if (++*failures == self->size - 1)
			OK(kill(job_pid(CULPRIT), SIGCONT));
	}
	job_sync();
	expect_silence(self);
	job_sync();
}

static void a_timeout_names_the_rank_that_is_stopped(void)
{
	failures = job_memory(sizeof(*failures));
	job_run(6, stop);
}

static void stop_until_all_have_left(const struct rank *self)
{
	struct homa_work *work;

	use_ring(self);
	homa_group_set_timeout(self->group, TIMEOUT_MS);
	if (self->rank == CULPRIT) {
		OK(sum(self, LONG, &work));
		job_sync();
		raise(SIGSTOP);
		job_failed(self->group, homa_work_wait(work, -1), ETIMEDOUT, CULPRIT, "stopped");
		return;
	}
	job_sync();
	expect_silence(self);
	homa_group_close(self->group);
	if (++*failures == self->size - 1) {
		sleep(2);
		OK(kill(job_pid(CULPRIT), SIGCONT));
	}
	exit(0);
}

static void and_that_rank_blames_no_other(void)
{
	failures = job_memory(sizeof(*failures));
	job_run(4, stop_until_all_have_left);
}

static void run_command(const char *command)
{
	CHECK_EQ(system(command), 0);
}

static void lose_route_briefly(const struct rank *self)
{
	struct homa_work *work;

	if (!self->rank)
		run_command("ip route add unreachable 10.0.0.4");
	OK(sum(self, 1, &work));
	if (!self->rank) {
		usleep(300000);
		run_command("ip route del unreachable 10.0.0.4");
	}
	OK(homa_work_wait(work, -1));
}

static void lose_route(const struct rank *self)
{
	if (!self->rank)
		run_command("ip route add blackhole 10.0.0.4");
	job_sync();
	job_failed(self->group, self->rank ? homa_receive_from(self->group, data, 4, self->rank, 0,
							       NULL) :
		   homa_send_to(self->group, data, 4, CULPRIT, 0, NULL),
		   ECONNRESET, CULPRIT, "cannot be reached from rank 0: network unreachable");
	job_sync();
	if (!self->rank)
		run_command("ip route del blackhole 10.0.0.4");
}

static void a_missing_route_fails_only_if_it_lasts(void)
{
	job_run(4, lose_route_briefly);
	job_run(4, lose_route);
}

static void wait_for_nothing(const struct rank *self)
{
	homa_group_set_timeout(self->group, 200);
	if (self->rank == 0)
		job_failed(self->group, homa_receive_from(self->group, data, 4, CULPRIT, 0, NULL),
			   ETIMEDOUT, CULPRIT, "kept rank 0 waiting");
	job_sync();
}

static void a_receive_times_out(void)
{
	job_run(4, wait_for_nothing);
}

/* Two calls that differ in one thing, or in any. An uneven call has no length of its own. */
static void draw_rivals(__u64 *random, int size, struct trial *usual, struct trial *odd)
{
	do {
		*usual = draw_trial(random, size, 200000);
		*odd = draw_trial(random, size, 200000);
		if (random_next(random) % 2) {
			struct signature other = odd->signature;

			if (other.kind != usual->signature.kind)
				continue;
			*odd = *usual;
			odd->signature.root = other.root;
			odd->signature.op = other.op % HOMA_AVERAGE;
			odd->inexact = false;
		}
		if (odd->signature.kind != CALL_UNEVEN &&
		    memcmp(&usual->signature, &odd->signature, sizeof(odd->signature)))
			return;
	} while (true);
}

static void differ(const struct rank *self)
{
	struct homa_name names[MOST_RANKS];
	static struct homa_plan plan;
	__u64 random = self->size;

	for (int round = 0; round < 25; round++) {
		struct homa_group *group = homa_group_open(NULL, self->group, 0);
		int culprit = random_next(&random) % self->size;
		struct trial usual, odd;
		struct part part;

		job_names(self, group, names);
		OK(homa_group_join(group, names, self->size));
		draw_plan(&random, &plan, self->size);
		OK(homa_group_set_plan(group, &plan, NULL));
		job_sync();
		draw_rivals(&random, self->size, &usual, &odd);
		part_prepare(&part, self->rank == culprit ? &odd : &usual, self->rank);
		job_failed(group, job_call(group, &part, NULL), EPROTO, culprit, "differ");
		free(part.memory[0]);
		free(part.memory[1]);
		job_sync();
		CHECK_ERRNO(homa_group_close(group), EPROTO);
	}
	OK(homa_barrier(self->group, NULL));
}

static void calls_that_differ_fail_on_every_rank(void)
{
	job_run(2, differ);
	job_run(5, differ);
}

static void expect_too_little(const struct rank *self)
{
	struct iovec in[MOST_RANKS] = {}, out[MOST_RANKS] = {};

	if (self->rank == CULPRIT)
		in[1] = (struct iovec) { data, seed };
	if (self->rank == 1)
		out[CULPRIT] = (struct iovec) { data, seed - 1 };
	job_failed(self->group, homa_all_to_all_uneven(self->group, in, out, NULL), EPROTO, CULPRIT,
		   "where rank 1 expected");
}

static void uneven_lengths_that_differ_fail_on_every_rank(void)
{
	for (seed = 4; seed <= LONG; seed *= 500)
		job_run(4, expect_too_little);
}

static void give_up(const struct rank *self)
{
	struct homa_work *work;

	if (self->rank != 0)
		OK(sum(self, LONG, &work));
	job_sync();
	if (self->rank == CULPRIT)
		homa_group_abort(self->group);
	job_failed(self->group, self->rank ? homa_work_wait(work, -1) :
		   homa_receive_from(self->group, data, 4, 1, 0, NULL),
		   ECANCELED, CULPRIT, "aborted");
}

static void an_abort_fails_every_rank(void)
{
	job_run(5, give_up);
}

static void give_up_and_exit(const struct rank *self)
{
	job_sync();
	if (self->rank == CULPRIT) {
		homa_group_abort(self->group);
		exit(0);
	}
	usleep(self->rank * 30000);
	job_failed(self->group, sum(self, 1, NULL), ECANCELED, CULPRIT, "aborted");
}

static void give_up_before_joining(const struct rank *self)
{
	struct homa_name names[MOST_RANKS];

	if (self->rank == CULPRIT)
		homa_group_abort(self->group);
	job_names(self, self->group, names);
	if (self->rank != CULPRIT)
		job_failed(self->group, homa_group_join(self->group, names, self->size) < 0 ? -1 :
			   sum(self, 1, NULL), ECANCELED, CULPRIT, "aborted");
	job_sync();
}

static void even_if_its_rank_exits_or_has_not_joined(void)
{
	job_run(5, give_up_and_exit);
	job_start(4, false, give_up_before_joining);
	job_finish();
}

static void lend_bad_buffer(const struct rank *self)
{
	void *buffer = job_memory(LONG);

	if (self->rank == CULPRIT)
		OK(mprotect(buffer, LONG, PROT_NONE));
	job_failed(self->group, homa_broadcast(self->group, buffer, LONG, seed, NULL), ECANCELED,
		   CULPRIT, strerror(EFAULT));
}

static void a_bad_buffer_is_blamed_on_its_owner(void)
{
	for (seed = 0; seed <= CULPRIT; seed += CULPRIT)
		job_run(4, lend_bad_buffer);
}

const struct test_case failure_cases[] = {
	CASE(a_rank_is_killed_in_a_call),
	CASE(a_rank_is_killed_between_calls_and_its_child_lives),
	CASE(a_rank_leaves_while_another_only_waits),
	CASE(a_receive_from_anyone_fails_once_all_have_left),
	CASE(an_agent_that_is_stuck_hides_no_death),
	CASE(a_send_that_is_never_received_fails),
	CASE(a_timeout_names_the_rank_that_never_called),
	CASE(a_timeout_names_the_rank_that_is_stopped),
	CASE(and_that_rank_blames_no_other),
	CASE(a_missing_route_fails_only_if_it_lasts),
	CASE(a_receive_times_out),
	CASE(calls_that_differ_fail_on_every_rank),
	CASE(uneven_lengths_that_differ_fail_on_every_rank),
	CASE(an_abort_fails_every_rank),
	CASE(even_if_its_rank_exits_or_has_not_joined),
	CASE(a_bad_buffer_is_blamed_on_its_owner),
	{}
};
