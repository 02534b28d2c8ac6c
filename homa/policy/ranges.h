/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A set of integers that mostly arrive in order: the highest, and the gaps below it. */
#ifndef _HOMA_RANGES_H
#define _HOMA_RANGES_H

#include <linux/rbtree.h>

struct homa_gap {
	struct rb_node node;
	u64 start;
	u64 end;
	u64 noticed;

	/* The owner sets these, which start as 0. */
	u64 requested;
	u64 requested_from;
};

/* All zeros is the empty set. */
struct homa_ranges {
	struct rb_root gaps;
	u64 end;		/* one past the highest member */
	u32 num_gaps;
};

#define homa_for_each_gap(gap, ranges) \
	for (gap = homa_ranges_gap_after(ranges, 0); gap; \
	     gap = homa_ranges_next_gap(gap))

int homa_ranges_add(struct homa_ranges *ranges, u64 start, u64 end,
		    u32 max_gaps, u64 now);
bool homa_ranges_contain(const struct homa_ranges *ranges, u64 value);
struct homa_gap *homa_ranges_gap_after(const struct homa_ranges *ranges,
				       u64 value);
struct homa_gap *homa_ranges_next_gap(const struct homa_gap *gap);
u64 homa_ranges_first_missing(const struct homa_ranges *ranges);
void homa_ranges_fill(struct homa_ranges *ranges, struct homa_gap *gap);
void homa_ranges_fill_all(struct homa_ranges *ranges);

#endif /* _HOMA_RANGES_H */
