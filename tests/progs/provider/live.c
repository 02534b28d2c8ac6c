// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Tests of the provider on the module, between hosts node0 and node1. */
#include "duo.h"

int main(int argc, char **argv)
{
	const struct test_case *tables[] = { message_cases, remote_cases, process_cases, NULL };

	return run_provider_case(tables, argv[1]);
}
