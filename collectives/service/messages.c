// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdarg.h>
#include <strings.h>
#include <sys/param.h>

#include "cli.h"
#include "messages.h"
#include "plan.h"
#include "rows.h"

static const char * const algorithms[] = {
	[HOMA_EXCHANGE]		= "exchange",
	[HOMA_DIRECT]		= "direct",
	[HOMA_TREE]		= "tree",
	[HOMA_RING]		= "ring",
	[HOMA_TWO_LEVEL]	= "two-level",
};

const char *algorithm_name(enum homa_algorithm algorithm)
{
	return algorithms[algorithm];
}

bool scan_algorithm(const char *text, enum homa_algorithm *algorithm)
{
	for (*algorithm = 0; *algorithm < ARRAY_SIZE(algorithms); ++*algorithm)
		if (!strcasecmp(text, algorithms[*algorithm]))
			return true;
	return false;
}

void set_plan(json_object *row, const struct homa_plan *plan, int size)
{
	json_object *rules = add_list(row, "rules"), *order = add_list(row, "order");
	const struct homa_rule *rule;
	uint64_t bytes = 0;

	do {
		json_object *each = add_row(rules);

		rule = plan_rule(plan, bytes);
		bytes = rule == &plan->rules[HOMA_PLAN_RULES - 1] ? 0 : rule->up_to + 1;
		set_text(each, "algorithm", algorithm_name(rule->algorithm));
		if (rule->algorithm == HOMA_TWO_LEVEL)
			set_number(each, "width", rule->width);
		if (bytes)
			set_number(each, "up_to_bytes", rule->up_to);
	} while (bytes);
	for (int i = 0; i < size; i++)
		json_object_array_add(order, json_object_new_int(plan->order[i]));
}

bool get_plan(json_object *row, struct homa_plan *plan, int size)
{
	json_object *rules = get(row, "rules"), *order = get(row, "order");

	if (count_rows(order) != (size_t)size)
		return false;
	for (size_t i = 0; i < HOMA_PLAN_RULES; i++) {
		json_object *rule = row_at(rules, MIN(i, count_rows(rules) - 1));
		enum homa_algorithm algorithm;

		if (!scan_algorithm(get_text(rule, "algorithm") ?: "", &algorithm))
			return false;
		plan->rules[i] = (struct homa_rule) {
			get(rule, "up_to_bytes") ? get_number(rule, "up_to_bytes") : UINT64_MAX,
			algorithm, get_number(rule, "width"),
		};
	}
	for (int i = 0; i < size; i++)
		plan->order[i] = json_object_get_int(row_at(order, i));
	return plan_is_valid(plan, size);
}

json_object *set_message(json_object *row, const char *key, const char *format, ...)
{
	char text[512];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	set_text(row, key, text);
	return row;
}
