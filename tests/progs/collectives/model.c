// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Seeded random calls, checked against the naive model. HOMA_SEED, HOMA_ROUNDS and
 * HOMA_MOST_BYTES make longer runs.
 */
#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#include "assertions.h"
#include "job.h"
#include "pattern.h"
#include "naive.h"
#include "steering.h"

#define MOST_AT_ONCE	4
#define AGENT		"/run/test-agent"
#define STEERED_RANKS	6

static __u64 setting(const char *name, __u64 otherwise)
{
	return getenv(name) ? strtoull(getenv(name), NULL, 0) : otherwise;
}

/* The timeout only ends a hang. On a busy emulator, nine ranks take 5 s for each MB. */
static void allow_for_size(struct homa_group *group)
{
	homa_group_set_timeout(group, JOB_TIMEOUT_MS + setting("HOMA_MOST_BYTES", 0) / 20);
}

/* Each rank sends to one that is @distance ahead. */
struct shift {
	size_t bytes;
	char *in, *out;
	int from;
	struct homa_work *send, *receive;
};

static struct shift begin_shift(const struct rank *self, size_t bytes, int distance)
{
	struct shift shift = { bytes, malloc(bytes + 1), malloc(bytes + 1),
			       .from = (self->rank + self->size - distance) % self->size };

	weave(shift.in, 0, bytes, self->rank);
	OK(homa_send_to(self->group, shift.in, bytes, (self->rank + distance) % self->size,
			distance, &shift.send));
	OK(homa_receive_from(self->group, shift.out, bytes, shift.from, distance, &shift.receive));
	return shift;
}

static void end_shift(struct shift *shift)
{
	CHECK_EQ(homa_work_wait(shift->receive, -1), shift->from);
	CHECK_EQ(homa_work_wait(shift->send, -1), 0);
	CHECK_EQ(woven_bytes(shift->out, 0, shift->bytes, shift->from), shift->bytes);
	homa_work_free(shift->send);
	homa_work_free(shift->receive);
	free(shift->in);
	free(shift->out);
}

static void check_call(struct homa_group *group, int result)
{
	if (result)
		FAIL("%m: %s", homa_group_error(group, NULL) ?: "");
}

/* The sibling has the ranks in reverse. */
static struct homa_group *open_sibling(const struct rank *self)
{
	struct homa_group *sibling = homa_group_open(NULL, self->group, HOMA_GROUP_CONFIRM);
	struct homa_name names[MOST_RANKS], reversed[MOST_RANKS];

	CHECK(sibling);
	job_names(self, sibling, names);
	for (int rank = 0; rank < self->size; rank++)
		reversed[self->size - 1 - rank] = names[rank];
	CHECK_EQ(homa_group_join(sibling, reversed, self->size), self->size - 1 - self->rank);
	return sibling;
}

/* Several calls at once, on two groups, with a send beside them and new plans between them. */
static void run_round(const struct rank *self, struct homa_group *sibling, __u64 *random)
{
	size_t most = setting("HOMA_MOST_BYTES", 1500000), bytes = draw_bytes(random, most / 8);
	struct shift shift = begin_shift(self, bytes, random_next(random) % self->size);
	int count = 1 + random_next(random) % MOST_AT_ONCE;
	struct homa_work *works[MOST_AT_ONCE] = {}, *change;
	struct trial trials[MOST_AT_ONCE] = {};
	struct part parts[MOST_AT_ONCE];
	static struct homa_plan plan;

	for (int i = 0; i < count; i++) {
		bool second = random_next(random) % 3 == 0, waits = random_next(random) % 3 == 0;
		struct homa_group *group = second ? sibling : self->group;
		int choice = random_next(random) % 4;

		draw_plan(random, &plan, self->size);
		if (choice < 2)
			OK(homa_group_set_plan(group, choice ? &plan : NULL, &change));
		trials[i] = draw_trial(random, self->size, most / count);
		part_prepare(&parts[i], &trials[i],
			     second ? self->size - 1 - self->rank : self->rank);
		check_call(group, job_call(group, &parts[i], waits ? NULL : &works[i]));
	}
	while (count--) {
		__u64 hash;

		if (works[count])
			check_call(self->group, homa_work_wait(works[count], -1));
		homa_work_free(works[count]);
		hash = part_finish(&parts[count]);
		if (trials[count].inexact && trials[count].signature.kind == CALL_ALL_REDUCE)
			job_agree(self, hash);
	}
	end_shift(&shift);
}

static void run_rounds(const struct rank *self)
{
	struct homa_group *sibling = open_sibling(self);
	__u64 random = setting("HOMA_SEED", 1) * 100 + self->size;

	allow_for_size(self->group);
	allow_for_size(sibling);
	for (int rounds = setting("HOMA_ROUNDS", 10); rounds; rounds--)
		run_round(self, sibling, &random);
	OK(homa_group_close(sibling));
}

static void random_calls_match_the_model(void)
{
	for (int size = 1; size <= 9; size++)
		job_run(size, run_rounds);
}

/* Every kind at its full size, which random calls seldom reach. The plan is drawn for each. */
static void run_longest(const struct rank *self)
{
	size_t most = setting("HOMA_MOST_BYTES", 3000000);
	__u64 random = setting("HOMA_SEED", 1);
	static struct homa_plan plan;

	allow_for_size(self->group);
	for (int kind = CALL_ALL_REDUCE; kind <= CALL_UNEVEN; kind++) {
		struct trial trial;
		struct part part;

		do
			trial = draw_trial(&random, self->size, most);
		while (trial.signature.kind != kind ||
		       (trial.signature.bytes + 8 < most &&
			(kind == CALL_ALL_REDUCE || kind == CALL_REDUCE || kind == CALL_BROADCAST ||
			 trial.signature.bytes + 8 < most / self->size)));
		draw_plan(&random, &plan, self->size);
		OK(homa_group_set_plan(self->group, &plan, NULL));
		part_prepare(&part, &trial, self->rank);
		check_call(self->group, job_call(self->group, &part, NULL));
		part_finish(&part);
	}
}

static void the_longest_calls_match_the_model(void)
{
	job_run(setting("HOMA_RANKS", 4), run_longest);
}

static __u64 hash_of_plan(const struct rank *self)
{
	static struct homa_plan plan;
	__u64 hash = 0;

	OK(homa_group_get_plan(self->group, &plan));
	for (size_t i = 0; i < offsetof(struct homa_plan, order) + 2 * self->size; i++)
		hash = hash * 1000003 + ((unsigned char *)&plan)[i];
	return hash;
}

static struct {
	atomic_int changes;	/* of plan, as rank 0 has seen */
	atomic_bool over;
} *steered;

static __u64 call_once(const struct rank *self, const struct trial *trial)
{
	struct part part;

	part_prepare(&part, trial, self->rank);
	check_call(self->group, job_call(self->group, &part, NULL));
	return part_finish(&part);
}

static void follow_agent(const struct rank *self)
{
	__u64 random = setting("HOMA_SEED", 1), plan = hash_of_plan(self);
	char over = 0;

	while (!over) {
		struct trial trial = draw_trial(&random, self->size, 30000);

		call_once(self, &trial);
		job_agree(self, hash_of_plan(self));
		over = steered->over;
		OK(homa_broadcast(self->group, &over, 1, 0, NULL));
		steered->changes += !self->rank && hash_of_plan(self) != plan;
		plan = hash_of_plan(self);
	}
}

static void await_ranks(int listener, int *fds)
{
	struct steering_hello first, hello;

	for (int i = 0; i < STEERED_RANKS; i++) {
		int fd = OK(accept(listener, NULL, NULL));

		CHECK_EQ(recv(fd, &hello, sizeof(hello), MSG_TRUNC), sizeof(hello));
		if (!i)
			first = hello;
		CHECK_EQ(hello.size, STEERED_RANKS);
		CHECK(!memcmp(hello.job, first.job, sizeof(hello.job)));
		fds[hello.rank] = fd;
	}
}

/* Ranks get each plan at different times. All but one get a decoy first. */
static void steer(__u64 *random, const int *fds)
{
	static struct steering_plan plans[2] = { { STEERING_VERSION }, { STEERING_VERSION } };
	int before = steered->changes;

	for (int i = 0; i < 2; i++) {
		draw_plan(random, &plans[i].plan, STEERED_RANKS);
		for (int rank = !i; rank < STEERED_RANKS; rank++) {
			OK(send(fds[rank], &plans[i], steering_plan_size(STEERED_RANKS), 0));
			poll(NULL, 0, random_next(random) % 30);
			CHECK(steered->changes == before || (i && rank == STEERED_RANKS - 1));
		}
	}
	while (steered->changes == before) {
		CHECK(assertions_held());
		poll(NULL, 0, 10);
	}
}

static void all_ranks_change_plan_together(void)
{
	struct sockaddr_un address = { AF_UNIX, AGENT };
	int listener = OK(socket(AF_UNIX, SOCK_SEQPACKET, 0)), fds[STEERED_RANKS];
	static struct steering_plan invalid = { STEERING_VERSION };
	__u64 random = setting("HOMA_SEED", 1);

	unlink(AGENT);
	OK(bind(listener, (struct sockaddr *)&address, sizeof(address)));
	OK(listen(listener, STEERED_RANKS));
	setenv("HOMA_AGENT", AGENT, 1);
	steered = job_memory(sizeof(*steered));
	job_start(STEERED_RANKS, true, follow_agent);

	/* Ranks call again after a plan that is wrong, and after their agent has gone. */
	for (int life = 0; life < 3; life++) {
		await_ranks(listener, fds);
		for (int i = 0; i < 3; i++)
			steer(&random, fds);
		for (int rank = 0; rank < STEERED_RANKS; rank++)
			OK(life ? close(fds[rank]) :
				  send(fds[rank], &invalid, steering_plan_size(STEERED_RANKS), 0));
	}
	steered->over = true;
	job_finish();
	CHECK_EQ(steered->changes, 9);
}

static void repeat_sums(const struct rank *self)
{
	struct trial trial = { { 100000, CALL_ALL_REDUCE, HOMA_FLOAT32 }, self->size,
			       .inexact = true };
	static struct homa_plan plan;
	__u64 random = 5, first = 0;
	bool varied = false;

	for (int round = 0; round < 6; round++) {
		__u64 hash;

		draw_plan(&random, &plan, self->size);
		OK(homa_group_set_plan(self->group, &plan, NULL));
		hash = call_once(self, &trial);
		job_agree(self, hash);
		usleep(self->rank * 3000);
		CHECK_EQ(call_once(self, &trial), hash);
		first = first ?: hash;
		varied |= hash != first;
	}
	CHECK(varied);
}

static void one_plan_gives_the_same_bits(void)
{
	job_run(6, repeat_sums);
}

const struct test_case model_cases[] = {
	CASE(random_calls_match_the_model),
	CASE(the_longest_calls_match_the_model),
	CASE(all_ranks_change_plan_together),
	CASE(one_plan_gives_the_same_bits),
	{}
};
