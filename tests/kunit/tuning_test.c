// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Self-tuning, including at rates that no emulated link can reach. */
#include "homa/policy/allowance.h"
#include "homa/policy/cutoffs.h"
#include "homa/policy/intake.h"
#include "homa/policy/ping.h"
#include "seeded.h"

#define MSS	1424
#define QUANTUM	(64 * NSEC_PER_USEC)

/* Each round trip carries a window, less the step that waits to be granted. */
static void find_link_rates(struct kunit *test, bool lone, u32 most_quarters)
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
	struct homa_path path;
	struct homa_rate rate;
	int i;

	for (i = 0; i < ARRAY_SIZE(links); i++) {
		rate = (struct homa_rate) {};
		rtt = links[i].rtt_us * NSEC_PER_USEC;
		product = links[i].mbps * links[i].rtt_us / 8;
		for (round = 1; round < 1000; round++) {
			path = (struct homa_path) { rate.best, rtt, QUANTUM, MSS, .lone = lone };
			window = homa_window(&path, 0, 0);
			bytes = min(product, window.size - window.step);
			homa_rate_arrival(&rate, bytes, rtt, (u64)round * rtt);
		}
		KUNIT_EXPECT_EQ_MSG(test, bytes, product, "link %d", i);
		KUNIT_EXPECT_LE_MSG(test, window.size, most_quarters * product / 4 + 4 * MSS +
				    min(64000U, links[i].mbps * 16), "link %d", i);
		KUNIT_EXPECT_GE_MSG(test, homa_unsched_bytes(&path), product, "link %d", i);
	}
}

static void windows_find_the_link_rate(struct kunit *test)
{
	find_link_rates(test, false, 7);
	find_link_rates(test, true, 8);
}

/* What is granted and on its way must cover the product, while the next step waits. */
static void a_capped_window_still_fills_the_link(struct kunit *test)
{
	struct homa_path path = { 1250000, 500000, QUANTUM, MSS, .lone = true };
	u32 cap, product = 625000;
	struct homa_window window;

	for (cap = 3 * product / 2; cap < 3 * product; cap += product / 16) {
		path.cap = 0;
		window = homa_window(&path, cap, 0);
		KUNIT_EXPECT_GE_MSG(test, window.size - window.step, product, "fixed at %u", cap);

		path.cap = cap;
		window = homa_window(&path, 0, 0);
		homa_window_limit(&window, cap);
		KUNIT_EXPECT_GE_MSG(test, window.size - window.step, product, "capped at %u", cap);
	}
	KUNIT_EXPECT_GT(test, window.step, product / 2);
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
	struct homa_path path = { 12500, 2000000, QUANTUM, MSS };
	struct homa_congestion congestion = {};
	u64 ms;

	for (ms = 1; ms < 3; ms++)
		homa_congestion_arrival(&congestion, MSS, true, 1, ms * NSEC_PER_MSEC);
	KUNIT_EXPECT_LE(test, congestion.reduction, 1);
	for (; ms < 20; ms++)
		homa_congestion_arrival(&congestion, MSS, true, 1, ms * NSEC_PER_MSEC);
	KUNIT_EXPECT_EQ(test, homa_window(&path, 0, congestion.reduction).size, 2 * MSS);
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
	KUNIT_EXPECT_EQ(test, homa_rtt_timeout(&rtt), 10000);

	/* Only the CPU's cost sets a floor, and one interrupted packet hardly moves it. */
	homa_rtt_packet_cost(&rtt, 1000);
	KUNIT_EXPECT_EQ(test, homa_rtt_timeout(&rtt), QUANTUM);
	homa_rtt_packet_cost(&rtt, 1000000);
	KUNIT_EXPECT_LT(test, homa_rtt_timeout(&rtt), QUANTUM * 5 / 4);
}

/* The bytes arrive at @mbps, or all at once if that is 0. */
static void train(struct homa_rate *rate, u32 bytes, u32 mbps, u32 rtt, u64 *now)
{
	struct homa_packet pkt = { .id = *now, .length = MSS, .incoming = bytes };

	homa_rate_train_begins(rate, &pkt, *now);
	*now += mbps ? div_u64((bytes - MSS) * 8000ULL, mbps) : 0;
	pkt.offset = bytes - MSS;
	if (homa_rate_times(rate, &pkt, pkt.offset))
		homa_rate_train_arrival(rate, &pkt, rtt, *now);
	*now += rtt;
}

static void a_few_lone_messages_teach_the_rate(struct kunit *test)
{
	struct homa_path path = { .rtt = 20000, .mss = MSS };
	struct homa_rate rate = {};
	u64 now = 1;
	int i;

	/* Short ones prove too little to replace the first guess. */
	for (i = 0; i < 10; i++)
		train(&rate, 3 * MSS, 400000, path.rtt, &now);
	KUNIT_EXPECT_EQ(test, rate.best, 0);

	for (i = 0; i < 8; i++, path.rate = rate.best)
		train(&rate, homa_unsched_bytes(&path), 400000, path.rtt, &now);
	KUNIT_EXPECT_GE(test, homa_unsched_bytes(&path), 1000000);
	KUNIT_EXPECT_LE(test, homa_unsched_bytes(&path), 1020000);

	/* One that arrives in a bunch, or is stretched, changes nothing. */
	train(&rate, 900000, 0, path.rtt, &now);
	train(&rate, 900000, 1000, path.rtt, &now);
	KUNIT_EXPECT_LE(test, abs((s32)(rate.best - path.rate)), path.rate / 100);
}

/* The first packet raises an interrupt, and the rest wait a round trip for the next. */
static void moderated_interrupts_do_not_hide_the_rate(struct kunit *test)
{
	struct homa_path path = { .rtt = 8000, .mss = MSS };
	struct homa_rate rate = {};
	struct homa_packet pkt;
	u64 now;

	for (now = 1; now < 4 * 100000; now += 100000, path.rate = rate.best) {
		pkt = (struct homa_packet) { .id = now, .length = MSS };
		pkt.incoming = homa_unsched_bytes(&path);
		homa_rate_train_begins(&rate, &pkt, now);
		pkt.offset = MSS;
		pkt.length = pkt.incoming - MSS;
		homa_rate_train_arrival(&rate, &pkt, path.rtt, now + path.rtt);
	}
	KUNIT_EXPECT_GE(test, homa_unsched_bytes(&path), 100000);
}

/* Every round trip, a whole window arrives at once. */
static void windows_grow_while_they_run_out(struct kunit *test)
{
	struct homa_progress progress = { .interval = 8000, .wants_grants = true };
	struct homa_grant plan[HOMA_MAX_GRANTS];
	struct homa_intake intake = {};
	struct homa_ranking ranking = {};
	struct homa_grant_node node;
	struct homa_rtt rtt = {};
	struct homa_path path;
	atomic_t sender = ATOMIC_INIT(0);
	u64 now;

	homa_rtt_sample(&rtt, 8000);
	homa_grant_init(&node, &ranking, &sender, HOMA_WIRE_MAX_MESSAGE, MSS, 0);
	for (now = 8000; now < 200 * 8000; now += 8000) {
		path = homa_intake_path(&intake, 1250000, &rtt, MSS, now);
		if (now == 8 * 8000)
			KUNIT_EXPECT_EQ(test, path.slack, 8 * 8000);
		progress.window = homa_window(&path, 0, 0);
		progress.bytes = now < 8 * 8000 ? node.granted - progress.received : 1;
		progress.received += progress.bytes;
		homa_intake_update(&intake, &node, &progress, now);
		homa_intake_plan(&intake, &ranking, plan);
	}
	KUNIT_EXPECT_LT(test, path.slack, 400);
}

static u32 grant_step(const struct homa_intake *intake, u64 now)
{
	struct homa_rtt rtt = {};
	struct homa_path path;

	homa_rtt_sample(&rtt, 100000);
	path = homa_intake_path(intake, 1000000, &rtt, MSS, now);
	return homa_window(&path, 0, 0).step;
}

/* The bandwidth-delay product is 100,000 bytes. */
static void grants_are_larger_without_a_rival_or_a_mark(struct kunit *test)
{
	struct homa_progress progress = { .interval = 100000 };
	struct homa_ranking ranking = {};
	struct homa_intake intake = {};
	atomic_t sender = ATOMIC_INIT(0);
	struct homa_grant_node node;
	u64 now = NSEC_PER_SEC;

	homa_grant_init(&node, &ranking, &sender, HOMA_WIRE_MAX_MESSAGE, MSS, 0);
	homa_intake_update(&intake, &node, &progress, now);
	KUNIT_EXPECT_EQ(test, grant_step(&intake, now), 75000);

	progress.congested = true;
	homa_intake_update(&intake, &node, &progress, now);
	KUNIT_EXPECT_EQ(test, grant_step(&intake, now), 50000);

	now += NSEC_PER_SEC;
	KUNIT_EXPECT_EQ(test, grant_step(&intake, now), 75000);

	progress.congested = false;
	intake.grants.outstanding = MSS;
	homa_intake_update(&intake, &node, &progress, now);
	KUNIT_EXPECT_EQ(test, grant_step(&intake, now), 50000);

	/* A peer whose round trip is unknown does not make the link forget. */
	progress.interval = 0;
	homa_intake_update(&intake, &node, &progress, now);
	KUNIT_EXPECT_EQ(test, grant_step(&intake, now), 50000);
	KUNIT_EXPECT_TRUE(test, homa_intake_is_contended(&intake, now));

	now += NSEC_PER_SEC;
	progress.interval = 100000;
	intake.grants.outstanding = 0;
	node.shaped = true;
	homa_intake_update(&intake, &node, &progress, now);
	KUNIT_EXPECT_EQ(test, grant_step(&intake, now), 50000);
}

/* One check of the priorities, whose two answers take these times */
static void check_priorities(struct homa_intake *intake, struct homa_rtt *rtt, u32 low, u32 high,
			     u64 *now)
{
	struct homa_pings pings = {};
	struct homa_packet answer = homa_ping(&pings, 0, *now);

	answer.id ^= 1;
	if (high < low)
		homa_ping_round_trip(&pings, &answer, rtt, &intake->overtaking, *now + high);
	answer.flags = HOMA_FLAG_TWICE;
	homa_ping_round_trip(&pings, &answer, rtt, &intake->overtaking, *now + low);
	*now += 100000;
}

static void a_contended_link_without_priorities_is_crowded(struct kunit *test)
{
	struct homa_intake intake = { .contended_until = NSEC_PER_SEC, .rate.best = 3000000 };
	struct homa_path roomy, crowded;
	struct homa_rtt rtt = {};
	u64 now = 1000;
	int i;

	homa_rtt_sample(&rtt, 8000);
	for (i = 0; i < 100; i++)
		check_priorities(&intake, &rtt, 9000, 9000, &now);

	/* A busy CPU delays both answers far more often than one is overtaken. */
	for (i = 0; i < 100; i++) {
		check_priorities(&intake, &rtt, 30000, i % 4 ? 30000 : 9000, &now);
		roomy = homa_intake_path(&intake, 0, &rtt, MSS, now);
		KUNIT_ASSERT_EQ(test, roomy.crowded, false);
	}

	for (i = 0; i < 12; i++)
		check_priorities(&intake, &rtt, 30000, 30000, &now);
	crowded = homa_intake_path(&intake, 0, &rtt, MSS, now);
	KUNIT_EXPECT_TRUE(test, crowded.crowded);
	KUNIT_EXPECT_LT(test, homa_unsched_bytes(&crowded), homa_unsched_bytes(&roomy) / 3);
	KUNIT_EXPECT_LT(test, homa_window(&crowded, 0, 0).size, homa_window(&roomy, 0, 0).size);
	KUNIT_EXPECT_FALSE(test, homa_intake_path(&intake, 0, &rtt, MSS, NSEC_PER_SEC).crowded);

	for (i = 0; i < 2; i++)
		check_priorities(&intake, &rtt, 30000, 9000, &now);
	KUNIT_EXPECT_FALSE(test, homa_intake_path(&intake, 0, &rtt, MSS, now).crowded);
}

static void pings_become_rare_whatever_one_answer_took(struct kunit *test)
{
	struct homa_pings pings = {};
	struct homa_rtt rtt = {};
	int sent = 0;
	u64 now;

	homa_rtt_sample(&rtt, 8000);
	for (now = 1; now < NSEC_PER_SEC / 10; now += 1000) {
		if (!homa_ping_due(&pings, &rtt, now))
			continue;
		homa_ping(&pings, 0, now);
		homa_rtt_sample(&rtt, sent == 5 ? 250 * NSEC_PER_MSEC : 8000);
		sent++;
	}
	KUNIT_EXPECT_EQ(test, sent, HOMA_EAGER_PINGS + HOMA_PING_BACKOFF + 11);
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
	KUNIT_CASE(a_capped_window_still_fills_the_link),
	KUNIT_CASE(the_rate_ignores_a_bunch_and_follows_a_drop),
	KUNIT_CASE(marks_reduce_the_window_until_they_stop),
	KUNIT_CASE(many_replies_share_a_few_windows),
	KUNIT_CASE(timeouts_follow_the_round_trip),
	KUNIT_CASE(a_few_lone_messages_teach_the_rate),
	KUNIT_CASE(moderated_interrupts_do_not_hide_the_rate),
	KUNIT_CASE(windows_grow_while_they_run_out),
	KUNIT_CASE(grants_are_larger_without_a_rival_or_a_mark),
	KUNIT_CASE(a_contended_link_without_priorities_is_crowded),
	KUNIT_CASE(pings_become_rare_whatever_one_answer_took),
	KUNIT_CASE(cutoffs_suit_any_number_of_queues),
	KUNIT_CASE(cutoffs_follow_the_workload_and_then_rest),
	KUNIT_CASE(a_first_short_message_leaves_levels_for_grants),
	{}
};

static struct kunit_suite tuning_suite = { .name = "tuning", .test_cases = tuning_cases };

kunit_test_suite(tuning_suite);
