/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* For programs that a suite starts once to list their cases, then once for each. */
#ifndef KIT_RUNNER_H
#define KIT_RUNNER_H

/* A table of these ends with an empty entry. */
struct test_case {
	const char *name;
	void (*run)(void);
};

/*
 * Runs @set_up, if there is one, and the case called @name. With no @name, lists
 * the cases. @tables ends with NULL. Returns the program's exit status.
 */
int run_case(const struct test_case *const *tables, void (*set_up)(void), const char *name);

#endif
