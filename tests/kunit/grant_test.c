// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "homa/policy/grant.h"
#include "seeded.h"

#define MSS	1000
#define WINDOW	20000
#define NODES	24

struct scene {
	struct homa_grants grants;
	struct homa_ranking ranking;
	struct homa_grant plan[HOMA_MAX_GRANTS];
	struct homa_grant_node nodes[NODES];
	atomic_t senders[NODES];
	u64 clock;
};

static const struct homa_window window = { WINDOW, 5 * MSS, MSS, .pipe = WINDOW };

static int set_scene(struct kunit *test)
{
	struct scene *s = kunit_kzalloc(test, sizeof(*s), GFP_KERNEL);

	if (!s)
		return -ENOMEM;
	s->grants.top_priority = 3;
	test->priv = s;
	return 0;
}

static void start(struct scene *s, int node, int sender, u32 length)
{
	homa_grant_init(&s->nodes[node], &s->ranking, &s->senders[sender], length, MSS,
			++s->clock);
	homa_grant_update(&s->grants, &s->nodes[node], MSS, window);
}

static unsigned int plan(struct scene *s)
{
	return homa_grant_plan(&s->grants, &s->ranking, s->plan);
}

static void shorter_messages_get_higher_priorities(struct kunit *test)
{
	struct scene *s = test->priv;
	int i;

	start(s, 0, 0, 900000);
	start(s, 1, 1, 500000);
	start(s, 2, 2, 100000);
	KUNIT_ASSERT_EQ(test, plan(s), 3);
	for (i = 0; i < 3; i++) {
		KUNIT_EXPECT_PTR_EQ(test, s->plan[i].node, &s->nodes[2 - i]);
		KUNIT_EXPECT_EQ(test, s->plan[i].priority, 2 - i);
		KUNIT_EXPECT_EQ(test, s->plan[i].offset, MSS + WINDOW);
	}
	KUNIT_EXPECT_EQ(test, plan(s), 0);
}

static void equal_short_messages_share_a_priority(struct kunit *test)
{
	struct scene *s = test->priv;
	int i, count;

	for (i = 0; i < NODES; i++)
		start(s, i, i % 8, 11000);
	count = plan(s);
	KUNIT_ASSERT_GT(test, count, 1);
	for (i = 0; i < count; i++)
		KUNIT_EXPECT_EQ(test, s->plan[i].priority, 0);
}

static void a_silent_sender_gives_up_its_share(struct kunit *test)
{
	struct scene *s = test->priv;
	int i, count;

	for (i = 0; i < 8; i++)
		start(s, i, i, 500000 + i);
	count = plan(s);
	KUNIT_ASSERT_LT(test, count, 8);
	homa_grant_remove(&s->grants, &s->nodes[0]);
	KUNIT_ASSERT_EQ(test, plan(s), 1);
	KUNIT_EXPECT_PTR_EQ(test, s->plan[0].node, &s->nodes[count]);
}

static void one_sender_cannot_take_the_budget(struct kunit *test)
{
	struct scene *s = test->priv;
	int i;

	for (i = 1; i < NODES; i++)
		start(s, i, 1, 11000);
	while (plan(s))
		;
	KUNIT_EXPECT_EQ(test, s->grants.outstanding, 2 * WINDOW);
	start(s, 0, 0, 900000);
	KUNIT_ASSERT_EQ(test, plan(s), 1);
	KUNIT_EXPECT_PTR_EQ(test, s->plan[0].node, &s->nodes[0]);
}

static void the_oldest_is_not_starved(struct kunit *test)
{
	struct scene *s = test->priv;
	struct homa_grant_node *node;
	u32 total = 0;
	int i;

	start(s, 0, 0, 1000000);
	start(s, 1, 0, 100000);
	while (total < 2000000) {
		plan(s);
		for (i = 0; i < 2; i++) {
			node = &s->nodes[i];
			total += node->granted - node->received;
			homa_grant_update(&s->grants, node, node->granted, window);
		}
		if (node->length - node->granted < 2 * WINDOW) {
			homa_grant_remove(&s->grants, node);
			start(s, 1, 0, 100000);
		}
	}
	KUNIT_EXPECT_GE(test, s->nodes[0].granted, total * 3 / 100);
	KUNIT_EXPECT_LE(test, s->nodes[0].granted, total * 6 / 100);
}

/* The oldest of all has been granted as much as it may be, and sends nothing. */
static void an_idle_sender_does_not_keep_the_oldest_share(struct kunit *test)
{
	struct scene *s = test->priv;

	start(s, 2, 2, 1000000);
	s->nodes[2].window.size = MSS;
	s->ranking.since_oldest = U32_MAX;
	plan(s);
	KUNIT_ASSERT_GE(test, s->nodes[2].outstanding, 2 * MSS);
	the_oldest_is_not_starved(test);
}

/* Whatever the order of events, the books balance and every message ends. */
static void random_runs_finish_within_the_budget(struct kunit *test)
{
	struct rnd_state rnd = seeded(1);
	struct scene *s = test->priv;
	struct homa_grant_node *node;
	u32 step, i, outstanding, received;

	for (step = 0; step < 4000 || s->grants.num_active; step++) {
		KUNIT_ASSERT_LT(test, step, 40000);
		i = below(&rnd, NODES);
		node = &s->nodes[i];
		received = min(node->granted, node->received + below(&rnd, WINDOW));
		if (!node->active && step < 4000)
			start(s, i, below(&rnd, 6), MSS + 1 + below(&rnd, 100000));
		else if (received == node->length || (step < 4000 && !below(&rnd, 20)))
			homa_grant_remove(&s->grants, node);
		else if (node->active)
			homa_grant_update(&s->grants, node, received, window);

		plan(s);
		for (outstanding = 0, i = 0; i < NODES; i++) {
			node = &s->nodes[i];
			KUNIT_ASSERT_LE(test, node->granted, node->length);
			outstanding += node->active ? node->granted - node->received : 0;
		}
		KUNIT_ASSERT_EQ(test, s->grants.outstanding, outstanding);
		KUNIT_ASSERT_LE(test, outstanding, 5 * WINDOW);
	}
	for (i = 0; i < NODES; i++)
		KUNIT_EXPECT_EQ(test, atomic_read(&s->senders[i]), 0);
}

static struct kunit_case grant_cases[] = {
	KUNIT_CASE(shorter_messages_get_higher_priorities),
	KUNIT_CASE(equal_short_messages_share_a_priority),
	KUNIT_CASE(a_silent_sender_gives_up_its_share),
	KUNIT_CASE(one_sender_cannot_take_the_budget),
	KUNIT_CASE(the_oldest_is_not_starved),
	KUNIT_CASE(an_idle_sender_does_not_keep_the_oldest_share),
	KUNIT_CASE(random_runs_finish_within_the_budget),
	{}
};

static struct kunit_suite grant_suite = {
	.name = "grant",
	.init = set_scene,
	.test_cases = grant_cases,
};

kunit_test_suite(grant_suite);
