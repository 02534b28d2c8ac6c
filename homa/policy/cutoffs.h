/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Sharing the priorities out, according to the message sizes that arrive. */
#ifndef _HOMA_CUTOFFS_H
#define _HOMA_CUTOFFS_H

#include "wire.h"

/* There are four size classes for each power of two. */
#define HOMA_SIZE_CLASSES	80

struct homa_cutoffs {
	u32 samples;
	u64 scheduled;
	u64 unscheduled[HOMA_SIZE_CLASSES];

	/* These seldom change, and so keep away from the counts of short messages. */
	u32 largest[HOMA_PRIORITIES];	/* message for each priority */
	u16 version;			/* never 0; readable without a lock */
	u8 top_scheduled;
};

void homa_cutoffs_init(struct homa_cutoffs *cutoffs, u16 version);
bool homa_cutoffs_sample(struct homa_cutoffs *cutoffs, u64 length, u32 unsched,
			 u32 weight);
void homa_cutoffs_compute(struct homa_cutoffs *cutoffs, int levels, u32 mss);
void homa_cutoffs_fix(struct homa_cutoffs *cutoffs, int levels,
		      const u32 largest[HOMA_PRIORITIES]);
u8 homa_cutoffs_priority(const u32 largest[HOMA_PRIORITIES], int levels,
			 u64 length);

#endif /* _HOMA_CUTOFFS_H */
