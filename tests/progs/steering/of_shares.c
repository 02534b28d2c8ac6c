// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdlib.h>
#include <string.h>

#include "assertions.h"
#include "draw.h"
#include "shares.h"

#define MOST_TENANTS	8

static struct topology topology;
static struct tenant tenants[HOMA_MAX_TENANTS];
static int count;

static void draw_tenants(int least, int most, int paths)
{
	topology_free(&topology);
	make_topology(&topology, 2, paths);
	count = draw(least, most);
	for (int i = 0; i < count; i++)
		tenants[i] = (struct tenant) {
			.own.weight = draw(1, draw(0, 3) ? 5 : HOMA_MAX_WEIGHT),
			.crosses = true,
		};
}

static bool is_left_alone(const struct tenant *tenant)
{
	return same_terms(&tenant->wish, &(struct terms) {});
}

static int paths_in(uint64_t ports)
{
	int paths = 0;

	for (int path = 0; path < topology.num_paths; path++)
		paths += !!(ports & topology.paths[path]);
	return paths;
}

static void one_alone_gets_all(void)
{
	for_each_draw() {
		bool shares;
		int crosser;

		draw_tenants(1, MOST_TENANTS, draw(0, 8));
		topology.sharing = draw(SHARE_PATHS, SHARE_NONE);
		crosser = draw(0, count - 1);
		shares = topology.sharing == SHARE_TURNS ||
			 (topology.sharing == SHARE_PATHS && topology.num_paths);
		for (int i = 0; i < count; i++)
			tenants[i].crosses = i == crosser || !shares;
		share_core(&topology, tenants, count);
		for (int i = 0; i < count; i++)
			CHECK(is_left_alone(&tenants[i]));
	}
}

/* Moving a path from one to another must not bring the two nearer to their weights. */
static void paths_go_by_weight(void)
{
	for_each_draw() {
		int paths = draw(2, 16), given = 0;
		uint64_t ports = 0;

		draw_tenants(2, paths, paths);
		share_core(&topology, tenants, count);
		for (const struct tenant *a = tenants; a < tenants + count; a++) {
			int own = paths_in(a->wish.paths);

			CHECK(own && !(ports & a->wish.paths) && !a->wish.period_us);
			ports |= a->wish.paths;
			given += own;
			for (const struct tenant *b = tenants; own > 1 && b < tenants + count; b++)
				CHECK(a->own.weight * (2 * paths_in(b->wish.paths) + 1) >=
				      b->own.weight * (2 * own - 1));
		}
		CHECK(ports == UINT64_MAX && given == paths);
	}
}

/* By Hall's theorem, each can have a path unless some of them have too few between them. */
static bool each_can_have_a_path(void)
{
	for (int set = 1; set < 1 << count; set++) {
		uint64_t ports = 0;

		for (int i = 0; i < count; i++)
			if (set >> i & 1)
				ports |= tenants[i].own.paths ?: UINT64_MAX;
		if (paths_in(ports) < __builtin_popcount(set))
			return false;
	}
	return true;
}

static void reserved_paths_are_kept(void)
{
	int outcomes[2] = {};

	for_each_draw() {
		uint64_t ports = 0;
		bool enough;

		draw_tenants(2, 6, draw(2, 6));
		for (int i = 0; i < count; i++)
			for (int left = draw(0, 3); left; left--)
				tenants[i].own.paths |= UINT64_C(1) << draw(0, 63);
		enough = each_can_have_a_path();
		outcomes[enough]++;
		share_core(&topology, tenants, count);
		for (const struct tenant *a = tenants; a < tenants + count; a++) {
			CHECK(!a->own.paths || !(a->wish.paths & ~a->own.paths));
			CHECK_EQ(!!a->wish.paths, enough);
			CHECK_EQ(!a->wish.period_us, enough);
			CHECK(!(ports & a->wish.paths));
			ports |= a->wish.paths;
		}
	}
	CHECK(outcomes[0] && outcomes[1]);
}

static void pinned_paths_are_left_to_their_tenant(void)
{
	for_each_draw() {
		draw_tenants(2, MOST_TENANTS, draw(2, 8));
		tenants->pin.has_paths = true;
		tenants->pin.terms.paths = topology.paths[draw(0, topology.num_paths - 1)];
		share_core(&topology, tenants, count);
		CHECK(same_terms(&tenants->wish, &tenants->pin.terms));
		for (int i = 1; i < count; i++)
			CHECK(tenants[i].wish.paths &&
			      !(tenants[i].wish.paths & tenants->wish.paths));
	}
}

static void check_turns(int first)
{
	uint64_t period = tenants[first].wish.period_us, total = 0, end = 0;
	uint64_t spare = period - 100 * (count - first);

	for (int i = first; i < count; i++)
		total += tenants[i].own.weight;
	for (const struct tenant *a = tenants + first; a < tenants + count; a++) {
		uint64_t due = 100 + spare * a->own.weight / total;

		CHECK(windows_fit(&a->wish) && a->wish.period_us == period && !a->wish.paths);
		CHECK_EQ(a->wish.windows->start_us, end);
		CHECK_IN(a->wish.windows->end_us - end, due, due + 1);
		end = a->wish.windows->end_us;
	}
	CHECK_EQ(end, period);
	CHECK_IN(period, topology.period_us, HOMA_MAX_PERIOD_US);
}

static void turns_go_by_weight(void)
{
	for_each_draw() {
		int paths = draw(1, 4), has_windows = draw(0, 1);
		bool asked = draw(0, 1);

		draw_tenants(has_windows + (asked ? 2 : paths + 1), MOST_TENANTS, paths);
		topology.sharing = asked ? SHARE_TURNS : SHARE_PATHS;
		topology.period_us = draw(HOMA_MIN_PERIOD_US,
					  draw(0, 1) ? 2000 : HOMA_MAX_PERIOD_US);
		tenants->own.period_us = has_windows * 1000;
		share_core(&topology, tenants, count);
		CHECK_EQ(is_left_alone(tenants), has_windows);
		check_turns(has_windows);
	}
	draw_tenants(HOMA_MAX_TENANTS, HOMA_MAX_TENANTS, 4);
	share_core(&topology, tenants, count);
	check_turns(0);
}

static struct terms draw_terms(void)
{
	struct terms terms = { .weight = draw(0, 3), .num_windows = draw(0, HOMA_MAX_WINDOWS) };
	uint32_t end = 0;

	for (int left = draw(0, 3); left; left--)
		terms.paths |= UINT64_C(1) << draw(0, 5);
	terms.period_us = terms.num_windows ? 200 * draw(1, 2) : 0;
	for (int i = 0; i < terms.num_windows; i++) {
		terms.windows[i].start_us = end + draw(0, 10);
		end = terms.windows[i].start_us + draw(1, 14);
		terms.windows[i].end_us = end;
	}
	return terms;
}

static bool is_open(const struct terms *terms, uint32_t us)
{
	for (int i = 0; i < terms->num_windows; i++)
		if (us % terms->period_us >= terms->windows[i].start_us &&
		    us % terms->period_us < terms->windows[i].end_us)
			return true;
	return !terms->num_windows;
}

static void nothing_is_widened(void)
{
	for_each_draw() {
		struct terms own = draw_terms(), wish = draw_terms();
		struct terms terms = narrow_terms(&own, &wish);
		bool meet = false, exceeds = false;

		CHECK(windows_fit(&terms));
		CHECK_EQ(terms.weight, wish.weight ?: own.weight);
		CHECK(!own.paths || (terms.paths && !(terms.paths & ~own.paths)));
		if (wish.paths & (own.paths ?: UINT64_MAX))
			CHECK(terms.paths && !(terms.paths & ~wish.paths));
		for (uint32_t us = 0; us < 400; us++) {
			CHECK(!is_open(&terms, us) || is_open(&own, us));
			meet |= is_open(&own, us) && is_open(&wish, us);
			exceeds |= is_open(&terms, us) && !is_open(&wish, us);
		}
		if (meet && (!own.period_us || own.period_us == wish.period_us))
			CHECK(!exceeds);
	}
}

const struct test_case shares_cases[] = {
	{ "a tenant that is alone in the core keeps its terms", one_alone_gets_all },
	{ "paths are divided whole, and by weight", paths_go_by_weight },
	{ "reserved paths are kept, with turns only if there is no other way",
	  reserved_paths_are_kept },
	{ "a pinned path is left to its tenant", pinned_paths_are_left_to_their_tenant },
	{ "turns fill the period, by weight", turns_go_by_weight },
	{ "no wish widens the operator's terms", nothing_is_widened },
	{}
};
