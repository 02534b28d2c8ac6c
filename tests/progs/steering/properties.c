// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What must hold of the planner, whatever the cluster. */
#include "draw.h"

int main(int argc, char **argv)
{
	return run_case((const struct test_case *[]) { layout_cases, shares_cases, cluster_cases,
						       command_cases, NULL }, NULL, argv[1]);
}
