/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef HOMACTL_OPTIONS_H
#define HOMACTL_OPTIONS_H

#include <stdbool.h>

#define MAX_SETTINGS	16

struct options {
	bool json;
	bool all_namespaces;
	bool wide;
	bool zeros;
	int family;
	long count;		/* 0 means the command's default */
	long size;
	int interval_ms;	/* 0 means the command's default */
	int timeout_ms;
	const char *planner, *key;	/* NULL means the default */
	int num_settings;
	struct {
		const char *key, *value;
	} settings[MAX_SETTINGS];	/* of a tenant or a pin */
};

extern struct options options;

/* Fills in the options and sets optind. For --help, prints @usage and exits. */
void parse_options(int argc, char **argv, const char *usage);

/* Ends the program if a tenant's setting was given. */
void refuse_settings(void);

#endif /* HOMACTL_OPTIONS_H */
