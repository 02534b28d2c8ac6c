// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The table of memory that peers may access. */
#include <errno.h>
#include <search.h>

#include "region.h"

/* Our own keys are random, so that a stale or mistaken one names nothing. */
int region_publish(struct region *region)
{
	struct domain *domain = region->domain;
	struct region **found;

	if (domain->mr_mode & (FI_MR_VIRT_ADDR | MR_BASIC) && region->memory.count)
		region->base = (uintptr_t)region->memory.iov[0].iov_base;
	if (!(region->access & REMOTE_ACCESS))
		return 0;
	if (domain->mr_mode & (FI_MR_PROV_KEY | MR_BASIC))
		region->key = random_u64();
	found = tsearch(region, &domain->regions, compare_keys);
	if (!found)
		return ENOMEM;
	return *found == region ? 0 : FI_ENOKEY;
}

void region_withdraw(struct region *region)
{
	if (region->access & REMOTE_ACCESS)
		tdelete(region, &region->domain->regions, compare_keys);
}

/* Returns the region, and sets @range, only if all of @access to all of it is allowed. */
const struct region *region_find(const struct domain *domain, uint64_t key, uint64_t offset,
				 uint64_t length, uint64_t access, struct buffer *range)
{
	struct region **found = tfind(&key, &domain->regions, compare_keys);
	const struct region *region = found ? *found : NULL;

	if (!region || (access & ~region->access) || offset < region->base)
		return NULL;
	offset -= region->base;
	if (offset > region->memory.length || length > region->memory.length - offset)
		return NULL;
	*range = buffer_slice(&region->memory, offset, length);
	return region;
}
