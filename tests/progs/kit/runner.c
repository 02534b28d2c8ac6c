// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdio.h>
#include <string.h>

#include "assertions.h"
#include "runner.h"

int run_case(const struct test_case *const *tables, void (*set_up)(void), const char *name)
{
	for (; *tables; tables++) {
		for (const struct test_case *test = *tables; test->name; test++) {
			if (!name) {
				puts(test->name);
			} else if (!strcmp(name, test->name)) {
				if (set_up)
					set_up();
				run_checked(test->run);
				return 0;
			}
		}
	}
	if (!name)
		return 0;
	fprintf(stderr, "no case '%s'; give no argument for a list\n", name);
	return 2;
}
