/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the operator allows a tenant. Times are in ns, and rates in bytes a second. */
#ifndef _HOMA_POLICY_TERMS_H
#define _HOMA_POLICY_TERMS_H

#include <linux/homa_netlink.h>
#include <linux/minmax.h>

#include "wire.h"

struct homa_terms {
	u64 version;		/* no other terms, and no other tenant, ever have the same */
	u64 rate;		/* 0 for no cap */
	u64 paths;		/* 0 for any */
	u32 weight;
	u32 period_us;		/* 0 for no windows */
	u8 low_priority;
	u8 high_priority;
	u8 num_windows;
	struct homa_time_window windows[HOMA_MAX_WINDOWS];
};

/* Those of the sockets that belong to no tenant */
extern const struct homa_terms homa_common_terms;

/* Tenants pay for payload. Without a floor, a flood of tiny messages would be free. */
static inline u32 homa_cost_of(u32 bytes)
{
	return max(bytes, 128U);
}

/* Scale @level, of so many @levels, into the tenant's range. */
static inline u8 homa_terms_priority(const struct homa_terms *terms, u8 level, u8 levels)
{
	u32 span = terms->high_priority - terms->low_priority + 1;

	return (terms->low_priority * levels + level * span) / HOMA_PRIORITIES;
}

const char *homa_terms_fault(const struct homa_terms *terms);
u64 homa_terms_closed_for(const struct homa_terms *terms, u64 wall_time);
u16 homa_terms_label(const struct homa_terms *terms, u16 label);
u64 homa_pace(u64 paid_until, u64 rate, u32 bytes, u64 now);

#endif /* _HOMA_POLICY_TERMS_H */
