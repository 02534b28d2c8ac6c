// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Self-tuning, including at rates that no emulated link can reach. */
#include "homa/policy/allowance.h"
#include "homa/policy/cutoffs.h"
#include "homa/policy/rtt.h"
#include "homa/policy/window.h"
#include "seeded.h"

#define MSS 1424

/* Each round trip carries a window, less the step that waits to be granted. */
static void windows_find_the_link_rate(struct kunit *test)
{
	static const struct {
		u32 mbps, rtt_us;
	} links[] = {
		{ 10, 1000 }, { 10, 20000 }, { 100, 2000 }, { 1000, 100 },
		{ 10000, 500 }, { 25000, 8 }, { 100000, 10 }, { 400000, 5 },
		{ 400000, 15 },
	};
	u32 rtt, product, bytes, round;
	struct homa_window window;
	struct homa_rate rate;
	int i;

	for (i = 0; i < ARRAY_SIZE(links); i++) {
		rate = (struct homa_rate) {};
		rtt = links[i].rtt_us * NSEC_PER_USEC;
		product = links[i].mbps * links[i].rtt_us / 8;
		for (round = 1; round < 1000; round++) {
			window = homa_window(rate.best, rtt, MSS, 0, 0);
			bytes = min(product, window.size - window.step);
			homa_rate_arrival(&rate, bytes, rtt, (u64)round * rtt);
		}
		KUNIT_EXPECT_EQ_MSG(test, bytes, product, "link %d", i);
		KUNIT_EXPECT_LE_MSG(test, window.size, 7 * product / 4 + 4 * MSS +
				    min(64000U, links[i].mbps * 32), "link %d", i);
		KUNIT_EXPECT_GE_MSG(test, homa_unsched_bytes(rate.best, rtt, MSS),
				    product, "link %d", i);
	}
}

static void the_rate_ignores_a_bunch_and_follows_a_drop(struct kunit *test)
{
	struct homa_rate rate = {};
	u64 ms;

	for (ms = 1; ms < 100; ms++)
		homa_rate_arrival(&rate, ms == 50 ? 90000 : 10000, NSEC_PER_MSEC,
				  ms * NSEC_PER_MSEC);
	KUNIT_EXPECT_EQ(test, rate.best, 10000);
	KUNIT_EXPECT_TRUE(test, homa_rate_saturated(&rate, NSEC_PER_MSEC,
						    ms * NSEC_PER_MSEC));
	for (; ms < 1000; ms++)
		homa_rate_arrival(&rate, 1000, NSEC_PER_MSEC, ms * NSEC_PER_MSEC);
	KUNIT_EXPECT_EQ(test, rate.best, 1000);
}

static void marks_reduce_the_window_until_they_stop(struct kunit *test)
{
	struct homa_congestion congestion = {};
	u64 ms;

	for (ms = 1; ms < 20; ms++)
		homa_congestion_arrival(&congestion, MSS, true, 1, ms * NSEC_PER_MSEC);
	KUNIT_EXPECT_EQ(test, homa_window(12500, 2000000, MSS, 0, congestion.reduction).size,
			2 * MSS);
	for (; ms < 200; ms++)
		homa_congestion_arrival(&congestion, MSS, false, 1, ms * NSEC_PER_MSEC);
	KUNIT_EXPECT_EQ(test, congestion.reduction, 0);
}

static void many_replies_share_a_few_windows(struct kunit *test)
{
	struct homa_allowance allowance = {};
	u32 promised = 0, i;

	KUNIT_EXPECT_EQ(test, homa_allowance_promise(&allowance, 25000, 50, MSS), 25000);
	homa_allowance_release(&allowance, 25000);
	for (i = 0; i < 200; i++)
		promised += homa_allowance_promise(&allowance, 25000, 50, MSS);
	KUNIT_EXPECT_LE(test, promised, 3 * 25000 + 200 * 256);
	KUNIT_EXPECT_EQ(test, homa_allowance_promise(&allowance, 25000, 9000, MSS), MSS);
	homa_allowance_release(&allowance, promised);
	KUNIT_EXPECT_EQ(test, homa_allowance_promise(&allowance, 25000, 50, MSS), 25000);
}

static void timeouts_follow_the_round_trip(struct kunit *test)
{
	struct homa_rtt rtt = {};
	int i;

	KUNIT_EXPECT_EQ(test, homa_rtt_timeout(&rtt), HOMA_FIRST_TIMEOUT);
	homa_rtt_sample(&rtt, 2000000);
	KUNIT_EXPECT_EQ(test, homa_rtt_timeout(&rtt), 4000000);
	for (i = 0; i < 40; i++)
		homa_rtt_sample(&rtt, 50000000);
	KUNIT_EXPECT_GT(test, homa_rtt_timeout(&rtt), 95000000);
	KUNIT_EXPECT_LT(test, homa_rtt_unloaded(&rtt), 5000000);
	for (i = 0; i < 200; i++)
		homa_rtt_sample(&rtt, 5000);
	KUNIT_EXPECT_EQ(test, homa_rtt_timeout(&rtt), HOMA_MIN_TIMEOUT);
}

static void feed(struct homa_cutoffs *cutoffs, int levels, u32 largest, u64 seed)
{
	struct rnd_state rnd = seeded(seed);
	u32 length;
	int i;

	for (i = 0; i < 4096; i++) {
		length = 1 + below(&rnd, largest >> below(&rnd, 10));
		if (homa_cutoffs_sample(cutoffs, length, min(length, 25000U), 1))
			homa_cutoffs_compute(cutoffs, levels, MSS);
	}
}

static void cutoffs_suit_any_number_of_queues(struct kunit *test)
{
	struct homa_cutoffs *c = kunit_kzalloc(test, sizeof(*c), GFP_KERNEL);
	int levels, level;

	KUNIT_ASSERT_NOT_NULL(test, c);
	for (levels = 1; levels <= HOMA_PRIORITIES; levels++) {
		homa_cutoffs_init(c, U16_MAX);
		feed(c, levels, 1000000, levels);
		KUNIT_EXPECT_NE(test, c->version, 0);
		KUNIT_EXPECT_EQ(test, homa_cutoffs_priority(c->largest, levels, 1),
				levels - 1);
		for (level = 1; level < HOMA_PRIORITIES; level++)
			KUNIT_EXPECT_LE(test, c->largest[level], c->largest[level - 1]);
		if (levels > 1)
			KUNIT_EXPECT_GT(test, homa_cutoffs_priority(c->largest, levels, MSS),
					homa_cutoffs_priority(c->largest, levels, MSS + 1));
		if (levels > 2)
			KUNIT_EXPECT_GT(test, homa_cutoffs_priority(c->largest, levels, 1000000),
					c->top_scheduled);
	}
}

static void cutoffs_follow_the_workload_and_then_rest(struct kunit *test)
{
	struct homa_cutoffs *c = kunit_kzalloc(test, sizeof(*c), GFP_KERNEL);
	u16 version;

	KUNIT_ASSERT_NOT_NULL(test, c);
	homa_cutoffs_init(c, 1);
	feed(c, 8, 1000000, 1);
	KUNIT_EXPECT_EQ(test, c->top_scheduled, 3);
	feed(c, 8, 4000, 2);
	feed(c, 8, 4000, 3);
	feed(c, 8, 4000, 4);
	KUNIT_EXPECT_EQ(test, c->top_scheduled, 0);
	KUNIT_EXPECT_LT(test, c->largest[7], 256);
	version = c->version;
	feed(c, 8, 4000, 5);
	KUNIT_EXPECT_LE(test, c->version, version + 1);
}

static void a_first_short_message_leaves_levels_for_grants(struct kunit *test)
{
	struct homa_cutoffs *c = kunit_kzalloc(test, sizeof(*c), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, c);
	homa_cutoffs_init(c, 1);
	homa_cutoffs_sample(c, 500, 500, 8);
	homa_cutoffs_compute(c, 8, MSS);
	KUNIT_EXPECT_EQ(test, c->top_scheduled, 3);
}

static struct kunit_case tuning_cases[] = {
	KUNIT_CASE(windows_find_the_link_rate),
	KUNIT_CASE(the_rate_ignores_a_bunch_and_follows_a_drop),
	KUNIT_CASE(marks_reduce_the_window_until_they_stop),
	KUNIT_CASE(many_replies_share_a_few_windows),
	KUNIT_CASE(timeouts_follow_the_round_trip),
	KUNIT_CASE(cutoffs_suit_any_number_of_queues),
	KUNIT_CASE(cutoffs_follow_the_workload_and_then_rest),
	KUNIT_CASE(a_first_short_message_leaves_levels_for_grants),
	{}
};

static struct kunit_suite tuning_suite = { .name = "tuning", .test_cases = tuning_cases };

kunit_test_suite(tuning_suite);
