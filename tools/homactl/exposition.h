/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef HOMACTL_EXPOSITION_H
#define HOMACTL_EXPOSITION_H

#include <json.h>

/* Each series of a family has these in common. */
struct family {
	const char *name;
	const char *type;
	const char *help;
};

/* @labels is an object of names and values. This adds a sample of @family, with @suffix. */
void expose(const struct family *family, const char *suffix, struct json_object *labels,
	    double value);

/* Prints all samples so far, each family's together. */
void print_exposition(void);

#endif /* HOMACTL_EXPOSITION_H */
