/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What lets one source build with, and one binary load into, libfabric 1.17 to 2.6. */
#ifndef PROVIDER_COMPAT_H
#define PROVIDER_COMPAT_H

#include <stddef.h>
#include <rdma/fabric.h>

#ifndef container_of
#define container_of(pointer, type, member) \
	((type *)((char *)(pointer) - offsetof(type, member)))
#endif

/* Later headers hide these or warn about them, but programs still pass them. */
#define PROTOCOL_OF_PROVIDER	(1U << 31)
#define MR_BASIC		(1 << 0)
#define MR_SCALABLE		(1 << 1)

/*
 * Attributes grow with each release. This version of the call reads only the fields
 * of 1.17, and every release has it. For the same reason, we read no later field.
 */
struct fi_info *dupinfo_1_17(const struct fi_info *info);
__asm__(".symver dupinfo_1_17, fi_dupinfo@FABRIC_1.3");

#endif /* PROVIDER_COMPAT_H */
