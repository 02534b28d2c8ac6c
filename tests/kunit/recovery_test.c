// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* When to probe, for what, and what to send again. */
#include "homa/policy/recovery.h"
#include "seeded.h"

#define MSS		1424
#define MS		((u64)NSEC_PER_MSEC)
#define PATIENCE	(HOMA_PATIENCE_MS * MS)

/* With this round trip of 2 ms, the timeout is 4 ms. */
static const struct homa_expected plain = { .mss = MSS };
static const struct homa_expected promoted = { .mss = MSS, .promoted_at = MSS };

static struct homa_delays measured(void)
{
	struct homa_delays delays = {};

	homa_rtt_sample(&delays.network, 2 * MS);
	return delays;
}

static void probes_back_off_to_a_limit(struct kunit *test)
{
	struct homa_delays delays = measured();
	struct homa_wait wait = { &delays, PATIENCE, HOMA_WAIT_RESPONSE, .is_client = true };
	struct homa_recovery recovery = { .heard = 1, .quiet_since = 2 };
	u64 delay = homa_recovery_delay(&recovery, &wait), want = 4 * MS, due;
	struct homa_expected expected = {};
	struct homa_probes out;
	int i;

	for (i = 0; i < 300; i++, want = min(2 * want, 250 * MS)) {
		due = homa_recovery_probe_time(&recovery, PATIENCE, delay);
		KUNIT_ASSERT_EQ(test, due - recovery.quiet_since, want);
		out.count = 0;
		homa_recovery_probe(&recovery, &wait, &expected, 0, due, &out);
		KUNIT_ASSERT_EQ(test, out.probe[0].length, HOMA_RESEND_ALL);
	}
	KUNIT_EXPECT_EQ(test, homa_recovery_line(&recovery, wait.reason, false),
			HOMA_LINE_UNANSWERED);

	homa_recovery_heard(&recovery, due);
	KUNIT_EXPECT_EQ(test, homa_recovery_probe_time(&recovery, PATIENCE, delay),
			due + 1000 * MS);
	KUNIT_EXPECT_EQ(test, homa_recovery_line(&recovery, wait.reason, false), HOMA_LINE_KNOWN);
	KUNIT_EXPECT_EQ(test, homa_recovery_line(&recovery, wait.reason, true), HOMA_LINE_NONE);
}

static void a_missing_tail_is_asked_for_by_its_last_packet(struct kunit *test)
{
	struct homa_expected expected = { .granted = 50000, .mss = MSS, .priority = 2 };
	struct homa_delays delays = measured();
	struct homa_wait wait = { &delays, PATIENCE, HOMA_WAIT_DATA };
	struct homa_recovery recovery = {};
	struct homa_probes out = {};

	homa_recovery_probe(&recovery, &wait, &expected, 10000, 4 * MS, &out);
	homa_recovery_probe(&recovery, &wait, &expected, 10000, 2000 * MS, &out);
	homa_recovery_probe(&recovery, &wait, &expected, 50000, 2001 * MS, &out);
	KUNIT_ASSERT_EQ(test, out.count, 2);
	KUNIT_EXPECT_EQ(test, out.probe[0].offset, 50000 - MSS);
	KUNIT_EXPECT_EQ(test, out.probe[0].priority, 2);
	KUNIT_EXPECT_EQ(test, out.probe[1].priority, HOMA_PRIORITIES - 1);
}

/* Behind a shaper, several probes may fit between two packets. */
static void a_trickle_is_not_swamped_by_its_probes(struct kunit *test)
{
	struct homa_expected expected = { .granted = 50000, .mss = MSS };
	struct homa_delays delays = measured();
	struct homa_wait wait = { &delays, PATIENCE, HOMA_WAIT_DATA };
	int retransmit;

	for (retransmit = 0; retransmit < 2; retransmit++) {
		struct homa_recovery recovery = {};
		struct homa_probes out = {};

		homa_recovery_probe(&recovery, &wait, &expected, MSS, 4 * MS, &out);
		homa_recovery_probe(&recovery, &wait, &expected, MSS, 8 * MS, &out);
		homa_recovery_data(&recovery, retransmit, 9 * MS);
		homa_recovery_probe(&recovery, &wait, &expected, 2 * MSS, 13 * MS, &out);
		KUNIT_ASSERT_EQ(test, out.count, 3);
		KUNIT_EXPECT_EQ(test, out.probe[2].length, retransmit ? MSS : 1);
	}
}

static void gaps_wait_out_the_reordering_that_was_seen(struct kunit *test)
{
	struct homa_packet late = { .offset = 0, .length = MSS };
	struct homa_delays delays = measured();
	struct homa_wait wait = { &delays, PATIENCE, HOMA_WAIT_DATA };
	u64 first = homa_reorder_allowance(&delays), due;
	struct homa_recovery recovery = {};
	struct homa_ranges ranges = {};
	struct homa_probes out = {};
	int i;

	KUNIT_ASSERT_EQ(test, homa_ranges_add(&ranges, MSS, 2 * MSS, 1, MS), MSS);
	KUNIT_EXPECT_LT(test, first, 2 * MS);
	homa_recovery_late_data(&recovery, &delays, &ranges, &late, 4 * MS);
	due = homa_recovery_request_gaps(&recovery, &wait, &ranges, &plain, 4 * MS, &out);
	KUNIT_EXPECT_EQ(test, out.count, 0);
	due = homa_recovery_request_gaps(&recovery, &wait, &ranges, &plain, due, &out);
	KUNIT_EXPECT_TRUE(test, out.count == 1 && !out.suspicions);
	homa_recovery_request_gaps(&recovery, &wait, &ranges, &plain, due, &out);
	KUNIT_EXPECT_TRUE(test, out.count == 2 && out.suspicions == 1);

	homa_recovery_late_data(&recovery, &delays, &ranges, &late, 1000 * MS);
	KUNIT_EXPECT_EQ(test, homa_reorder_allowance(&delays), 16 * MS);
	late.retransmit = true;
	for (i = 0; i < 100; i++)
		homa_recovery_late_data(&recovery, &delays, &ranges, &late, 1000 * MS);
	KUNIT_EXPECT_EQ(test, homa_reorder_allowance(&delays), first);
	homa_ranges_fill_all(&ranges);
}

static void a_gap_that_stays_empty_is_asked_for_by_one_packet(struct kunit *test)
{
	static const u32 packets[] = { 100, 100, 1, 1, 99 };
	struct homa_delays delays = measured();
	struct homa_wait wait = { &delays, PATIENCE, HOMA_WAIT_DATA };
	u64 due = MS + homa_reorder_allowance(&delays);
	struct homa_recovery recovery = {};
	struct homa_ranges ranges = {};
	int i;

	homa_ranges_add(&ranges, 100 * MSS, 101 * MSS, 1, MS);
	for (i = 0; i < ARRAY_SIZE(packets); i++) {
		struct homa_probes out = {};

		if (packets[i] == 99)
			homa_ranges_add(&ranges, 0, MSS, 1, due);
		due = homa_recovery_request_gaps(&recovery, &wait, &ranges, &plain, due, &out);
		KUNIT_EXPECT_EQ(test, out.probe[0].length, packets[i] * MSS);
	}
	homa_ranges_fill_all(&ranges);
}

/* Returns how much a probe draws, @since the last of @sent bytes left. */
static u32 drawn(bool extended, u32 sent, s64 since, u64 *start)
{
	struct homa_packet probe = { .length = HOMA_RESEND_ALL, .extended = extended };
	struct homa_delays delays = measured();

	return homa_recovery_resend(&delays, &probe, sent, MSS, since, start);
}

static void a_probe_that_crossed_the_data_draws_little(struct kunit *test)
{
	u64 start;

	KUNIT_EXPECT_EQ(test, drawn(false, 20000, -1, &start), 0);
	KUNIT_EXPECT_EQ(test, drawn(false, 20000, 3 * MS, &start), MSS);
	KUNIT_EXPECT_EQ(test, start, 20000 - MSS);
	KUNIT_EXPECT_EQ(test, drawn(false, 900000, 5 * MS, &start), HOMA_MAX_RESEND);
	KUNIT_EXPECT_EQ(test, start, 0);
	KUNIT_EXPECT_EQ(test, drawn(true, 20000, 5 * MS, &start), MSS);
}

static void slow_calls_do_not_delay_the_repair_of_quick_ones(struct kunit *test)
{
	struct homa_delays delays = {};
	struct homa_wait wait = { &delays, PATIENCE, HOMA_WAIT_RESPONSE, .is_client = true };
	struct homa_recovery recovery = {};
	int i;

	/* A steady server that takes 300 us is not probed. */
	homa_rtt_sample(&delays.network, 10000);
	homa_rtt_packet_cost(&delays.network, 1000);
	for (i = 0; i < 100; i++)
		homa_recovery_time_response(&delays, 300000);
	KUNIT_EXPECT_EQ(test, homa_recovery_delay(&recovery, &wait), 600000);

	for (i = 0; i < 1000; i++)
		homa_recovery_time_response(&delays, 2000 * MS);
	KUNIT_EXPECT_LT(test, homa_recovery_delay(&recovery, &wait), 1100000);
	homa_recovery_time_response(&delays, 20000);
	homa_recovery_time_response(&delays, 2000 * MS);
	KUNIT_EXPECT_EQ(test, homa_recovery_delay(&recovery, &wait), 64000);

	recovery.being_served = true;
	KUNIT_EXPECT_EQ(test, homa_recovery_delay(&recovery, &wait), 250 * MS);
}

static void bytes_that_are_probably_queued_are_not_sent_twice(struct kunit *test)
{
	struct homa_expected expected = { .granted = 50000, .mss = MSS };
	struct homa_delays delays = measured();
	struct homa_wait wait = { &delays, PATIENCE, HOMA_WAIT_DATA, .link_busy = true };
	struct homa_recovery recovery = {};
	struct homa_ranges ranges = {};
	struct homa_probes out = {};
	u64 start;

	homa_recovery_probe(&recovery, &wait, &expected, 10000, 4 * MS, &out);
	KUNIT_EXPECT_EQ(test, out.probe[0].length, 1);

	KUNIT_ASSERT_EQ(test, homa_ranges_add(&ranges, MSS, 2 * MSS, 1, MS), MSS);
	homa_recovery_request_gaps(&recovery, &wait, &ranges, &promoted, 50 * MS, &out);
	KUNIT_EXPECT_EQ(test, out.count, 1);
	wait.link_busy = false;
	homa_recovery_request_gaps(&recovery, &wait, &ranges, &promoted, 50 * MS, &out);
	KUNIT_EXPECT_EQ(test, out.count, 2);
	homa_ranges_fill_all(&ranges);

	KUNIT_EXPECT_EQ(test, homa_recovery_restart(&recovery, 20000, MSS, true, &start), 1);
	KUNIT_EXPECT_EQ(test, start, 19999);
	KUNIT_EXPECT_EQ(test, homa_recovery_restart(&recovery, 20000, MSS, false, &start), 20000);
	KUNIT_EXPECT_EQ(test, homa_recovery_restart(&recovery, MSS, MSS, true, &start), MSS);
	recovery.probes = 2;
	KUNIT_EXPECT_EQ(test, homa_recovery_restart(&recovery, 20000, MSS, true, &start), 1);
	recovery.held_back = true;
	KUNIT_EXPECT_EQ(test, homa_recovery_restart(&recovery, 20000, MSS, true, &start), 20000);
}

static void a_batch_waits_longer_for_its_responses(struct kunit *test)
{
	struct homa_delays delays = { .network = { 10000, 0, 10000, 8000 } };
	struct homa_wait wait = { &delays, PATIENCE, HOMA_WAIT_RESPONSE };
	struct homa_recovery recovery = {};

	KUNIT_EXPECT_EQ(test, homa_recovery_delay(&recovery, &wait), 20000);
	recovery.companions = 31;
	KUNIT_EXPECT_EQ(test, homa_recovery_delay(&recovery, &wait), 82000);
}

static void a_long_gap_is_filled_without_backoff(struct kunit *test)
{
	struct homa_delays delays = { .network = { 100000, 0, 100000 } };
	struct homa_wait wait = { &delays, PATIENCE, HOMA_WAIT_DATA };
	const u64 length = 16 * HOMA_MAX_RESEND;
	struct homa_recovery recovery = {};
	struct homa_ranges ranges = {};
	u64 now = MS, next = 2 * MS;

	KUNIT_ASSERT_EQ(test, homa_ranges_add(&ranges, length, length + 1, 1, now), 1);
	while (ranges.num_gaps) {
		struct homa_probes out = {};

		now = next;
		next = homa_recovery_request_gaps(&recovery, &wait, &ranges, &plain, now, &out);
		KUNIT_ASSERT_EQ(test, out.count, 1);
		KUNIT_EXPECT_EQ(test, out.suspicions, 0);
		homa_ranges_add(&ranges, out.probe[0].offset, out.probe[0].offset + HOMA_MAX_RESEND,
				1, now);
	}
	KUNIT_EXPECT_LT(test, now, 7 * MS);
}

static struct kunit_case recovery_cases[] = {
	KUNIT_CASE(a_long_gap_is_filled_without_backoff),
	KUNIT_CASE(a_batch_waits_longer_for_its_responses),
	KUNIT_CASE(probes_back_off_to_a_limit),
	KUNIT_CASE(a_missing_tail_is_asked_for_by_its_last_packet),
	KUNIT_CASE(a_trickle_is_not_swamped_by_its_probes),
	KUNIT_CASE(gaps_wait_out_the_reordering_that_was_seen),
	KUNIT_CASE(a_gap_that_stays_empty_is_asked_for_by_one_packet),
	KUNIT_CASE(a_probe_that_crossed_the_data_draws_little),
	KUNIT_CASE(slow_calls_do_not_delay_the_repair_of_quick_ones),
	KUNIT_CASE(bytes_that_are_probably_queued_are_not_sent_twice),
	{}
};

static struct kunit_suite recovery_suite = { .name = "recovery", .test_cases = recovery_cases };

kunit_test_suite(recovery_suite);
