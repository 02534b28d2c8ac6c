// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <ctype.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "rows.h"
#include "terms.h"
#include "units.h"

#define LAST_PATH	(HOMA_FIRST_PATH + HOMA_NUM_PATHS - 1)

bool is_tenant_name(const char *name)
{
	size_t length = 0;

	while (isalnum((unsigned char)name[length]) ||
	       (name[length] && strchr(".-_", name[length])))
		length++;
	return length && length <= HOMA_MAX_TENANT_NAME && !name[length];
}

bool scan_weight(const char *text, struct terms *terms)
{
	uint64_t weight;

	if (!scan_count(text, &weight) || !weight || weight > HOMA_MAX_WEIGHT)
		return false;
	terms->weight = weight;
	return true;
}

bool scan_period(const char *text, struct terms *terms)
{
	uint64_t us;

	if (!scan_time(text, &us) || us < HOMA_MIN_PERIOD_US || us > HOMA_MAX_PERIOD_US)
		return false;
	terms->period_us = us;
	return true;
}

bool scan_windows(const char *text, struct terms *terms)
{
	char *rest = strdupa(text);
	uint64_t range[2];

	terms->num_windows = 0;
	while (rest && strcasecmp(text, "none")) {
		if (terms->num_windows == HOMA_MAX_WINDOWS ||
		    !scan_range(strsep(&rest, ","), scan_time, range) ||
		    range[0] == range[1] || range[1] > HOMA_MAX_PERIOD_US)
			return false;
		terms->windows[terms->num_windows++] =
			(struct homa_time_window) { range[0], range[1] };
	}
	return true;
}

bool scan_paths(const char *text, struct terms *terms)
{
	char *rest = strdupa(text);
	uint64_t range[2];

	terms->paths = 0;
	while (rest && strcasecmp(text, "all")) {
		if (!scan_range(strsep(&rest, ","), scan_count, range) ||
		    range[0] < HOMA_FIRST_PATH || range[1] > LAST_PATH)
			return false;
		for (uint64_t path = range[0]; path <= range[1]; path++)
			terms->paths |= UINT64_C(1) << (path - HOMA_FIRST_PATH);
	}
	return true;
}

bool windows_fit(const struct terms *terms)
{
	uint32_t end = 0;

	for (int i = 0; i < terms->num_windows; end = terms->windows[i++].end_us)
		if (terms->windows[i].start_us < end ||
		    terms->windows[i].start_us >= terms->windows[i].end_us)
			return false;
	return end <= terms->period_us && !terms->period_us == !terms->num_windows;
}

bool same_windows(const struct terms *a, const struct terms *b)
{
	return a->period_us == b->period_us && a->num_windows == b->num_windows &&
	       !memcmp(a->windows, b->windows, a->num_windows * sizeof(*a->windows));
}

bool same_terms(const struct terms *a, const struct terms *b)
{
	return a->weight == b->weight && a->paths == b->paths && same_windows(a, b);
}

void copy_windows(struct terms *to, const struct terms *from)
{
	to->period_us = from->period_us;
	to->num_windows = from->num_windows;
	memcpy(to->windows, from->windows, sizeof(to->windows));
}

/* Leaves out any that are too many, which is narrower still. */
static struct terms common_windows(const struct terms *a, const struct terms *b)
{
	struct terms both = { .period_us = a->period_us };

	for (int i = 0; i < a->num_windows; i++) {
		for (int j = 0; j < b->num_windows; j++) {
			struct homa_time_window window = {
				MAX(a->windows[i].start_us, b->windows[j].start_us),
				MIN(a->windows[i].end_us, b->windows[j].end_us),
			};

			if (window.start_us < window.end_us && both.num_windows < HOMA_MAX_WINDOWS)
				both.windows[both.num_windows++] = window;
		}
	}
	return both;
}

struct terms narrow_terms(const struct terms *own, const struct terms *wish)
{
	struct terms terms = *own, both = common_windows(own, wish);

	terms.weight = wish->weight ?: own->weight;
	terms.paths = ((own->paths ?: UINT64_MAX) & wish->paths) ?: own->paths;
	if (!own->period_us)
		copy_windows(&terms, wish);
	else if (own->period_us == wish->period_us && both.num_windows)
		copy_windows(&terms, &both);
	return terms;
}

void set_windows(json_object *row, const struct homa_time_window *windows, int count)
{
	json_object *list = add_list(row, "windows");

	for (int i = 0; i < count; i++) {
		json_object *window = add_row(list);

		set_number(window, "start_us", windows[i].start_us);
		set_number(window, "end_us", windows[i].end_us);
	}
}

void set_paths(json_object *row, uint64_t paths)
{
	json_object *list = add_list(row, "paths");

	for (int i = 0; i < HOMA_NUM_PATHS; i++)
		if (paths >> i & 1)
			json_object_array_add(list, json_object_new_int(HOMA_FIRST_PATH + i));
}

json_object *set_terms(json_object *row, const struct terms *terms)
{
	set_number(row, "weight", terms->weight);
	set_number(row, "period_us", terms->period_us);
	set_windows(row, terms->windows, terms->num_windows);
	set_paths(row, terms->paths);
	return row;
}

struct terms get_terms(json_object *row)
{
	struct terms terms = {
		.weight = MIN(get_number(row, "weight"), HOMA_MAX_WEIGHT),
		.period_us = MIN(get_number(row, "period_us"), HOMA_MAX_PERIOD_US),
	};
	json_object *each;

	for_each_row(each, get(row, "paths")) {
		uint64_t bit = json_object_get_uint64(each) - HOMA_FIRST_PATH;

		if (bit < HOMA_NUM_PATHS)
			terms.paths |= UINT64_C(1) << bit;
	}
	for_each_row(each, get(row, "windows"))
		if (terms.num_windows < HOMA_MAX_WINDOWS)
			terms.windows[terms.num_windows++] = (struct homa_time_window) {
				get_number(each, "start_us"), get_number(each, "end_us"),
			};
	if (!windows_fit(&terms))
		copy_windows(&terms, &(struct terms) {});
	return terms;
}

static void write_period(FILE *out, json_object *row)
{
	if (get_number(row, "period_us"))
		write_time(out, get_number(row, "period_us"));
	else
		fputc('-', out);
}

static void write_windows(FILE *out, json_object *row)
{
	json_object *window;

	for_each_row(window, get(row, "windows")) {
		if (window_n)
			fputc(',', out);
		write_time(out, get_number(window, "start_us"));
		fputc('-', out);
		write_time(out, get_number(window, "end_us"));
	}
	if (!count_rows(get(row, "windows")))
		fputs("none", out);
}

static void write_paths(FILE *out, json_object *row)
{
	json_object *paths = get(row, "paths"), *each;
	int last = 0;

	for_each_row(each, paths) {
		int path = json_object_get_int(each);

		if (path != last + 1)
			fprintf(out, "%s%d", last ? "," : "", path);
		else if (json_object_get_int(row_at(paths, each_n + 1)) != path + 1)
			fprintf(out, "-%d", path);
		last = path;
	}
	if (!last)
		fputs("all", out);
}

void set_terms_cells(json_object *row)
{
	set_cell(row, "period", write_period);
	set_cell(row, "windows", write_windows);
	set_cell(row, "paths", write_paths);
}
