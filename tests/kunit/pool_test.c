// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/slab.h>

#include "homa/policy/pool.h"
#include "seeded.h"

#define BPAGES	40
#define HELD	24

struct held {
	u32 length;
	u32 offsets[HOMA_MAX_BPAGES];
};

static u32 piece_end(const struct held *held, u32 i)
{
	return held->offsets[i] + min_t(u32, held->length - i * HOMA_BPAGE_SIZE,
					HOMA_BPAGE_SIZE);
}

static bool overlap(const struct held *a, const struct held *b)
{
	u32 i, j;

	for (i = 0; i < homa_pool_pieces(a->length); i++)
		for (j = 0; j < homa_pool_pieces(b->length); j++)
			if ((a != b || i != j) && a->offsets[i] < piece_end(b, j) &&
			    b->offsets[j] < piece_end(a, i))
				return true;
	return false;
}

static void messages_never_overlap(struct kunit *test)
{
	struct held *held = kunit_kcalloc(test, HELD, sizeof(*held), GFP_KERNEL), *h;
	struct homa_pool *pool = homa_pool_create(NULL, BPAGES);
	struct rnd_state rnd = seeded(1);
	u32 step, i, refused = 0;

	KUNIT_ASSERT_NOT_NULL(test, held);
	KUNIT_ASSERT_NOT_NULL(test, pool);
	for (step = 0; step < 2000; step++) {
		h = &held[below(&rnd, HELD)];
		homa_pool_free(pool, h->length, h->offsets);
		h->length = 1 + below(&rnd, HOMA_MAX_MESSAGE_LENGTH >> below(&rnd, 8));
		if (!homa_pool_alloc(pool, h->length, h->offsets)) {
			h->length = 0;
			refused++;
		}
		for (i = 0; i < homa_pool_pieces(h->length); i++) {
			KUNIT_ASSERT_LE(test, piece_end(h, i), homa_pool_size(pool));
			KUNIT_ASSERT_EQ(test, h->offsets[i] / HOMA_BPAGE_SIZE,
					(piece_end(h, i) - 1) / HOMA_BPAGE_SIZE);
		}
		for (i = 0; i < HELD; i++)
			KUNIT_ASSERT_FALSE(test, overlap(h, &held[i]));
	}
	for (i = 0; i < HELD; i++)
		homa_pool_free(pool, held[i].length, held[i].offsets);
	KUNIT_EXPECT_GT(test, refused, 0);
	KUNIT_EXPECT_EQ(test, homa_pool_room(pool), homa_pool_size(pool));
	kvfree(pool);
}

static void only_lent_pieces_come_back(struct kunit *test)
{
	struct homa_pool *pool = homa_pool_create(NULL, 1);
	u32 lent, filling;

	KUNIT_ASSERT_NOT_NULL(test, pool);
	KUNIT_ASSERT_TRUE(test, homa_pool_alloc(pool, 100, &lent));
	KUNIT_ASSERT_TRUE(test, homa_pool_alloc(pool, 100, &filling));
	KUNIT_EXPECT_FALSE(test, homa_pool_take_back(pool, lent));
	homa_pool_lend(pool, 100, &lent);
	KUNIT_EXPECT_FALSE(test, homa_pool_take_back(pool, HOMA_BPAGE_SIZE));
	KUNIT_EXPECT_TRUE(test, homa_pool_take_back(pool, lent));
	KUNIT_EXPECT_FALSE(test, homa_pool_take_back(pool, lent));
	KUNIT_EXPECT_EQ(test, pool->num_free, 0);
	kvfree(pool);
}

static struct kunit_case pool_cases[] = {
	KUNIT_CASE(messages_never_overlap),
	KUNIT_CASE(only_lent_pieces_come_back),
	{}
};

static struct kunit_suite pool_suite = { .name = "pool", .test_cases = pool_cases };

kunit_test_suite(pool_suite);
