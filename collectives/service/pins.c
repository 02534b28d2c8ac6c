// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "messages.h"
#include "pins.h"
#include "rows.h"
#include "units.h"

struct pin {
	struct plan_pin *plan;
	struct terms_pin *terms;
};

static bool pin_algorithm(const char *text, struct pin *pin)
{
	pin->plan->has_algorithm = scan_algorithm(text, &pin->plan->algorithm);
	return pin->plan->has_algorithm;
}

static bool pin_width(const char *text, struct pin *pin)
{
	uint64_t width;

	if (!scan_count(text, &width) || !width || width > HOMA_MAX_RANKS)
		return false;
	pin->plan->width = width;
	return true;
}

static bool pin_order(const char *text, struct pin *pin)
{
	char *copy = strdup(text), *rest = copy;
	bool seen[HOMA_MAX_RANKS] = {}, ok = copy;
	uint64_t rank;
	int size = 0;

	while (ok && rest) {
		ok = scan_count(strsep(&rest, ","), &rank) && rank < HOMA_MAX_RANKS && !seen[rank];
		if (ok) {
			seen[rank] = true;
			pin->plan->order[size++] = rank;
		}
	}
	free(copy);
	ok = ok && !memchr(seen, 0, size);
	pin->plan->order_size = ok ? size : 0;
	return ok;
}

static bool pin_weight(const char *text, struct pin *pin)
{
	return scan_weight(text, &pin->terms->terms);
}

static bool pin_paths(const char *text, struct pin *pin)
{
	pin->terms->has_paths = true;
	return scan_paths(text, &pin->terms->terms);
}

static bool pin_period(const char *text, struct pin *pin)
{
	return scan_period(text, &pin->terms->terms);
}

static bool pin_windows(const char *text, struct pin *pin)
{
	struct terms *terms = &pin->terms->terms;

	pin->terms->has_windows = true;
	if (!scan_windows(text, terms))
		return false;
	if (!terms->num_windows)
		terms->period_us = 0;
	return true;
}

/* The windows come after the period, which they may take away. */
static const struct setting {
	const char *key;
	bool (*scan)(const char *text, struct pin *pin);
	bool is_term;
	const char *form;
} known[] = {
	{ "algorithm", pin_algorithm, false, "exchange, direct, tree, ring or two-level" },
	{ "width", pin_width, false, "a whole number from 1 to 4096" },
	{ "order", pin_order, false, "each of the ranks once, such as 0,2,1,3" },
	{ "weight", pin_weight, true, WEIGHT_FORM },
	{ "paths", pin_paths, true, PATHS_FORM },
	{ "period", pin_period, true, PERIOD_FORM },
	{ "windows", pin_windows, true, WINDOWS_FORM },
};

json_object *pin_settings(json_object *pins, const char *kind, const char *name)
{
	json_object *pin;

	for_each_row(pin, pins)
		if (text_is(pin, kind, name))
			break;
	return get(pin, "settings");
}

void apply_settings(json_object *settings, struct plan_pin *plan, struct terms_pin *terms)
{
	struct pin pin = { plan, terms };

	for (const struct setting *setting = known; setting < known + ARRAY_SIZE(known); setting++)
		if (get(settings, setting->key) && (setting->is_term ? !!terms : !!plan))
			setting->scan(get_text(settings, setting->key), &pin);
}

/* Returns why the settings, each of which is good, do not go together, or NULL. */
static const char *conflict(const struct pin *pin, int size)
{
	const struct plan_pin *plan = pin->plan;

	if (plan->order_size && !size)
		return "--order is for a job, not for a tenant";
	if (plan->order_size && plan->order_size != size)
		return "--order must have all of the job's ranks";
	if (plan->width && size % plan->width)
		return "--width must divide the job's ranks";
	if (!windows_fit(&pin->terms->terms))
		return "--windows and --period go together, with the windows in order and within "
		       "the period";
	return NULL;
}

json_object *change_settings(json_object *settings, json_object *changes, int size, bool named,
			     json_object *answer)
{
	struct pin pin = { &(struct plan_pin) {}, &(struct terms_pin) {} };
	json_object *result = json_object_new_object();

	for (size_t i = 0; i < ARRAY_SIZE(known) && !get(answer, "error"); i++) {
		const char *key = known[i].key;
		const char *text = get_text(changes, key) ?: get_text(settings, key);

		if (!text)
			continue;
		set_text(result, key, text);
		if (known[i].is_term && !named)
			set_message(answer, "error", "--%s is for a tenant, and the job has none",
				    key);
		else if (!known[i].scan(text, &pin))
			set_message(answer, "error", "--%s must be %s, not '%.100s'", key,
				    known[i].form, text);
	}
	if (!get(answer, "error") && conflict(&pin, size))
		set_text(answer, "error", conflict(&pin, size));
	if (!get(answer, "error"))
		return result;
	json_object_put(result);
	return NULL;
}

json_object *replace_pin(json_object *pins, const char *kind, const char *name,
			 json_object *settings)
{
	json_object *result = json_object_new_array(), *pin;

	for_each_row(pin, pins)
		if (!text_is(pin, kind, name))
			json_object_array_add(result, json_object_get(pin));
	if (settings) {
		pin = add_row(result);
		set_text(pin, kind, name);
		json_object_object_add(pin, "settings", settings);
	}
	return result;
}
