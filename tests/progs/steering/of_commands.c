// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "assertions.h"
#include "cli.h"
#include "commands.h"
#include "draw.h"
#include "rows.h"
#include "state_file.h"

#define JOB_A	"2836c87d000000000000000000000000"
#define JOB_B	"91be04f5000000000000000000000000"

static char pins_path[32] = "/tmp/homa-pins-XXXXXX";
static struct books books = { .pins_path = pins_path, .complete = true };

static void remove_pins(void)
{
	unlink(pins_path);
}

static void plan(void)
{
	cluster_plan(&books.cluster, &books.topology, books.reports, books.pins);
}

static json_object *add_rank(int host, const char *job, const char *tenant, int rank, int size)
{
	json_object *row = add_row(get(row_at(books.reports, host), "ranks"));

	set_text(row, "job", job);
	set_text(row, "tenant", tenant);
	set_number(row, "rank", rank);
	set_number(row, "size", size);
	return row;
}

/* Tenant a has a job on uneven racks. */
static void open_books(void)
{
	static const char * const listed[] = { "n0.example.com", "n1", "n2" };
	static const char * const agents[] = { "n0", "n1.example.com", "n2" };

	close(OK(mkstemp(pins_path)));
	atexit(remove_pins);
	make_topology(&books.topology, 0, 2);
	books.reports = json_object_new_array();
	for (int i = 0; i < 3; i++) {
		json_object *report = add_row(books.reports);

		topology_add_host(&books.topology, listed[i], i < 2 ? "r1" : "r2");
		set_text(report, "host", agents[i]);
		add_list(report, "ranks");
		add_rank(i, JOB_A, "a", i, 3);
	}
	plan();
}

/* The answer lasts until the next call. */
static json_object *ask(const char *action, const char *target, const char *settings)
{
	json_object *request = json_object_new_object();
	static json_object *answer;

	set_text(request, "do", action);
	set_text(request, "target", target);
	json_object_object_add(request, "settings", json_tokener_parse(settings));
	json_object_put(answer);
	answer = run_command(&books, request);
	json_object_put(request);
	return answer;
}

static json_object *pin_ring(const char *target)
{
	return ask("pin", target, "{ 'algorithm': 'ring' }");
}

static bool says(json_object *answer, const char *key, const char *words)
{
	return strstr(get_text(answer, key) ?: "", words);
}

static void domains_are_optional(void)
{
	open_books();
	CHECK_EQ(get_number(row_at(books.cluster.jobs, 0), "racks"), 2);
	CHECK_EQ(count_rows(get(ask("hosts", "", "{}"), "rows")), 3);
	CHECK(!topology_name_of(&books.topology, "n0.example.org"));
	topology_add_host(&books.topology, "n0.example.org", "r2");
	CHECK(!topology_name_of(&books.topology, "n0"));
}

static void ids_have_any_case(void)
{
	open_books();
	CHECK(!get(pin_ring("2836C87D"), "error"));
	CHECK(text_is(row_at(books.pins, 0), "job", JOB_A));
	CHECK(!get(ask("unpin", "2836C87d", "{}"), "error"));
	CHECK_EQ(count_rows(books.pins), 0);
}

static void mistyped_ids_are_refused(void)
{
	static const char * const slips[] = {
		"2836c87", "2836", "836C87D", "2836c877d", "2836x87d", "2863c87d", JOB_A,
	};

	open_books();
	for (size_t i = 0; i < ARRAY_SIZE(slips); i++)
		if (!says(pin_ring(slips[i]), "error", "job 2836c87d"))
			FAIL("%s was not taken for a slip", slips[i]);
	CHECK(get(pin_ring("DEADBEEF"), "error"));
	CHECK_EQ(count_rows(books.pins), 0);
	CHECK(says(pin_ring("cafe"), "notice", "has no job"));
	CHECK(says(pin_ring("28"), "notice", "has no job"));
}

static void one_group_is_noticed(void)
{
	const char *two_level = "{ 'algorithm': 'two-level' }";

	open_books();
	add_rank(0, JOB_B, "b", 0, 2);
	add_rank(2, JOB_B, "b", 1, 2);
	plan();
	CHECK(says(ask("pin", "a", two_level), "notice", "one group"));
	CHECK(says(ask("pin", "2836c87d", two_level), "notice", "one group"));
	CHECK(!get(ask("pin", "b", two_level), "notice"));
	CHECK(!get(ask("pin", "2836c87d", "{ 'width': '3' }"), "notice"));
}

static void pins_expire(void)
{
	json_object *saved;

	open_books();
	pin_ring("2836c87d");
	pin_ring("a");
	for (int i = 0; i < 2; i++) {
		expire_pins(&books, 2 * i * PIN_GRACE_MS);
		cluster_plan(&books.cluster, &books.topology, NULL, books.pins);
		expire_pins(&books, (2 * i + 1) * PIN_GRACE_MS);
		expire_pins(&books, (2 * i + 2) * PIN_GRACE_MS - 1);
		CHECK_EQ(count_rows(books.pins), 2);
		if (!i)
			plan();		/* the job was only out of reach */
	}
	expire_pins(&books, 4 * PIN_GRACE_MS);
	saved = load_rows(pins_path);
	CHECK_EQ(count_rows(saved), 1);
	CHECK(text_is(row_at(saved, 0), "tenant", "a"));
	CHECK(json_object_equal(saved, books.pins));
	json_object_put(saved);
}

static void native_ipv4_gives_turns(void)
{
	json_object *rank;

	open_books();
	add_rank(0, JOB_B, "b", 0, 2);
	rank = add_rank(2, JOB_B, "b", 1, 2);
	for (int pathless = 0; pathless < 2; pathless++) {
		json_object *answer, *job;

		set_number(rank, "pathless", pathless);
		plan();
		answer = ask("jobs", "", "{}");
		CHECK_EQ(count_rows(get(answer, "rows")), 2);
		for_each_row(job, get(answer, "rows")) {
			CHECK_EQ(!get_terms(job).paths, pathless);
			CHECK_EQ(get_terms(job).num_windows, pathless);
		}
		CHECK_EQ(says(answer, "notice", "job 91be04f5 is on native IPv4"), pathless);
	}
}

const struct test_case command_cases[] = {
	{ "a host is found with or without its domain, and listed once", domains_are_optional },
	{ "a job's id may have capitals", ids_have_any_case },
	{ "a mistyped id does not pass for a tenant", mistyped_ids_are_refused },
	{ "two-level with only one group draws a notice", one_group_is_noticed },
	{ "a job's pin outlasts its absence, but not its end", pins_expire },
	{ "a rank that cannot keep to paths makes tenants take turns", native_ipv4_gives_turns },
	{}
};
