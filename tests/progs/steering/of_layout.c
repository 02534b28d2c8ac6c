// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <string.h>
#include <sys/param.h>

#include "assertions.h"
#include "draw.h"
#include "layout.h"
#include "messages.h"
#include "plan.h"

#define JOBS	4

static struct topology topology;
static struct job jobs[JOBS];
static const char *hosts[JOBS][HOMA_MAX_RANKS];
static int listed_racks;

static void place(struct job *job, int racks, int each)
{
	*job = (struct job) { .hosts = hosts[job - jobs] };
	for (int rack = 0; rack < racks; rack++)
		for (int left = each ?: draw(rack ? 0 : 2, 7); left; left--)
			job->hosts[job->size++] = host_name(rack, draw(0, RACK_HOSTS - 1));
	shuffle(job->hosts, job->size, sizeof(*job->hosts));
}

/* Jobs may be on one rack more than is listed. */
static void draw_jobs(void)
{
	listed_racks = draw(1, MOST_RACKS);
	topology_free(&topology);
	make_topology(&topology, listed_racks, 0);
	topology.capacity = draw(1, 4);
	for (int j = 0; j < JOBS; j++)
		place(&jobs[j], draw(1, listed_racks + 1), draw(0, 1) ? 0 : draw(1, 9));
}

static int ranks_in(const struct job *job, int rack)
{
	int count = 0;

	for (int rank = 0; rank < job->size; rank++)
		count += rack_in_name(job->hosts[rank]) == rack;
	return count;
}

static bool same_plan(const struct homa_plan *a, const struct homa_plan *b, int size)
{
	return !memcmp(a->rules, b->rules, sizeof(a->rules)) &&
	       !memcmp(a->order, b->order, size * sizeof(*a->order));
}

/* The longest call that takes @algorithm, or 0. */
static uint64_t reach(const struct homa_plan *plan, enum homa_algorithm algorithm)
{
	for (int i = 0; i < HOMA_PLAN_RULES; i++)
		if (plan->rules[i].algorithm == algorithm)
			return plan->rules[i].up_to;
	return 0;
}

static void order_is_by_rack_and_host(void)
{
	for_each_draw() {
		const struct job *job = jobs;

		draw_jobs();
		lay_out_jobs(&topology, jobs, JOBS);
		CHECK(plan_is_valid(&job->plan, job->size));
		for (int i = 1; i < job->size; i++) {
			const char *last = job->hosts[job->plan.order[i - 1]];
			const char *next = job->hosts[job->plan.order[i]];

			CHECK((rack_in_name(last) - rack_in_name(next) ?: strcmp(last, next)) <= 0);
		}
	}
}

static void rules_suit_the_racks(void)
{
	int seen[HOMA_TWO_LEVEL + 1] = {};

	for_each_draw() {
		const struct homa_rule *large;
		struct homa_plan alone;
		int width, racks = 0;

		draw_jobs();
		lay_out_jobs(&topology, jobs, JOBS);
		plan_default(&alone, jobs->size);
		width = ranks_in(jobs, 0);
		for (int rack = 0; rack <= listed_racks; rack++) {
			racks += !!ranks_in(jobs, rack);
			if (ranks_in(jobs, rack) && ranks_in(jobs, rack) != width)
				width = 0;
		}
		CHECK_EQ(jobs->racks, racks);
		if (racks == 1) {
			CHECK(!memcmp(jobs->plan.rules, alone.rules, sizeof(alone.rules)));
			continue;
		}
		large = plan_rule(&jobs->plan, 64 << 20);
		CHECK_EQ(large->algorithm, width > 1 ? HOMA_TWO_LEVEL : HOMA_RING);
		CHECK_EQ(large->width, width > 1 ? width : 0);
		CHECK(reach(&jobs->plan, HOMA_DIRECT) <= reach(&alone, HOMA_DIRECT));
		CHECK(reach(&jobs->plan, HOMA_EXCHANGE) <= reach(&alone, HOMA_EXCHANGE));
		CHECK_EQ(plan_rule(&jobs->plan, 8)->algorithm, plan_rule(&alone, 8)->algorithm);
		seen[large->algorithm]++;
	}
	CHECK(seen[HOMA_RING] && seen[HOMA_TWO_LEVEL]);
}

/*
 * On two racks of four, a direct call of S bytes keeps an uplink busy for 4 S, and a two-level one
 * a host's link for 1.75 S, with six more hops of 12,288. An exchange takes 16 S, and a hop less.
 */
static void limits_match_a_worked_example(void)
{
	make_topology(&topology, 2, 0);
	place(jobs, 2, 4);
	lay_out_jobs(&topology, jobs, 1);
	CHECK_EQ(reach(&jobs->plan, HOMA_DIRECT), 6 * 12288 * 4 / 9);
	CHECK_EQ(reach(&jobs->plan, HOMA_EXCHANGE), 12288 / 12);
}

static void only_jobs_on_the_same_uplinks_matter(void)
{
	struct homa_plan alone;

	make_topology(&topology, 4, 0);
	place(&jobs[0], 2, 4);
	lay_out_jobs(&topology, jobs, 1);
	alone = jobs->plan;
	place(&jobs[1], 1, 4);
	place(&jobs[2], 2, 1);
	jobs[2].hosts[0] = host_name(2, 0);
	jobs[2].hosts[1] = host_name(3, 0);
	lay_out_jobs(&topology, jobs, 3);
	CHECK(same_plan(&jobs->plan, &alone, jobs->size));
	jobs[2].hosts[0] = host_name(1, 0);
	lay_out_jobs(&topology, jobs, 3);
	CHECK(reach(&jobs->plan, HOMA_DIRECT) < reach(&alone, HOMA_DIRECT));
}

static void pins_hold_where_they_fit(void)
{
	for_each_draw() {
		struct plan_pin *pin = &jobs->pin;
		const struct homa_rule *large;

		draw_jobs();
		pin->has_algorithm = draw(0, 1);
		pin->algorithm = draw(HOMA_EXCHANGE, HOMA_TWO_LEVEL);
		pin->width = draw(0, 5);
		pin->order_size = jobs->size + draw(0, 1);
		for (int i = 0; i < pin->order_size; i++)
			pin->order[i] = i;
		shuffle(pin->order, pin->order_size, sizeof(*pin->order));
		lay_out_jobs(&topology, jobs, JOBS);
		CHECK(plan_is_valid(&jobs->plan, jobs->size));
		if (pin->order_size == jobs->size)
			CHECK(!memcmp(jobs->plan.order, pin->order, 2 * jobs->size));
		for (int shift = 0; pin->has_algorithm && shift < 40; shift++)
			CHECK_EQ(plan_rule(&jobs->plan, 1ULL << shift)->algorithm, pin->algorithm);
		large = plan_rule(&jobs->plan, UINT64_MAX);
		if (pin->width && jobs->size % pin->width == 0 &&
		    (!pin->has_algorithm || pin->algorithm == HOMA_TWO_LEVEL))
			CHECK(large->algorithm == HOMA_TWO_LEVEL &&
			      (int)large->width == pin->width);
	}
}

static void check_journey(const struct job *job)
{
	json_object *row = json_object_new_object();
	struct homa_plan copy;

	set_plan(row, &job->plan, job->size);
	CHECK(!get_plan(row, &copy, job->size - 1));
	CHECK(get_plan(row, &copy, job->size));
	CHECK(!memcmp(copy.order, job->plan.order, 2 * job->size));
	for (int i = 0; i < 2 * HOMA_PLAN_RULES; i++) {
		uint64_t bytes = job->plan.rules[i / 2].up_to + i % 2;

		CHECK(!memcmp(plan_rule(&copy, bytes), plan_rule(&job->plan, bytes),
			      sizeof(struct homa_rule)));
	}
	json_object_put(row);
}

static void plans_survive_the_wire(void)
{
	for_each_draw() {
		draw_jobs();
		lay_out_jobs(&topology, jobs, JOBS);
		check_journey(jobs);
	}
	place(jobs, 2, HOMA_MAX_RANKS / 2);
	lay_out_jobs(&topology, jobs, 1);
	check_journey(jobs);
}

const struct test_case layout_cases[] = {
	{ "ranks are in order of rack and host, listed or not", order_is_by_rack_and_host },
	{ "large calls are two-level on even racks, and else a ring", rules_suit_the_racks },
	{ "small calls' limits match a worked example", limits_match_a_worked_example },
	{ "only a job on the same uplinks lowers them", only_jobs_on_the_same_uplinks_matter },
	{ "pins hold where they fit, and plans stay valid", pins_hold_where_they_fit },
	{ "a plan means the same after its journey", plans_survive_the_wire },
	{}
};
