/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The terms of a tenant that the planner may steer, as text, as a row and as a value. */
#ifndef HOMA_TOOLS_TERMS_H
#define HOMA_TOOLS_TERMS_H

#include <stdbool.h>
#include <stdint.h>
#include <json.h>
#include <linux/homa_netlink.h>

/* Zeros set no limit. In a wish, they leave the operator's own terms as they are. */
struct terms {
	uint64_t paths;
	uint32_t weight;
	uint32_t period_us;
	int num_windows;
	struct homa_time_window windows[HOMA_MAX_WINDOWS];
};

#define NAME_FORM	"1 to 63 letters, digits, '.', '-' or '_'"
#define WEIGHT_FORM	"a whole number from 1 to 10000"
#define PERIOD_FORM	"from 100us to 10s, with a unit, such as 5ms"
#define WINDOWS_FORM	"'none', or up to 8 ranges with units, such as 0-2ms,3ms-3500us"
#define PATHS_FORM	"'all', or numbers in 49152-49215, such as 49152-49167,49200"

bool is_tenant_name(const char *name);

/* Each sets its own field, or returns false if @text is not of its form. */
bool scan_weight(const char *text, struct terms *terms);
bool scan_period(const char *text, struct terms *terms);
bool scan_windows(const char *text, struct terms *terms);
bool scan_paths(const char *text, struct terms *terms);

/* Whether the windows are in order and within the period, or there is neither. */
bool windows_fit(const struct terms *terms);

/* The period counts as part of the windows. */
bool same_windows(const struct terms *a, const struct terms *b);
void copy_windows(struct terms *to, const struct terms *from);
bool same_terms(const struct terms *a, const struct terms *b);

/*
 * Returns as much of @wish as lies within the paths and windows of @own. Where that would
 * leave the tenant nothing, it keeps its own.
 */
struct terms narrow_terms(const struct terms *own, const struct terms *wish);

void set_windows(json_object *row, const struct homa_time_window *windows, int count);
void set_paths(json_object *row, uint64_t paths);

/* Returns @row. */
json_object *set_terms(json_object *row, const struct terms *terms);

/* Leaves out whatever makes no sense. */
struct terms get_terms(json_object *row);

/* Turns a row's period, windows and paths into the text that would set them. */
void set_terms_cells(json_object *row);

#endif /* HOMA_TOOLS_TERMS_H */
