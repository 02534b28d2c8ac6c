/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef PROVIDER_REGION_H
#define PROVIDER_REGION_H

#include "buffer.h"
#include "object.h"

#define REMOTE_ACCESS	(FI_REMOTE_READ | FI_REMOTE_WRITE)

/* Registered memory. Only a region with remote access is in its domain's tree. */
struct region {
	uint64_t key;			/* the tree's key, so it comes first */
	struct fid_mr fid;
	struct domain *domain;
	struct buffer memory;
	uint64_t base;			/* the offset that names its first byte */
	uint64_t access;
};

int region_publish(struct region *region);
void region_withdraw(struct region *region);
const struct region *region_find(const struct domain *domain, uint64_t key, uint64_t offset,
				 uint64_t length, uint64_t access, struct buffer *range);

#endif /* PROVIDER_REGION_H */
