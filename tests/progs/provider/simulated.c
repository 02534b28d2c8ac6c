// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Tests of the provider on a simulated Homa. */
#include "pair.h"
#include "provider.h"

int get_info(const char *node, const char *port, uint64_t flags,
	     const struct fi_info *hints, struct fi_info **info)
{
	return provider.getinfo(FI_VERSION(1, 5), node, port, flags, hints, info);
}

int open_fabric(struct fi_fabric_attr *attr, struct fid_fabric **fabric)
{
	return provider.fabric(attr, fabric, NULL);
}

int main(int argc, char **argv)
{
	const struct test_case *tables[] = {
		model_cases, rma_model_cases, rma_cases, atomic_cases, completion_cases,
		flow_cases, failure_cases, stall_cases, storm_cases, version_cases, call_cases,
		NULL,
	};

	sim_reset(1);
	return run_provider_case(tables, argv[1]);
}
