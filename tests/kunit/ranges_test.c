// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Received ranges, and the history of requests that is built on them. */
#include <linux/bitmap.h>

#include "homa/policy/history.h"
#include "homa/policy/ranges.h"
#include "seeded.h"

#define SPAN 256

static void ranges_match_a_bitmap(struct kunit *test)
{
	struct rnd_state rnd = seeded(1);
	DECLARE_BITMAP(model, SPAN);
	u32 start, length, held, i;
	int round, step;

	for (round = 0; round < 40; round++) {
		struct homa_ranges ranges = {};

		bitmap_zero(model, SPAN);
		for (step = 0; step < 40; step++) {
			start = below(&rnd, SPAN - 32);
			length = 1 + below(&rnd, round % 2 ? 4 : 32);
			held = bitmap_weight(model, SPAN);
			bitmap_set(model, start, length);
			KUNIT_ASSERT_EQ(test,
					homa_ranges_add(&ranges, start, start + length,
							SPAN, 0),
					bitmap_weight(model, SPAN) - held);
		}
		for (i = 0; i < SPAN; i++)
			KUNIT_ASSERT_EQ(test, homa_ranges_contain(&ranges, i),
					test_bit(i, model));
		homa_ranges_fill_all(&ranges);
	}
}

static void a_full_set_still_fills_in_order(struct kunit *test)
{
	struct homa_ranges ranges = {};

	KUNIT_EXPECT_EQ(test, homa_ranges_add(&ranges, 10, 20, 1, 7), 10);
	KUNIT_EXPECT_EQ(test, homa_ranges_gap_after(&ranges, 0)->noticed, 7);
	KUNIT_EXPECT_EQ(test, homa_ranges_add(&ranges, 30, 40, 1, 8), -ENOSPC);
	KUNIT_EXPECT_EQ(test, homa_ranges_add(&ranges, 4, 6, 1, 8), -ENOSPC);
	KUNIT_EXPECT_EQ(test, homa_ranges_add(&ranges, 0, 25, 1, 8), 15);
	KUNIT_EXPECT_EQ(test, ranges.num_gaps, 0);
}

static u64 id_of(u32 stream, u32 index)
{
	return (u64)stream << 32 | (2 * index + 2);
}

static void a_long_stream_costs_one_record(struct kunit *test)
{
	struct homa_history history;
	u32 i;

	homa_history_init(&history, 5);
	for (i = 0; i < 1000; i++)
		KUNIT_ASSERT_EQ(test, homa_history_take(&history, id_of(9, i ^ 1), 4, i), 0);
	KUNIT_EXPECT_EQ(test, history.size, 1);
	KUNIT_EXPECT_EQ(test, history.since, 5);
	KUNIT_EXPECT_TRUE(test, homa_history_has(&history, id_of(9, 0)));
	KUNIT_EXPECT_FALSE(test, homa_history_has(&history, id_of(9, 1000)));
	KUNIT_EXPECT_FALSE(test, homa_history_has(&history, id_of(8, 0)));
	homa_history_clear(&history);
}

/* However small the memory, an id is taken again only if that is admitted. */
static void history_never_forgets_silently(struct kunit *test)
{
	u32 (*taken_at)[SPAN] = kunit_kzalloc(test, 8 * sizeof(*taken_at), GFP_KERNEL);
	struct rnd_state rnd = seeded(2);
	struct homa_history history;
	u32 now, stream, index, refused = 0;
	u64 since;

	KUNIT_ASSERT_NOT_NULL(test, taken_at);
	homa_history_init(&history, 0);
	for (now = 1; now < 8000; now++) {
		stream = now / 100 % 8;
		index = below(&rnd, SPAN);
		since = history.since;
		if (homa_history_take(&history, id_of(stream, index), 40, now)) {
			refused++;
			continue;
		}
		KUNIT_ASSERT_LE(test, taken_at[stream][index], since);
		KUNIT_ASSERT_LE(test, history.size, 40);
		taken_at[stream][index] = now;
	}
	KUNIT_EXPECT_GT(test, refused, 0);
	KUNIT_EXPECT_GT(test, history.since, 0);
	homa_history_clear(&history);
}

static struct kunit_case ranges_cases[] = {
	KUNIT_CASE(ranges_match_a_bitmap),
	KUNIT_CASE(a_full_set_still_fills_in_order),
	KUNIT_CASE(a_long_stream_costs_one_record),
	KUNIT_CASE(history_never_forgets_silently),
	{}
};

static struct kunit_suite ranges_suite = { .name = "ranges", .test_cases = ranges_cases };

kunit_test_suite(ranges_suite);
