// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/minmax.h>
#include <linux/slab.h>

#include "ranges.h"

#define to_gap(ptr) rb_entry_safe(ptr, struct homa_gap, node)

static bool gap_before(struct rb_node *a, const struct rb_node *b)
{
	return to_gap(a)->start < to_gap(b)->start;
}

static noinline int add_gap(struct homa_ranges *ranges, const struct homa_gap *model, u32 max_gaps)
{
	struct homa_gap *gap;

	if (ranges->num_gaps >= max_gaps)
		return -ENOSPC;
	gap = kmemdup(model, sizeof(*gap), GFP_ATOMIC | __GFP_NOWARN);
	if (!gap)
		return -ENOMEM;
	rb_add(&gap->node, &ranges->gaps, gap_before);
	ranges->num_gaps++;
	return 0;
}

/* Returns the gap that holds @value, or else the first one above it. */
struct homa_gap *homa_ranges_gap_after(const struct homa_ranges *ranges,
				       u64 value)
{
	struct rb_node *node = ranges->gaps.rb_node, *found = NULL;

	while (node) {
		if (to_gap(node)->end > value) {
			found = node;
			node = node->rb_left;
		} else {
			node = node->rb_right;
		}
	}
	return to_gap(found);
}

struct homa_gap *homa_ranges_next_gap(const struct homa_gap *gap)
{
	return to_gap(rb_next(&gap->node));
}

bool homa_ranges_contain(const struct homa_ranges *ranges, u64 value)
{
	const struct homa_gap *gap = homa_ranges_gap_after(ranges, value);

	return value < ranges->end && (!gap || value < gap->start);
}

u64 homa_ranges_first_missing(const struct homa_ranges *ranges)
{
	return ranges->num_gaps ? homa_ranges_gap_after(ranges, 0)->start : ranges->end;
}

void homa_ranges_fill(struct homa_ranges *ranges, struct homa_gap *gap)
{
	rb_erase(&gap->node, &ranges->gaps);
	ranges->num_gaps--;
	kfree(gap);
}

/* Afterwards the set holds no memory. */
void homa_ranges_fill_all(struct homa_ranges *ranges)
{
	while (ranges->num_gaps)
		homa_ranges_fill(ranges, to_gap(ranges->gaps.rb_node));
}

static noinline int fill_gaps(struct homa_ranges *ranges, u64 start, u64 end, u32 max_gaps)
{
	struct homa_gap *gap = homa_ranges_gap_after(ranges, start), *next;
	int added = 0, err;

	if (gap && gap->start < start && gap->end > end) {
		struct homa_gap upper = *gap;

		upper.start = end;
		err = add_gap(ranges, &upper, max_gaps);
		if (err)
			return err;
		gap->end = start;
		return end - start;
	}
	for (; gap && gap->start < end; gap = next) {
		next = homa_ranges_next_gap(gap);
		added += min(gap->end, end) - max(gap->start, start);
		if (gap->start < start)
			gap->end = start;
		else if (gap->end > end)
			gap->start = end;
		else
			homa_ranges_fill(ranges, gap);
	}
	return added;
}

/* Add [@start, @end). Returns how many were new, or an error, with nothing
 * changed, if that takes one more gap and there is no room for it.
 */
int homa_ranges_add(struct homa_ranges *ranges, u64 start, u64 end,
		    u32 max_gaps, u64 now)
{
	int added = 0;

	if (start > ranges->end) {
		struct homa_gap gap = {
			.start = ranges->end,
			.end = start,
			.noticed = now,
		};

		added = add_gap(ranges, &gap, max_gaps);
	} else if (start < ranges->end) {
		added = fill_gaps(ranges, start, end, max_gaps);
	}
	if (added >= 0 && end > ranges->end) {
		added += end - max(start, ranges->end);
		ranges->end = end;
	}
	return added;
}
