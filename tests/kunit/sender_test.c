// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The sender's policies: order, choice of path, and pending acks. */
#include "homa/policy/acks.h"
#include "homa/policy/spray.h"
#include "homa/policy/srpt.h"
#include "seeded.h"

#define MSS	1424
#define NODES	16

static void srpt_matches_a_linear_search(struct kunit *test)
{
	struct homa_srpt_node *nodes, *node, *best;
	struct rnd_state rnd = seeded(1);
	struct homa_srpt queue = {};
	int step, i;

	nodes = kunit_kcalloc(test, NODES, sizeof(*nodes), GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, nodes);
	for (step = 1; step < 2000; step++) {
		node = &nodes[below(&rnd, NODES)];
		homa_srpt_remove(&queue, node);
		node->birth = step;
		node->remaining = below(&rnd, 10);
		if (below(&rnd, 4))
			homa_srpt_add(&queue, node);
		for (best = NULL, i = 0; i < NODES; i++)
			if (nodes[i].queued &&
			    (!best || nodes[i].remaining * 2000ULL + nodes[i].birth <
				      best->remaining * 2000ULL + best->birth))
				best = &nodes[i];
		KUNIT_ASSERT_PTR_EQ(test, homa_srpt_shortest(&queue), best);
	}
}

static void the_oldest_gets_a_twentieth(struct kunit *test)
{
	struct homa_srpt_node old = { .birth = 1, .remaining = 900 };
	struct homa_srpt_node young = { .birth = 2, .remaining = 100 }, *node;
	struct homa_srpt queue = {};
	int i, turns = 0;

	homa_srpt_add(&queue, &old);
	homa_srpt_add(&queue, &young);
	for (i = 0; i < 1000; i++) {
		node = homa_srpt_next(&queue);
		turns += node == &old;
		homa_srpt_served(&queue, node, MSS);
	}
	KUNIT_EXPECT_EQ(test, turns, 50);
}

static u16 send_new(struct homa_spray *spray)
{
	u16 trail = 0;

	return homa_spray_burst(spray, &trail, 0, MSS / 2, HOMA_FIRST_ATTEMPT, 0);
}

/* A restart blames the label in the trail, and uses up no other. */
static void lose(struct homa_spray *spray, u16 trail)
{
	homa_spray_burst(spray, &trail, 0, MSS / 2, HOMA_RESTART, 0);
}

/* Send @count bursts, and return how many took the first of four paths. */
static int spray_bursts(struct homa_spray *spray, int count, bool dead)
{
	int on_path = 0;
	u16 label;

	while (count--) {
		label = send_new(spray);
		if (label % 4)
			continue;
		on_path++;
		if (dead)
			lose(spray, label);
	}
	return on_path;
}

static void spraying_leaves_a_dead_path_until_it_recovers(struct kunit *test)
{
	struct homa_spray spray;
	int i;

	homa_spray_init(&spray, 0);
	/* Lanes that move take labels too, so this begins a second pass, which pardons one. */
	KUNIT_EXPECT_EQ(test, spray_bursts(&spray, HOMA_LABELS, true), HOMA_LABELS / 4 + 1);
	for (i = 0; i < HOMA_LANES; i++)
		KUNIT_EXPECT_NE(test, homa_spray_steady(&spray, i) % 4, 0);
	for (i = 0; i < 200; i++)
		KUNIT_EXPECT_LE(test, spray_bursts(&spray, HOMA_LABELS, true), 2);

	spray_bursts(&spray, HOMA_LABELS * HOMA_LABELS / 4, false);
	KUNIT_EXPECT_EQ(test, spray_bursts(&spray, HOMA_LABELS, false), HOMA_LABELS / 4);
	KUNIT_EXPECT_NULL(test, spray.lossy);
	homa_spray_free(&spray);
}

static void only_a_run_of_retries_tries_a_blamed_path(struct kunit *test)
{
	struct homa_spray spray;
	int i, blamed = 0;

	homa_spray_init(&spray, 0);
	spray_bursts(&spray, HOMA_LABELS, true);
	for (i = 0; i < HOMA_LABELS / 4; i++) {
		send_new(&spray);
		blamed += homa_spray_retry(&spray) % 4 == 0;
	}
	KUNIT_EXPECT_LE(test, blamed, 2);

	for (i = 0, blamed = 0; i < 16; i++)
		blamed += homa_spray_retry(&spray) % 4 == 0;
	KUNIT_EXPECT_GE(test, blamed, 3);
	homa_spray_free(&spray);
}

static void spraying_always_has_a_label_to_try(struct kunit *test)
{
	struct homa_spray spray;
	int i;

	homa_spray_init(&spray, 0);
	for (i = 0; i < 4 * HOMA_LABELS; i++) {
		lose(&spray, send_new(&spray));
		KUNIT_EXPECT_LE(test, spray.num_lossy, HOMA_LABELS * 7 / 8);
	}
	homa_spray_free(&spray);
}

static void a_lane_moves_alone_and_a_restart_follows_it(struct kunit *test)
{
	struct homa_spray spray;
	u16 before[HOMA_LANES], trail = 0;
	int i;

	homa_spray_init(&spray, 100);
	for (i = 0; i < HOMA_LANES; i++)
		before[i] = homa_spray_steady(&spray, i);
	homa_spray_move_steady(&spray, 5);
	for (i = 0; i < HOMA_LANES; i++)
		KUNIT_EXPECT_EQ(test, homa_spray_steady(&spray, i) != before[i], i == 5);
	KUNIT_EXPECT_EQ(test, homa_spray_burst(&spray, &trail, 0, MSS / 2, HOMA_RESTART, 5),
			homa_spray_steady(&spray, 5));
	homa_spray_free(&spray);
}

static void a_large_message_reuses_its_trail(struct kunit *test)
{
	u16 *trail = kunit_kcalloc(test, HOMA_TRAIL_PARTS, sizeof(*trail), GFP_KERNEL);
	u64 offset = 5ULL << 32;
	struct homa_spray spray;

	KUNIT_ASSERT_NOT_NULL(test, trail);
	homa_spray_init(&spray, 0);
	homa_spray_burst(&spray, trail, offset, MSS, HOMA_FIRST_ATTEMPT, 0);
	homa_spray_burst(&spray, trail, offset + HOMA_MAX_LEAD, MSS, HOMA_FIRST_ATTEMPT, 0);
	KUNIT_EXPECT_EQ(test, spray.num_lossy, 0);
	homa_spray_burst(&spray, trail, offset + HOMA_MAX_LEAD, MSS, HOMA_REPEAT, 0);
	KUNIT_EXPECT_EQ(test, spray.num_lossy, 1);
	homa_spray_free(&spray);
}

static void each_pending_ack_comes_out_once(struct kunit *test)
{
	struct rnd_state rnd = seeded(1);
	int step, held = 0, most = 0, i;
	struct homa_acks acks = {};
	bool pending[100] = {};
	struct homa_ack ack;

	for (step = 0; step < 20000; step++) {
		i = below(&rnd, ARRAY_SIZE(pending));
		ack = (struct homa_ack) { 2 + 2 * i, 4000 + (i % 7 == 0) };
		if (step % 100 < 60) {
			if (!pending[i] && homa_acks_add(&acks, ack, step % 200 < 100)) {
				pending[i] = true;
				held++;
			}
			most = max(most, held);
			continue;
		}
		ack = homa_acks_take(&acks);
		KUNIT_ASSERT_EQ(test, !!ack.id, held > 0);
		if (!held)
			continue;
		i = ack.id / 2 - 1;
		KUNIT_ASSERT_TRUE(test, pending[i]);
		KUNIT_ASSERT_EQ(test, ack.port + 0, 4000 + (i % 7 == 0));
		pending[i] = false;
		held--;
	}
	KUNIT_EXPECT_GT(test, most, 4 * HOMA_ACK_SLOTS);
}

static struct kunit_case sender_cases[] = {
	KUNIT_CASE(a_large_message_reuses_its_trail),
	KUNIT_CASE(each_pending_ack_comes_out_once),
	KUNIT_CASE(srpt_matches_a_linear_search),
	KUNIT_CASE(the_oldest_gets_a_twentieth),
	KUNIT_CASE(spraying_leaves_a_dead_path_until_it_recovers),
	KUNIT_CASE(only_a_run_of_retries_tries_a_blamed_path),
	KUNIT_CASE(spraying_always_has_a_label_to_try),
	KUNIT_CASE(a_lane_moves_alone_and_a_restart_follows_it),
	{}
};

static struct kunit_suite sender_suite = { .name = "sender", .test_cases = sender_cases };

kunit_test_suite(sender_suite);
