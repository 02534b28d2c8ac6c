/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Divides the core among tenants. This is a pure function; ties go to the earlier tenant. */
#ifndef HOMAD_SHARES_H
#define HOMAD_SHARES_H

#include "topology.h"

struct terms_pin {
	struct terms terms;
	bool has_paths, has_windows;	/* even if those are "all" and "none" */
};

struct tenant {
	const char *name;
	struct terms own;	/* from the operator's policy */
	struct terms_pin pin;
	bool crosses;		/* it has a job in several racks */
	bool pathless;		/* such a job is on native IPv4, which ignores paths */

	struct terms wish;	/* the result */
};

void share_core(const struct topology *topology, struct tenant *tenants, int count);

#endif /* HOMAD_SHARES_H */
