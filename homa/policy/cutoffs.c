// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/bitops.h>
#include <linux/limits.h>
#include <linux/math64.h>
#include <linux/minmax.h>
#include <linux/sizes.h>
#include <linux/string.h>

#include "cutoffs.h"

/* The table is recomputed, and old samples lose a quarter of their weight, this often. */
#define HOMA_CUTOFF_SAMPLES	32
#define HOMA_DECAY_SAMPLES	256

#define HOMA_ANY_SIZE		S32_MAX

/* All large messages count alike, so that one cannot outweigh every other sample. */
static u32 countable(u64 length)
{
	return min_t(u64, length, HOMA_WIRE_MAX_MESSAGE);
}

static unsigned int size_class(u32 length)
{
	unsigned int shift = max(fls(length), 3) - 3;

	return 4 * shift + (length >> shift);
}

static u32 largest_in_class(unsigned int class)
{
	unsigned int shift = max(class / 4, 1U) - 1;

	return ((class - 4 * shift + 1) << shift) - 1;
}

void homa_cutoffs_init(struct homa_cutoffs *cutoffs, u16 version)
{
	unsigned int class;

	/* Until there are samples, assume a little of everything, and one long
	 * message: a few short ones must not take the levels that grants need.
	 */
	*cutoffs = (struct homa_cutoffs) {
		.version = version ?: 1,
		.scheduled = HOMA_WIRE_MAX_MESSAGE,
	};
	for (class = size_class(SZ_1K); class < HOMA_SIZE_CLASSES; class++)
		cutoffs->unscheduled[class] = 1;
}

/* Count a message @weight times. Returns true when it is time to recompute. */
bool homa_cutoffs_sample(struct homa_cutoffs *cutoffs, u64 length, u32 unsched,
			 u32 weight)
{
	unsigned int class;

	length = countable(length);
	cutoffs->unscheduled[size_class(length)] += (u64)unsched * weight;
	cutoffs->scheduled += (length - unsched) * weight;
	if (++cutoffs->samples % HOMA_DECAY_SAMPLES)
		return !(cutoffs->samples % HOMA_CUTOFF_SAMPLES);

	cutoffs->scheduled -= cutoffs->scheduled / 4;
	for (class = 0; class < HOMA_SIZE_CLASSES; class++)
		cutoffs->unscheduled[class] -= cutoffs->unscheduled[class] / 4;
	return true;
}

static void adopt(struct homa_cutoffs *cutoffs, int levels, const u32 *largest)
{
	int level = levels - 1;

	memcpy(cutoffs->largest, largest, sizeof(cutoffs->largest));
	while (level && largest[level] < HOMA_WIRE_MAX_MESSAGE)
		level--;
	cutoffs->top_scheduled = max(level - 1, 0);
	WRITE_ONCE(cutoffs->version, (u16)(cutoffs->version + 1) ?: 1);
}

/* Each change costs a packet to every sender, so small ones are not made. */
static bool differ_much(const u32 *old, const u32 *new)
{
	int level;

	for (level = 0; level < HOMA_PRIORITIES; level++)
		if (max(old[level], new[level]) > 2ULL * min(old[level], new[level]))
			return true;
	return false;
}

/* Unscheduled data gets levels in proportion to its bytes, and at least half.
 * Each of them carries twice the bytes of the one above, so that short messages
 * meet little traffic. One-packet messages never share a level with bursts.
 */
void homa_cutoffs_compute(struct homa_cutoffs *cutoffs, int levels, u32 mss)
{
	u32 largest[HOMA_PRIORITIES] = {}, previous = 0;
	u64 total = 0, below = 0, share;
	int used, i, class = 0;

	for (i = 0; i < HOMA_SIZE_CLASSES; i++)
		total += cutoffs->unscheduled[i];
	used = DIV64_U64_ROUND_CLOSEST(levels * total, total + cutoffs->scheduled);
	used = clamp(used, levels / 2, levels - 1);
	used = min(max(used, 2), levels);

	for (i = 1; i < used; i++) {
		share = div_u64(total * (BIT(i) - 1), BIT(used) - 1);
		while (!class || below < share)
			below += cutoffs->unscheduled[class++];
		largest[levels - i] = max(largest_in_class(class - 1), previous);
		if (previous < mss && (largest[levels - i] > mss || i == used - 1))
			largest[levels - i] = mss;
		previous = largest[levels - i];
	}
	for (i = levels - used; i >= 0; i--)
		largest[i] = HOMA_ANY_SIZE;
	if (differ_much(cutoffs->largest, largest))
		adopt(cutoffs, levels, largest);
}

/* Use an operator's table. */
void homa_cutoffs_fix(struct homa_cutoffs *cutoffs, int levels,
		      const u32 largest[HOMA_PRIORITIES])
{
	u32 table[HOMA_PRIORITIES] = {};

	memcpy(table, largest, levels * sizeof(*table));
	table[0] = HOMA_ANY_SIZE;
	if (memcmp(table, cutoffs->largest, sizeof(table)))
		adopt(cutoffs, levels, table);
}

/* A sender reads the table without a lock, since any mix of two is good enough. */
u8 homa_cutoffs_priority(const u32 largest[HOMA_PRIORITIES], int levels,
			 u64 length)
{
	int level = levels - 1;

	while (level && READ_ONCE(largest[level]) < countable(length))
		level--;
	return level;
}
