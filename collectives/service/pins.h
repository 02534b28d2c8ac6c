/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The operator's own choices. A pin is a row with a "job" (its whole digest) or a "tenant", and
 * "settings", which are kept as they were typed.
 */
#ifndef HOMAD_PINS_H
#define HOMAD_PINS_H

#include "layout.h"
#include "shares.h"

/* @kind is "job" or "tenant". Returns NULL if that has no pin. */
struct json_object *pin_settings(struct json_object *pins, const char *kind, const char *name);

/* Lays @settings, which may be NULL, over what these hold. */
void apply_settings(json_object *settings, struct plan_pin *plan, struct terms_pin *terms);

/*
 * Returns a new object with @changes laid over @settings. If they make no sense for a job of
 * @size ranks, or with 0 for a tenant, it gives @answer an error and returns NULL.
 */
json_object *change_settings(json_object *settings, json_object *changes, int size, bool named,
			     json_object *answer);

/* Returns a new array in which that pin has @settings, which it takes over, or for NULL is gone. */
json_object *replace_pin(json_object *pins, const char *kind, const char *name,
			 json_object *settings);

#endif /* HOMAD_PINS_H */
