// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/bitmap.h>
#include <linux/gfp.h>
#include <linux/math.h>
#include <linux/slab.h>

#include "spray.h"

#define HOMA_TRUSTING_RETRIES	4

void homa_spray_init(struct homa_spray *spray, u32 seed)
{
	*spray = (struct homa_spray) { .cursor = seed % HOMA_LABELS };
	spray->steady = HOMA_FIRST_LABEL + spray->cursor;
}

void homa_spray_free(struct homa_spray *spray)
{
	bitmap_free(spray->lossy);
	kfree(spray->moved);
}

static void pardon_all(struct homa_spray *spray)
{
	bitmap_free(spray->lossy);
	spray->lossy = NULL;
	spray->num_lossy = 0;
}

/* Each pass over the labels pardons one. So a path that stays dead is offered one
 * burst in hundreds, at any link rate, and one that recovers is soon used again.
 */
static void pardon_one(struct homa_spray *spray)
{
	spray->pardoned = find_next_bit_wrap(spray->lossy, HOMA_LABELS,
					     spray->pardoned + 1);
	__clear_bit(spray->pardoned, spray->lossy);
	if (!--spray->num_lossy)
		pardon_all(spray);
}

static u16 advance(struct homa_spray *spray, bool skip_lossy)
{
	do {
		spray->cursor = (spray->cursor + 1) % HOMA_LABELS;
		if (!spray->cursor && spray->lossy)
			pardon_one(spray);
	} while (skip_lossy && spray->lossy && test_bit(spray->cursor, spray->lossy));
	return HOMA_FIRST_LABEL + spray->cursor;
}

/* Returns a label for what follows a loss. A fault may have moved since we blamed a
 * label, so that only blamed ones work. A long run of retries therefore tries them all.
 */
u16 homa_spray_retry(struct homa_spray *spray)
{
	bool trusting = spray->retries < HOMA_TRUSTING_RETRIES;

	spray->retries += trusting;
	return advance(spray, trusting);
}

/* A burst that carried @label was lost. */
static void blame(struct homa_spray *spray, u16 label)
{
	u8 lane;

	if (!spray->lossy)
		spray->lossy = bitmap_zalloc(HOMA_LABELS, GFP_ATOMIC | __GFP_NOWARN);
	if (spray->lossy &&
	    !__test_and_set_bit(label - HOMA_FIRST_LABEL, spray->lossy))
		spray->num_lossy++;

	/* Loss that is nearly everywhere is not the fault of a path. */
	if (spray->num_lossy > HOMA_LABELS - HOMA_LABELS / 8)
		pardon_all(spray);
	for (lane = 0; lane < HOMA_LANES; lane++)
		if (label == homa_spray_steady(spray, lane))
			homa_spray_move_steady(spray, lane);
}

/* A lone packet may have been lost. Without memory the lane stays, until its next loss. */
void homa_spray_move_steady(struct homa_spray *spray, u8 lane)
{
	if (lane && !spray->moved) {
		u16 *moved = kcalloc(HOMA_LANES, sizeof(*moved), GFP_ATOMIC | __GFP_NOWARN);

		if (!moved)
			return;
		/* homa_spray_steady() must find the zeros. */
		smp_store_release(&spray->moved, moved);
	}
	WRITE_ONCE(*(lane ? &spray->moved[lane] : &spray->steady), homa_spray_retry(spray));
}

/* Choose the label for a burst, and write it to the message's @trail. Any label that
 * is already there has lost these bytes. A restart takes the label of the probe before
 * it, on the RPC's @lane, which is known to work.
 */
noinline u16 homa_spray_burst(struct homa_spray *spray, u16 *trail, u64 offset, u32 length,
			      enum homa_attempt attempt, u8 lane)
{
	u64 part = (offset + HOMA_TRAIL_BYTES - 1) / HOMA_TRAIL_BYTES;
	u16 label = homa_spray_steady(spray, lane);

	if (attempt == HOMA_FIRST_ATTEMPT) {
		spray->retries = 0;
		label = advance(spray, true);
	} else if (attempt == HOMA_REPEAT) {
		label = homa_spray_retry(spray);
	}
	for (; part * HOMA_TRAIL_BYTES < offset + length; part++) {
		u16 *carrier = &trail[part % HOMA_TRAIL_PARTS];

		if (*carrier && attempt != HOMA_FIRST_ATTEMPT)
			blame(spray, *carrier);
		*carrier = label;
	}
	return label;
}
