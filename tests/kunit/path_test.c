// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Finding a path's MTU, and a way through NAT. */
#include "homa/policy/detour.h"
#include "homa/policy/mtu.h"
#include "seeded.h"

#define TIMEOUT		100000
#define JUMBO		9000

struct test_path {
	struct rnd_state dice;
	struct homa_mtu mtu;
	u64 now;
	u16 passes;
	u32 loss;		/* percent */
	u32 pings;
};

/* Let @gap pass, and send whatever pings are then due. */
static void step(struct test_path *path, bool doubt, u64 gap)
{
	struct homa_sizes sizes = {};
	int i;

	path->now += gap;
	(doubt ? homa_mtu_doubt : homa_mtu_search)(&path->mtu, JUMBO, TIMEOUT, path->now, &sizes);
	path->pings += sizes.count;
	for (i = 0; i < sizes.count; i++)
		if (sizes.size[i] <= path->passes && below(&path->dice, 100) >= path->loss)
			homa_mtu_answered(&path->mtu, sizes.size[i], path->now);
}

static void the_exact_size_is_found_as_a_path_changes(struct kunit *test)
{
	struct test_path path = { .dice = seeded(1) };
	int round, i;

	for (round = 0; round < 200; round++) {
		path.passes = round % 10 ? 576 + below(&path.dice, JUMBO - 576) : JUMBO;
		path.loss = below(&path.dice, 40);
		for (i = 0; (path.mtu.limit ?: JUMBO) > path.passes; i++) {
			KUNIT_ASSERT_LT(test, i, path.loss ? 50 : 5);
			step(&path, true, NSEC_PER_SEC);
		}
		for (i = 0; i < 100; i++)
			step(&path, false, 30ULL * NSEC_PER_SEC);
		KUNIT_ASSERT_EQ(test, path.mtu.limit, path.passes % JUMBO);
	}
}

static void silence_draws_few_pings_and_a_forged_answer_sets_no_limit(struct kunit *test)
{
	struct test_path path = { .dice = seeded(1) };
	int i;

	for (i = 0; i < 10000; i++) {
		step(&path, true, TIMEOUT);
		homa_mtu_answered(&path.mtu, 40, path.now);
	}
	KUNIT_EXPECT_EQ(test, path.mtu.limit, 0);
	KUNIT_EXPECT_LE(test, path.pings, 50);
}

static void pings_are_rare_once_they_have_their_answer(struct kunit *test)
{
	struct test_path path = { .dice = seeded(1), .passes = JUMBO };
	int i;

	for (i = 0; i < 10000; i++)
		step(&path, true, TIMEOUT);
	KUNIT_EXPECT_LE(test, path.pings, 10);

	path.passes = 1500;
	while (!path.mtu.limit)
		step(&path, true, TIMEOUT);
	path.pings = 0;
	for (i = 0; i < 100000; i++)
		step(&path, false, TIMEOUT);
	KUNIT_EXPECT_LE(test, path.pings, 18 * HOMA_MOST_SIZES);
}

static void a_detour_is_retested_ever_more_seldom(struct kunit *test)
{
	struct homa_detour detour = {};
	u64 now, last = 0;
	int retests = 0;

	for (now = 0; now < 600ULL * NSEC_PER_SEC; now += 10 * NSEC_PER_MSEC) {
		homa_detour_learn(&detour, true, 1, now);
		if (homa_detour_retest(&detour, 1, now)) {
			retests++;
			last = now;
		}
	}
	KUNIT_EXPECT_LE(test, retests, 22);
	KUNIT_EXPECT_GT(test, last, now - 70ULL * NSEC_PER_SEC);
	KUNIT_EXPECT_TRUE(test, homa_detour_is_taken(&detour, 1));
	KUNIT_EXPECT_FALSE(test, homa_detour_is_taken(&detour, 2));
}

static struct kunit_case path_cases[] = {
	KUNIT_CASE(the_exact_size_is_found_as_a_path_changes),
	KUNIT_CASE(silence_draws_few_pings_and_a_forged_answer_sets_no_limit),
	KUNIT_CASE(pings_are_rare_once_they_have_their_answer),
	KUNIT_CASE(a_detour_is_retested_ever_more_seldom),
	{}
};

static struct kunit_suite path_suite = { .name = "path", .test_cases = path_cases };

kunit_test_suite(path_suite);
