// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Times on the wire, and which requests a server puts off. */
#include <linux/time64.h>

#include "homa/policy/deadline.h"
#include "seeded.h"

#define MS	((u64)NSEC_PER_MSEC)

static void a_time_arrives_a_little_longer_and_never_as_none(struct kunit *test)
{
	struct rnd_state dice = seeded(1);
	u64 time, sent;
	int i;

	for (i = 0; i < 10000; i++) {
		time = (1024ULL + below(&dice, 1 << 20)) << below(&dice, 40);
		sent = homa_time_decode(homa_time_encode(time));
		KUNIT_ASSERT_GT(test, sent, time + time / 2048);
		KUNIT_ASSERT_LE(test, sent, time + time / 256);
	}
	KUNIT_EXPECT_EQ(test, homa_time_decode(homa_time_encode(-5)), 1026);
	KUNIT_EXPECT_LE(test, homa_time_decode(U16_MAX), 2 * HOMA_MAX_DEADLINE_NS);
}

static void a_request_is_late_once_it_lacks_the_usual_time(struct kunit *test)
{
	struct homa_service service = {};
	int i;

	KUNIT_EXPECT_FALSE(test, homa_service_is_late(&service, 0, 500 * MS, 499 * MS));
	for (i = 0; i < 50; i++)
		homa_service_sample(&service, 100 * MS);
	KUNIT_EXPECT_FALSE(test, homa_service_is_late(&service, 0, 500 * MS, 350 * MS));
	KUNIT_EXPECT_TRUE(test, homa_service_is_late(&service, 0, 500 * MS, 400 * MS));
	KUNIT_EXPECT_FALSE(test, homa_service_is_late(&service, 0, 10 * MS, MS));

	/* A caller that leaves at once says nothing of how long its answer would have taken. */
	for (i = 0; i < 50; i++)
		homa_service_cut_short(&service, MS);
	KUNIT_EXPECT_TRUE(test, homa_service_is_late(&service, 0, 500 * MS, 400 * MS));
}

static struct kunit_case deadline_cases[] = {
	KUNIT_CASE(a_time_arrives_a_little_longer_and_never_as_none),
	KUNIT_CASE(a_request_is_late_once_it_lacks_the_usual_time),
	{}
};

static struct kunit_suite deadline_suite = { .name = "deadline", .test_cases = deadline_cases };

kunit_test_suite(deadline_suite);
