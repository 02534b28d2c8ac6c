// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The arithmetic and the schedules, with no network. Scripts run in a random order. As with
 * Homa, a send's bytes may be read, and a receive's written, at any time before their waits end.
 */
#include <fenv.h>
#include <stdlib.h>
#include <string.h>

#include "arithmetic.h"
#include "assertions.h"
#include "pattern.h"
#include "naive.h"
#include "plan.h"
#include "runner.h"
#include "schedule.h"
#include "trial.h"

#define MOST_LANES	3
#define MOST_TRANSFERS	(2 * MOST_RANKS * MOST_RANKS * MOST_LANES)
#define VALUES		65536

struct lane {
	struct script script;
	uint32_t slice;
	size_t next;
	int pending;
	bool busy;
};

struct rank {
	struct part part;
	struct schedule schedule;
	struct lane lanes[MOST_LANES];
	uint32_t next_slice;
	uint64_t heard;		/* a bit for each rank */
};

struct transfer {
	struct step step;
	struct lane *lane;
	int rank;
	uint64_t heard;
};

static struct rank ranks[MOST_RANKS];
static struct transfer transfers[MOST_TRANSFERS];
static int transfer_count;
static uint64_t traffic[MOST_RANKS][MOST_RANKS];

static bool is_receive_for(const struct transfer *receive, const struct transfer *send)
{
	return receive->step.action == STEP_RECEIVE && send->step.action == STEP_SEND &&
	       receive->rank == send->step.peer && receive->step.peer == send->rank &&
	       receive->lane->slice == send->lane->slice && receive->step.turn == send->step.turn;
}

static bool deliver(struct transfer *send)
{
	struct transfer *receive = transfers, *end = transfers + transfer_count;

	while (receive < end && !is_receive_for(receive, send))
		receive++;
	if (receive == end)
		return false;
	CHECK_EQ(receive->step.bytes, send->step.bytes);
	if (send->step.bytes)
		memcpy(receive->step.to, send->step.from, send->step.bytes);
	traffic[send->rank][receive->rank] += send->step.bytes;
	ranks[receive->rank].heard |= send->heard;
	receive->lane->pending--;
	send->lane->pending--;
	*(receive > send ? receive : send) = transfers[--transfer_count];
	*(receive > send ? send : receive) = transfers[--transfer_count];
	return true;
}

static bool advance(struct rank *rank, struct lane *lane)
{
	const struct signature *call = &rank->part.call.signature;
	const struct step *step;

	if (!lane->busy) {
		if (rank->next_slice == rank->schedule.slices)
			return false;
		lane->slice = rank->next_slice++;
		lane->next = 0;
		lane->busy = true;
		CHECK(schedule_write(&rank->schedule, lane->slice, &lane->script));
	}
	if (lane->next == lane->script.count) {
		CHECK_EQ(lane->pending, 0);
		lane->busy = false;
		return true;
	}
	step = &lane->script.steps[lane->next];
	if (step->action == STEP_WAIT && lane->pending)
		return false;
	if (step->action == STEP_SEND || step->action == STEP_RECEIVE) {
		transfers[transfer_count++] = (struct transfer) { *step, lane, rank - ranks,
								  rank->heard };
		lane->pending++;
	} else if (step->action == STEP_COPY) {
		memcpy(step->to, step->from, step->bytes);
	} else if (step->action == STEP_COMBINE) {
		arithmetic_combine(call->type, call->op, step->to, step->from, step->with,
				   step->bytes);
	} else if (step->action == STEP_DIVIDE) {
		arithmetic_divide(call->type, step->to, step->bytes, rank->part.trial->size);
	}
	lane->next++;
	return true;
}

/* Returns false if nothing could be done. */
static bool sweep(__u64 *random, int size, int lanes, bool skip_some)
{
	bool moved = false;

	for (int i = 0; i < size * lanes; i++)
		while ((!skip_some || random_next(random) % 8) &&
		       advance(&ranks[i / lanes], &ranks[i / lanes].lanes[i % lanes]))
			moved = true;
	for (int i = 0; i < transfer_count; i++)
		if (transfers[i].step.action == STEP_SEND &&
		    (!skip_some || random_next(random) % 2))
			moved |= deliver(&transfers[i]);
	return moved;
}

/* Gives the hash of each rank's result. */
static void run(__u64 *random, const struct trial *trial, const struct homa_plan *plan,
		__u64 *hashes)
{
	int lanes = 1 + random_next(random) % MOST_LANES, size = trial->size;

	memset(traffic, 0, sizeof(traffic));
	for (int i = 0; i < size; i++) {
		ranks[i] = (struct rank) { .heard = 1ULL << i };
		part_prepare(&ranks[i].part, trial, i);
		schedule_init(&ranks[i].schedule, &ranks[i].part.call, plan, i, size);
	}
	while (sweep(random, size, lanes, true) || sweep(random, size, lanes, false))
		;
	CHECK_EQ(transfer_count, 0);
	for (int i = 0; i < size; i++) {
		CHECK_EQ(ranks[i].next_slice, ranks[i].schedule.slices);
		CHECK_EQ(ranks[i].heard, (1ULL << size) - 1);
		hashes[i] = part_finish(&ranks[i].part);
		for (int lane = 0; lane < lanes; lane++)
			script_free(&ranks[i].lanes[lane].script);
	}
}

static void run_random(__u64 random, int rounds, int most_ranks, size_t most_bytes)
{
	static struct homa_plan plan;

	while (rounds--) {
		int size = 1 + random_next(&random) % most_ranks;
		struct trial trial = draw_trial(&random, size, most_bytes);
		__u64 first[MOST_RANKS], second[MOST_RANKS];

		if (rounds % 4)
			draw_plan(&random, &plan, size);
		else
			plan_default(&plan, size);
		CHECK(plan_is_valid(&plan, size));
		run(&random, &trial, &plan, first);
		if (!trial.inexact)
			continue;
		run(&random, &trial, &plan, second);
		for (int rank = 0; rank < size; rank++) {
			CHECK_EQ(first[rank], second[rank]);
			if (trial.signature.kind == CALL_ALL_REDUCE)
				CHECK_EQ(first[rank], first[0]);
		}
	}
}

static void few_ranks_match_the_model(void)
{
	run_random(1, 1500, 9, 3000000);
}

static void many_ranks_match_the_model(void)
{
	run_random(2, 150, MOST_RANKS, 300000);
}

static uint64_t bytes_from_even_to_odd(enum homa_algorithm algorithm)
{
	struct trial trial = { { .bytes = 1 << 20, .kind = CALL_ALL_REDUCE }, .size = 8 };
	static struct homa_plan plan = { .order = { 6, 0, 4, 2, 3, 7, 1, 5 } };
	__u64 random = 3, hashes[8], bytes = 0;

	plan.rules[0] = (struct homa_rule) { UINT64_MAX, algorithm, 4 };
	run(&random, &trial, &plan, hashes);
	for (int from = 0; from < 8; from += 2)
		for (int to = 1; to < 8; to += 2)
			bytes += traffic[from][to];
	return bytes;
}

static void an_order_keeps_traffic_within_racks(void)
{
	CHECK_EQ(bytes_from_even_to_odd(HOMA_DIRECT), 4 << 20);
	CHECK_EQ(bytes_from_even_to_odd(HOMA_RING), 7 << 18);
	CHECK_EQ(bytes_from_even_to_odd(HOMA_TWO_LEVEL), 1 << 20);
	CHECK_EQ(bytes_from_even_to_odd(HOMA_TREE), 1 << 20);
}

static void bad_plans_are_refused(void)
{
	static struct homa_plan plan;

	plan_default(&plan, 6);
	plan.order[5] = 6;
	CHECK(!plan_is_valid(&plan, 6));
	plan.order[5] = 0;
	CHECK(!plan_is_valid(&plan, 6));
	plan.order[5] = 5;
	for (uint32_t width = 0; width < 13; width++) {
		plan.rules[3] = (struct homa_rule) { 0, HOMA_TWO_LEVEL, width };
		CHECK_EQ(plan_is_valid(&plan, 6), width && (width <= 3 || width == 6));
	}
	plan.rules[3].algorithm++;
	CHECK(!plan_is_valid(&plan, 6));
}

/* The 16-bit types take every value, with infinities, NaNs and subnormals. */
static void compare_arithmetic(__u64 *random, enum homa_type type, enum homa_op op)
{
	static __u64 left[VALUES], right[VALUES], got[VALUES];
	size_t unit = naive_size(type), bytes = VALUES * unit;
	int divisor = 1 + random_next(random) % 256;

	for (int i = 0; i < VALUES; i++) {
		left[i] = random_next(random);
		right[i] = random_next(random);
	}
	for (uint16_t i = 0; unit == 2 && ++i;)
		memcpy((char *)left + 2 * i, &i, 2);

	fesetround(FE_UPWARD);
	arithmetic_combine(type, op, got, left, right, bytes);
	if (op == HOMA_AVERAGE)
		arithmetic_divide(type, got, bytes, divisor);
	CHECK_EQ(fegetround(), FE_UPWARD);
	fesetround(FE_TONEAREST);

	for (size_t at = 0; at < bytes; at += unit) {
		naive_combine(type, op, (char *)left + at, (char *)right + at);
		if (op == HOMA_AVERAGE)
			naive_divide(type, (char *)left + at, divisor);
		if (memcmp((char *)left + at, (char *)got + at, unit))
			FAIL("type %d, op %d, element %zu", type, op, at / unit);
	}
}

static void arithmetic_is_exact_whatever_the_rounding_mode(void)
{
	__u64 random = 4;

	for (int round = 0; round < 4; round++)
		for (int type = 0; type <= HOMA_FLOAT64; type++)
			for (int op = naive_is_real(type) ? HOMA_AVERAGE : HOMA_XOR; op >= 0; op--)
				compare_arithmetic(&random, type, op);
}

#define CASE(run)	{ #run, run }

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(arithmetic_is_exact_whatever_the_rounding_mode),
		CASE(bad_plans_are_refused),
		CASE(few_ranks_match_the_model),
		CASE(many_ranks_match_the_model),
		CASE(an_order_keeps_traffic_within_racks),
		{}
	};

	return run_case((const struct test_case *[]) { cases, NULL }, NULL, argv[1]);
}
