// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/sizes.h>

#include "homa/policy/divide.h"
#include "homa/policy/straggle.h"
#include "seeded.h"

#define MSS		1000
#define PIPE		30000
#define TENANTS		4
#define US		NSEC_PER_USEC
#define MS		NSEC_PER_MSEC

/* The link carries a byte in each nanosecond. */
struct market {
	struct homa_divider divider;
	struct homa_intake intake;
	struct homa_portion portions[TENANTS];
	struct homa_grant_node nodes[TENANTS];
	atomic_t senders[TENANTS];
	u64 got[TENANTS];
	struct homa_moment at;
	u64 versions;
};

static int open_market(struct kunit *test)
{
	struct market *m = kunit_kzalloc(test, sizeof(*m), GFP_KERNEL);
	int i;

	if (!m)
		return -ENOMEM;
	for (i = 0; i < TENANTS; i++)
		homa_claim_init(&m->portions[i].claim);
	m->at = (struct homa_moment) { NSEC_PER_SEC, 1000ULL * NSEC_PER_SEC };
	m->intake.rate.best = MS;
	homa_divide_gauge(&m->divider, &m->intake.rate, 0);
	test->priv = m;
	return 0;
}

static void pass_time(struct market *m, u64 time)
{
	m->at.now += time;
	m->at.wall_time += time;
}

static void agree(struct market *m, int tenant, struct homa_terms terms)
{
	terms.version = ++m->versions;
	homa_fair_agree(&m->divider.fair, &m->portions[tenant].claim, &terms);
}

static void join(struct market *m, int tenant, struct homa_terms terms)
{
	agree(m, tenant, terms);
	homa_fair_want(&m->divider.fair, &m->portions[tenant].claim, true);
}

/* Tenant N sends bursts of up to 1000 << 2 * N bytes. */
static void send_for(struct market *m, u64 time, struct rnd_state *random)
{
	struct homa_fair *fair = &m->divider.fair;
	u64 end = m->at.now + time;
	struct homa_claim *claim;
	u32 bytes, tenant;

	memset(m->got, 0, sizeof(m->got));
	while (m->at.now < end) {
		claim = homa_fair_next(fair, NULL, &m->at);
		if (!claim) {
			pass_time(m, homa_fair_wake_time(fair) - m->at.now);
			continue;
		}
		tenant = container_of(claim, struct homa_portion, claim) - m->portions;
		bytes = 1 + below(random, 1000 << 2 * tenant);
		homa_fair_charge(fair, claim, bytes, PIPE, m->at.now);
		m->got[tenant] += bytes;
		pass_time(m, bytes);
	}
}

static void expect_about(struct kunit *test, u64 value, u64 due, u32 percent)
{
	KUNIT_EXPECT_GE(test, value * 100, due * (100 - percent));
	KUNIT_EXPECT_LE(test, value * 100, due * (100 + percent));
}

static void any_weights_hold_as_service_wraps(struct kunit *test)
{
	struct rnd_state random = seeded(1);
	struct market *m = test->priv;
	u32 weights[TENANTS], total;
	int round, i;

	m->divider.fair.most = -(1ULL << 38);
	for (round = 0; round < 8; round++) {
		for (total = 0, i = 0; i < TENANTS; total += weights[i++]) {
			weights[i] = 1 + below(&random, 9);
			join(m, i, (struct homa_terms) { .weight = weights[i] });
		}
		send_for(m, 60 * MS, &random);
		for (i = 0; i < TENANTS; i++)
			expect_about(test, m->got[i], 60 * MS * weights[i] / total, 4);
	}
	KUNIT_EXPECT_GT(test, (s64)m->divider.fair.most, 0);
}

static void an_idle_tenant_saves_little(struct kunit *test)
{
	struct rnd_state random = seeded(2);
	struct market *m = test->priv;

	agree(m, 0, (struct homa_terms) { .weight = 1 });
	join(m, 1, (struct homa_terms) { .weight = 1 });
	send_for(m, 50 * MS, &random);
	homa_fair_want(&m->divider.fair, &m->portions[0].claim, true);
	send_for(m, 10 * MS, &random);
	expect_about(test, m->got[0] - m->got[1], 16 * PIPE, 5);
}

static void others_get_what_caps_and_windows_leave(struct kunit *test)
{
	struct homa_terms windowed = { .weight = 1000, .period_us = 5000, .num_windows = 2,
				       .windows = { { 1000, 1500 }, { 3000, 4500 } } };
	struct rnd_state random = seeded(3);
	struct market *m = test->priv;

	join(m, 0, (struct homa_terms) { .weight = 1 });
	join(m, 1, (struct homa_terms) { .weight = 1000, .rate = NSEC_PER_SEC / 10 });
	send_for(m, 50 * MS, &random);
	expect_about(test, m->got[1], 5 * MS, 2);
	expect_about(test, m->got[0], 45 * MS, 1);

	join(m, 1, windowed);
	send_for(m, 50 * MS, &random);
	expect_about(test, m->got[1], 20 * MS, 1);
}

static void new_terms_end_a_nap(struct kunit *test)
{
	struct market *m = test->priv;
	struct homa_claim *claim = &m->portions[0].claim;
	struct homa_terms old;

	join(m, 0, (struct homa_terms) { .weight = 1, .rate = HOMA_MIN_RATE });
	old = claim->terms;
	homa_fair_charge(&m->divider.fair, claim, 64000, PIPE, m->at.now);
	KUNIT_EXPECT_NULL(test, homa_fair_next(&m->divider.fair, NULL, &m->at));
	agree(m, 0, (struct homa_terms) { .weight = 1 });
	KUNIT_EXPECT_PTR_EQ(test, homa_fair_next(&m->divider.fair, NULL, &m->at), claim);
	homa_fair_agree(&m->divider.fair, claim, &old);
	KUNIT_EXPECT_EQ(test, claim->terms.rate, 0);
}

static void report(struct market *m, int tenant, u64 received)
{
	struct homa_window window = { PIPE * 3 / 2, PIPE / 2, MSS, .pipe = PIPE };

	homa_grant_update(&m->intake.grants, &m->nodes[tenant], received, window);
	homa_divide_note(&m->divider, &m->portions[tenant]);
}

/* Two endless messages share a port that alternates between them. Tenant 0 has weight 3, and
 * its sender sends at most one packet in each @gap.
 */
static void receive_for(struct market *m, u64 time, u32 gap)
{
	struct homa_grant plan[HOMA_MAX_GRANTS];
	u64 end = m->at.now + time, due = 0, wake;
	int i, last = 0;

	for (i = 0; i < 2; i++) {
		agree(m, i, (struct homa_terms) { .weight = i ? 1 : 3 });
		homa_grant_init(&m->nodes[i], &m->portions[i].ranking, &m->senders[i], SZ_1G, 0, i);
		report(m, i, 0);
	}
	for (; m->at.now < end; pass_time(m, MSS)) {
		bool may[2] = { m->got[0] < m->nodes[0].granted && m->at.now >= due,
				m->got[1] < m->nodes[1].granted };

		last = may[!last] ? !last : last;
		if (may[last]) {
			due = last ? due : m->at.now + gap;
			m->got[last] += MSS;
			homa_divide_arrival(&m->divider, &m->intake, &m->portions[last], MSS, 0,
					    m->at.now);
			report(m, last, m->got[last]);
		}
		homa_divide_plan(&m->divider, &m->intake, &m->at, plan, &wake);
	}
}

static void grants_hold_weights_against_a_fair_port(struct kunit *test)
{
	struct market *m = test->priv;

	receive_for(m, 40 * MS, 0);
	expect_about(test, m->got[0], 30 * MS, 2);
	expect_about(test, m->got[1], 10 * MS, 4);
}

static void a_slow_sender_leaves_its_share_to_others(struct kunit *test)
{
	struct market *m = test->priv;

	receive_for(m, 40 * MS, 5 * MSS);
	expect_about(test, m->got[0], 8 * MS, 2);
	expect_about(test, m->got[1], 32 * MS, 5);
}

static void arrive(struct market *m, struct homa_portion *portion, bool is_short)
{
	homa_divide_arrival(&m->divider, &m->intake, portion, 10000, 10000, m->at.now);
	if (is_short)
		homa_divide_short(&m->divider, &m->intake, portion, 10000, m->at.now);
}

static void only_a_tenant_that_fills_the_link_is_restrained(struct kunit *test)
{
	struct market *m = test->priv;
	struct homa_portion *heavy = &m->portions[0], *light = &m->portions[1];
	int i;

	for (i = 0; i < 12; i++)
		arrive(m, heavy, true);
	KUNIT_EXPECT_FALSE(test, homa_divide_restrains(&m->divider, &m->intake, heavy, m->at.now));
	for (i = 0; i < 1000; i++, pass_time(m, 20000))
		arrive(m, heavy, true);
	KUNIT_EXPECT_FALSE(test, homa_divide_restrains(&m->divider, &m->intake, heavy, m->at.now));
	for (i = 0; i < 1000; i++, pass_time(m, 10000))
		arrive(m, i % 10 ? heavy : light, true);
	KUNIT_EXPECT_TRUE(test, homa_divide_restrains(&m->divider, &m->intake, heavy, m->at.now));
	KUNIT_EXPECT_FALSE(test, homa_divide_restrains(&m->divider, &m->intake, light, m->at.now));
	for (i = 0; i < 1000; i++, pass_time(m, 10000))
		arrive(m, heavy, !(i % 10));
	KUNIT_EXPECT_FALSE(test, homa_divide_restrains(&m->divider, &m->intake, heavy, m->at.now));
}

static void a_shaped_message_holds_up_no_other_of_its_sender(struct kunit *test)
{
	struct homa_ranking *ranking = &((struct market *)test->priv)->portions[0].ranking;
	struct homa_grant plan[HOMA_MAX_GRANTS];
	struct market *m = test->priv;
	int i;

	for (i = 0; i < TENANTS; i++) {
		homa_grant_init(&m->nodes[i], ranking, &m->senders[0], i ? 100000 : 900000, 0, i);
		m->nodes[i].shaped = i;
		report(m, i, 0);
	}
	KUNIT_EXPECT_EQ(test, homa_grant_plan(&m->intake.grants, ranking, plan), TENANTS);
	for (i = 0; i < TENANTS; i++)
		KUNIT_EXPECT_EQ(test, m->nodes[i].granted, PIPE * 3 / 2);
	KUNIT_EXPECT_EQ(test, m->intake.grants.outstanding, PIPE * 3 / 2);
}

static void levels_and_labels_stay_in_their_sets(struct kunit *test)
{
	struct homa_terms terms = { .low_priority = 2, .high_priority = 5 };
	struct rnd_state random = seeded(4);
	int levels, level, round, label;
	u64 used;

	for (level = 0; level < HOMA_PRIORITIES; level++)
		KUNIT_EXPECT_EQ(test, homa_terms_priority(&terms, level, 8), 2 + level / 2);
	for (levels = 1; levels <= HOMA_PRIORITIES; levels++)
		for (level = 0; level < levels; level++)
			KUNIT_EXPECT_EQ(test, level,
					homa_terms_priority(&homa_common_terms, level, levels));
	for (round = 0; round < 50; round++) {
		terms.paths = (u64)prandom_u32_state(&random) << below(&random, 33);
		for (used = 0, label = 0; label < HOMA_NUM_PATHS; label++)
			used |= BIT_ULL(homa_terms_label(&terms, HOMA_FIRST_PATH + label) -
					HOMA_FIRST_PATH);
		KUNIT_EXPECT_EQ(test, used, terms.paths);
	}
}

static bool is_passed(struct homa_stragglers *seen, u64 *now, u64 slow, u64 quick)
{
	*now += 2 * slow;
	homa_straggles(seen, 1, *now - quick, *now);
	return homa_straggles(seen, 3, *now - slow, *now);
}

static void mere_reordering_is_no_straggling(struct kunit *test)
{
	struct homa_stragglers seen = {};
	u64 now = 0;
	int i;

	for (i = 0; i < 10; i++)
		KUNIT_EXPECT_FALSE(test, is_passed(&seen, &now, 256 * US, US));
	for (i = 0; i < 10; i++)
		KUNIT_EXPECT_FALSE(test, is_passed(&seen, &now, 4 * MS, MS));
	for (i = 1; i < 10; i++)
		KUNIT_EXPECT_EQ(test, is_passed(&seen, &now, 4 * MS, US), i >= 3);
	seen.classful = true;
	KUNIT_EXPECT_TRUE(test, is_passed(&seen, &now, 2 * US, US));
}

static struct kunit_case tenant_cases[] = {
	KUNIT_CASE(any_weights_hold_as_service_wraps),
	KUNIT_CASE(an_idle_tenant_saves_little),
	KUNIT_CASE(others_get_what_caps_and_windows_leave),
	KUNIT_CASE(new_terms_end_a_nap),
	KUNIT_CASE(grants_hold_weights_against_a_fair_port),
	KUNIT_CASE(a_slow_sender_leaves_its_share_to_others),
	KUNIT_CASE(only_a_tenant_that_fills_the_link_is_restrained),
	KUNIT_CASE(a_shaped_message_holds_up_no_other_of_its_sender),
	KUNIT_CASE(levels_and_labels_stay_in_their_sets),
	KUNIT_CASE(mere_reordering_is_no_straggling),
	{}
};

static struct kunit_suite tenant_suite = {
	.name = "tenant",
	.init = open_market,
	.test_cases = tenant_cases,
};

kunit_test_suite(tenant_suite);
