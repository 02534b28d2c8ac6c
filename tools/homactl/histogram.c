// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Histograms of times: their arithmetic, and how people see them. */
#include <stdio.h>
#include <string.h>

#include "cli.h"
#include "histogram.h"
#include "rows.h"
#include "survey.h"

#define BAR_WIDTH	40

uint64_t bucket_count(json_object *histogram, size_t bucket)
{
	return json_object_get_uint64(row_at(get(histogram, "buckets"), bucket));
}

uint64_t histogram_count(json_object *histogram)
{
	uint64_t count = 0;

	for (size_t i = 0; i < count_rows(get(histogram, "buckets")); i++)
		count += bucket_count(histogram, i);
	return count;
}

uint64_t bucket_bound(json_object *histogram, size_t bucket)
{
	return bucket + 1 < count_rows(get(histogram, "buckets")) ? UINT64_C(1024) << bucket : 0;
}

json_object *histogram_increase(json_object *before, json_object *now)
{
	json_object *row = json_object_new_object(), *buckets = json_object_new_array();

	if (histogram_count(now) < histogram_count(before))
		before = NULL;
	set_text(row, "name", get_text(now, "name"));
	set_number(row, "count", histogram_count(now) - histogram_count(before));
	set_number(row, "sum_ns", get_number(now, "value") - get_number(before, "value"));
	json_object_object_add(row, "buckets", buckets);
	for (size_t i = 0; i < count_rows(get(now, "buckets")); i++) {
		uint64_t count = bucket_count(now, i) - bucket_count(before, i);

		json_object_array_add(buckets, json_object_new_uint64(count));
	}
	return row;
}

static char *format_bucket(char *cell, json_object *row, size_t bucket)
{
	uint64_t bound = bucket_bound(row, bucket);
	char time[CELL_SIZE];

	snprintf(cell, CELL_SIZE, "%c%.32s", bound ? '<' : '>',
		 format_time(time, bound ?: bucket_bound(row, bucket - 1)));
	return cell;
}

static void format_percentile(char *cell, json_object *row, int percent)
{
	uint64_t count = get_number(row, "count"), seen = bucket_count(row, 0);
	size_t bucket = 0;

	while (seen * 100 < count * percent)
		seen += bucket_count(row, ++bucket);
	if (count)
		format_bucket(cell, row, bucket);
	else
		strcpy(cell, "-");
}

static void format_median(char *cell, json_object *row)
{
	format_percentile(cell, row, 50);
}

static void format_tail(char *cell, json_object *row)
{
	format_percentile(cell, row, 99);
}

static void format_longest(char *cell, json_object *row)
{
	format_percentile(cell, row, 100);
}

static void format_mean(char *cell, json_object *row)
{
	if (get_number(row, "count"))
		format_time(cell, (double)get_number(row, "sum_ns") / get_number(row, "count"));
	else
		strcpy(cell, "-");
}

static void format_total(char *cell, json_object *row)
{
	format_time(cell, get_number(row, "sum_ns"));
}

void print_histogram_summaries(json_object *rows)
{
	static const struct column columns[] = {
		{ "Name", "name", NULL },
		{ "Count", "count", NULL },
		{ "Total", "count", format_total },
		{ "Mean", "count", format_mean },
		{ "P50", "count", format_median },
		{ "P99", "count", format_tail },
		{ "Longest", "count", format_longest },
	};

	print_table(rows, columns, ARRAY_SIZE(columns));
}

/* Adds a line for each bucket from the first that has a count to the last. */
static void add_bars(json_object *lines, json_object *row)
{
	uint64_t total = get_number(row, "count"), seen = 0;

	for (size_t i = 0; seen < total; i++) {
		uint64_t count = bucket_count(row, i);
		char cell[CELL_SIZE], bar[BAR_WIDTH + 1] = "";
		json_object *line;

		seen += count;
		if (!seen)
			continue;
		memset(bar, '#', (count * BAR_WIDTH + total - 1) / total);
		line = add_row(lines);
		copy_netns(line, row);
		set_text(line, "name", get_text(row, "name"));
		set_text(line, "time", format_bucket(cell, row, i));
		set_number(line, "count", count);
		set_text(line, "share", bar);
	}
}

void print_histogram_buckets(json_object *rows)
{
	static const struct column columns[] = {
		{ "Name", "name", NULL },
		{ "Time", "time", NULL },
		{ "Count", "count", NULL },
		{ "Share", "share", NULL },
	};
	json_object *lines = json_object_new_array(), *row;

	for_each_row(row, rows)
		add_bars(lines, row);
	print_table(lines, columns, ARRAY_SIZE(columns));
	json_object_put(lines);
}
