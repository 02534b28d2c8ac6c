// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The commands that show totals or, with -i, what each interval adds to them. */
#include <err.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "histogram.h"
#include "namespaces.h"
#include "options.h"
#include "rows.h"
#include "survey.h"
#include "totals.h"

/* @before and @now are surveys. @before is NULL for the totals. */
typedef void print_fn(struct json_object *before, struct json_object *now, char **patterns);

/* A pattern is a glob or any part of a name, and case is ignored. */
static bool matches(const char *name, char **patterns)
{
	for (char **pattern = patterns; *pattern; pattern++)
		if (strcasestr(name, *pattern) ||
		    !fnmatch(*pattern, name, FNM_CASEFOLD))
			return true;
	return !*patterns;
}

/* Returns the row of an earlier survey for the same namespace, or NULL if that is new. */
static json_object *earlier(json_object *before, json_object *place)
{
	json_object *old;

	for_each_row(old, before)
		if (get_number(old, "inode") == get_number(place, "inode"))
			return old;
	return NULL;
}

static json_object *counters_increase(json_object *before, json_object *now, char **patterns)
{
	json_object *increase = json_object_new_object();
	json_object_iter counter;

	json_object_object_foreachC(now, counter) {
		uint64_t new = get_number(now, counter.key), old = get_number(before, counter.key);

		/* A count that fell is that of a new namespace, with an old one's inode. */
		if (matches(counter.key, patterns))
			set_number(increase, counter.key, new < old ? new : new - old);
	}
	return increase;
}

static void print_counter_lines(json_object *row, int width)
{
	json_object_iter counter;

	json_object_object_foreachC(get(row, "counters"), counter) {
		uint64_t value = json_object_get_uint64(counter.val);

		if (!value && !options.zeros)
			continue;
		if (width)
			printf("%-*s  ", width, get_text(row, "netns"));
		printf("%-30s %20" PRIu64 "\n", counter.key, value);
	}
}

static void print_counters(json_object *before, json_object *now, char **patterns)
{
	json_object *rows = json_object_new_array(), *place, *row;
	size_t width = 0;

	for_each_row(place, now) {
		json_object *old = get(earlier(before, place), "counters");

		row = add_row(rows);
		copy_netns(row, place);
		json_object_object_add(row, "counters",
				       counters_increase(old, get(place, "counters"), patterns));
		if (strlen(get_text(row, "netns") ?: "") > width)
			width = strlen(get_text(row, "netns"));
	}
	if (options.json)
		print_json(options.all_namespaces ? rows : get(row_at(rows, 0), "counters"));
	else
		for_each_row(row, rows)
			print_counter_lines(row, width);
	json_object_put(rows);
}

static void print_histograms(json_object *before, json_object *now, char **patterns)
{
	json_object *rows = json_object_new_array(), *place, *histogram;

	for_each_row(place, now) {
		json_object *old = index_rows(get(earlier(before, place), "histograms"), "name");

		for_each_row(histogram, get(place, "histograms")) {
			const char *name = get_text(histogram, "name");
			json_object *row = histogram_increase(get(old, name), histogram);

			copy_netns(row, place);
			if (matches(name, patterns) &&
			    (get_number(row, "count") || options.zeros || options.json))
				json_object_array_add(rows, row);
			else
				json_object_put(row);
		}
		json_object_put(old);
	}
	if (options.json)
		print_json(rows);
	else if (*patterns)
		print_histogram_buckets(rows);
	else
		print_histogram_summaries(rows);
	json_object_put(rows);
}

/* Lets go of the namespaces, so that watching keeps no container's devices alive. */
static json_object *take_reading(enum part part)
{
	json_object *places = survey_visible(part), *place;

	for_each_row(place, places) {
		set_number(place, "inode", get_number(get(place, "namespace"), "inode"));
		json_object_object_del(place, "namespace");
	}
	forget_namespaces();
	return places;
}

/* @now is the first reading, which this frees. */
static int show_totals(enum part part, json_object *now, print_fn *print, char **patterns)
{
	int interval_ms = options.interval_ms ?: 1000;

	if (!options.interval_ms && !options.count) {
		print(NULL, now, patterns);
		json_object_put(now);
		return EXIT_SUCCESS;
	}
	for (long n = 1; (!options.count || n <= options.count) && !fflush(stdout); n++) {
		json_object *before = now;

		poll(NULL, 0, interval_ms);
		now = take_reading(part);
		if (!options.json)
			printf("# %.3f s\n", n * (interval_ms / 1e3));
		print(before, now, patterns);
		json_object_put(before);
	}
	json_object_put(now);
	return EXIT_SUCCESS;
}

int show_counters(char **patterns)
{
	json_object *now = take_reading(COUNTERS);
	json_object_iter counter;

	json_object_object_foreachC(get(row_at(now, 0), "counters"), counter)
		if (matches(counter.key, patterns))
			return show_totals(COUNTERS, now, print_counters, patterns);
	errx(EXIT_FAILURE, "no counter matches; 'homactl counters -z' lists them all");
}

int show_histograms(char **patterns)
{
	json_object *now = take_reading(HISTOGRAMS), *histogram;
	json_object *all = get(row_at(now, 0), "histograms");

	if (!count_rows(all))
		errx(EXIT_FAILURE, "the loaded module is too old to keep histograms");
	for_each_row(histogram, all)
		if (matches(get_text(histogram, "name"), patterns))
			return show_totals(HISTOGRAMS, now, print_histograms, patterns);
	errx(EXIT_FAILURE, "no histogram matches; 'homactl histograms -z' lists them all");
}
