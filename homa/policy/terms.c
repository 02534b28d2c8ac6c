// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/bitops.h>
#include <linux/math64.h>
#include <linux/sizes.h>
#include <linux/time64.h>

#include "spray.h"
#include "terms.h"

/* A sender that has fallen behind its rate may make up a burst, within these times. The first
 * covers a late timer, and the second keeps a slow rate true over a second or so.
 */
#define HOMA_LEAST_ARREARS_NS	(250 * NSEC_PER_USEC)
#define HOMA_MOST_ARREARS_NS	(10 * NSEC_PER_MSEC)

static_assert(HOMA_FIRST_PATH == HOMA_FIRST_LABEL && HOMA_NUM_PATHS == HOMA_SPRAY_PORTS);

const struct homa_terms homa_common_terms = {
	.weight = 1,
	.high_priority = HOMA_PRIORITIES - 1,
};

/* Returns why the terms make no sense, or NULL. */
const char *homa_terms_fault(const struct homa_terms *terms)
{
	u32 end = 0;
	int i;

	if (terms->rate && terms->rate < HOMA_MIN_RATE)
		return "the rate is below 8 kbit/s";
	if (terms->low_priority > terms->high_priority)
		return "the lowest priority is above the highest";
	if (!terms->period_us != !terms->num_windows)
		return "windows need a period, and a period needs windows";
	if (terms->period_us &&
	    (terms->period_us < HOMA_MIN_PERIOD_US || terms->period_us > HOMA_MAX_PERIOD_US))
		return "the period is not between 100 us and 10 s";
	for (i = 0; i < terms->num_windows; end = terms->windows[i++].end_us)
		if (terms->windows[i].start_us < end ||
		    terms->windows[i].start_us >= terms->windows[i].end_us)
			return "the windows are empty, out of order or overlapping";
	return end > terms->period_us ? "a window ends after the period" : NULL;
}

/* Returns the time until the next window, or 0 if one is open. */
u64 homa_terms_closed_for(const struct homa_terms *terms, u64 wall_time)
{
	u64 period = (u64)terms->period_us * NSEC_PER_USEC, phase, start;
	int i;

	if (!period)
		return 0;
	div64_u64_rem(wall_time, period, &phase);
	for (i = 0; i < terms->num_windows; i++) {
		start = (u64)terms->windows[i].start_us * NSEC_PER_USEC;
		if (phase < (u64)terms->windows[i].end_us * NSEC_PER_USEC)
			return start - min(start, phase);
	}
	return period - phase + (u64)terms->windows[0].start_us * NSEC_PER_USEC;
}

/* Fold any label onto the tenant's paths. Spraying still judges each label alone. */
noinline u16 homa_terms_label(const struct homa_terms *terms, u16 label)
{
	u64 paths = terms->paths;
	u32 skip;

	for (skip = label % hweight64(paths); skip; skip--)
		paths &= paths - 1;
	return HOMA_FIRST_PATH + __ffs64(paths);
}

/* Returns the time by which @bytes more are paid for at @rate. */
u64 homa_pace(u64 paid_until, u64 rate, u32 bytes, u64 now)
{
	u64 arrears = clamp_t(u64, div64_u64((u64)SZ_64K * NSEC_PER_SEC, rate),
			      HOMA_LEAST_ARREARS_NS, HOMA_MOST_ARREARS_NS);

	return max(paid_until, now - min(now, arrears)) +
	       div64_u64((u64)bytes * NSEC_PER_SEC + rate / 2, rate);
}
