// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <string.h>

#include "assertions.h"
#include "cluster.h"
#include "draw.h"
#include "messages.h"
#include "rows.h"

#define RACKS	3
#define HOSTS	(RACKS * 2)
#define JOBS	6

struct drawn_job {
	char digest[33];
	const char *tenant;
	int size;
	bool whole;
	int hosts[9];
};

static struct drawn_job jobs[JOBS];
static struct topology topology;

static void draw_jobs(void)
{
	static const char * const tenants[] = { "", "a", "b", "c" };

	topology_free(&topology);
	make_topology(&topology, RACKS, draw(0, 4));
	for (struct drawn_job *job = jobs; job < jobs + JOBS; job++) {
		snprintf(job->digest, sizeof(job->digest), "%032llx", (long long)draw_bits());
		job->tenant = tenants[draw(0, 3)];
		job->size = draw(2, 9);
		job->whole = draw(0, 3);
		for (int rank = 0; rank < job->size; rank++)
			job->hosts[rank] = draw(0, HOSTS - 1);
	}
}

/* Where a job is not whole, rank 0 is there twice, and its last is missing. */
static json_object *make_report(int host)
{
	json_object *report = json_object_new_object(), *ranks = add_list(report, "ranks");
	int first = draw(0, JOBS - 1);

	set_text(report, "host", host_name(host / 2, host % 2));
	for (int j = 0; j < JOBS; j++) {
		const struct drawn_job *job = &jobs[(first + j) % JOBS];

		for (int rank = 0; rank < job->size; rank++) {
			json_object *row;

			if (job->hosts[rank] != host)
				continue;
			row = add_row(ranks);
			set_text(row, "job", job->digest);
			set_text(row, "tenant", job->tenant);
			set_number(row, "size", job->size);
			set_number(row, "rank", job->whole ? rank : rank % (job->size - 1));
		}
	}
	CHECK(report_is_valid(report));
	return report;
}

/* Returns the reports, which are in a new order each time. */
static json_object *plan(struct cluster *cluster)
{
	json_object *reports = json_object_new_array();
	int order[HOSTS] = { 0, 1, 2, 3, 4, 5 };

	shuffle(order, HOSTS, sizeof(*order));
	for (int i = 0; i < HOSTS; i++)
		json_object_array_add(reports, make_report(order[i]));
	cluster_plan(cluster, &topology, reports, NULL);
	return reports;
}

static void order_of_reports_is_nothing(void)
{
	static struct cluster first, second;

	for_each_draw() {
		draw_jobs();
		json_object_put(plan(&first));
		json_object_put(plan(&second));
		CHECK_EQ(count_rows(first.jobs), JOBS);
		CHECK(json_object_equal(first.jobs, second.jobs));
		CHECK(json_object_equal(first.plans, second.plans));
		CHECK(json_object_equal(first.wishes, second.wishes));
	}
}

static bool has_row(json_object *rows, const char *key, const char *text)
{
	json_object *row;

	for_each_row(row, rows)
		if (text_is(row, key, text))
			return true;
	return false;
}

static void hosts_hear_of_their_own_whole_jobs(void)
{
	static struct cluster cluster;
	int wishes = 0;

	for_each_draw() {
		json_object *reports, *ranks, *answer, *wish;

		draw_jobs();
		reports = plan(&cluster);
		ranks = get(row_at(reports, 0), "ranks");
		answer = cluster_answer(&cluster, row_at(reports, 0));
		for (const struct drawn_job *job = jobs; job < jobs + JOBS; job++)
			CHECK_EQ(has_row(get(answer, "plans"), "job", job->digest),
				 job->whole && has_row(ranks, "job", job->digest));
		for_each_row(wish, get(answer, "wishes")) {
			CHECK(!text_is(wish, "name", ""));
			CHECK(has_row(ranks, "tenant", get_text(wish, "name")));
			wishes++;
		}
		json_object_put(answer);
		json_object_put(reports);
	}
	CHECK(wishes);
}

static void digests_tell_answers_apart(void)
{
	static struct cluster cluster;
	int outcomes[2] = {};

	for_each_draw() {
		json_object *reports, *before, *after;
		bool same;

		draw_jobs();
		reports = plan(&cluster);
		before = cluster_answer(&cluster, row_at(reports, 0));
		if (draw(0, 1))
			jobs->whole = !jobs->whole;
		else
			topology.sharing = SHARE_TURNS;
		json_object_put(plan(&cluster));
		after = cluster_answer(&cluster, row_at(reports, 0));
		same = json_object_equal(before, after);
		CHECK_EQ(text_is(before, "digest", get_text(after, "digest")), same);
		outcomes[same]++;
		json_object_put(before);
		json_object_put(after);
		json_object_put(reports);
	}
	CHECK(outcomes[0] && outcomes[1]);
}

const struct test_case cluster_cases[] = {
	{ "the order of reports changes nothing", order_of_reports_is_nothing },
	{ "a host hears only of its own jobs, once they are whole",
	  hosts_hear_of_their_own_whole_jobs },
	{ "an answer's digest changes whenever the answer does", digests_tell_answers_apart },
	{}
};
