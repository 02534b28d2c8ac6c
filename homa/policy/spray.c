// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/bitmap.h>
#include <linux/gfp.h>

#include "spray.h"

#define HOMA_TRUSTING_RETRIES	4

void homa_spray_init(struct homa_spray *spray, u32 seed)
{
	*spray = (struct homa_spray) { .cursor = seed % HOMA_LABELS };
	spray->steady = HOMA_FIRST_LABEL + spray->cursor;
}

/* Trust every label again. */
void homa_spray_clear(struct homa_spray *spray)
{
	bitmap_free(spray->lossy);
	spray->lossy = NULL;
	spray->num_lossy = 0;
}

/* One for each pass over the labels. So a path that stays dead is offered one
 * burst in hundreds, at any link rate, and one that recovers is soon refilled.
 */
static void pardon_one(struct homa_spray *spray)
{
	spray->pardoned = find_next_bit_wrap(spray->lossy, HOMA_LABELS,
					     spray->pardoned + 1);
	__clear_bit(spray->pardoned, spray->lossy);
	if (!--spray->num_lossy)
		homa_spray_clear(spray);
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

/* For new bytes. */
u16 homa_spray_next(struct homa_spray *spray)
{
	spray->retries = 0;
	return advance(spray, true);
}

/* For what follows a loss. Blame outlasts a fault, and by now only the blamed
 * paths may work. So a long run of retries tries every label.
 */
u16 homa_spray_retry(struct homa_spray *spray)
{
	bool trusting = spray->retries < HOMA_TRUSTING_RETRIES;

	spray->retries += trusting;
	return advance(spray, trusting);
}

/* A burst that carried @label was lost. */
void homa_spray_blame(struct homa_spray *spray, u16 label)
{
	if (!spray->lossy)
		spray->lossy = bitmap_zalloc(HOMA_LABELS, GFP_ATOMIC | __GFP_NOWARN);
	if (spray->lossy &&
	    !__test_and_set_bit(label - HOMA_FIRST_LABEL, spray->lossy))
		spray->num_lossy++;

	/* Loss that is nearly everywhere is not the fault of a path. */
	if (spray->num_lossy > HOMA_LABELS - HOMA_LABELS / 8)
		homa_spray_clear(spray);
	if (label == spray->steady)
		homa_spray_move_steady(spray);
}

/* A lone packet may have been lost. */
void homa_spray_move_steady(struct homa_spray *spray)
{
	WRITE_ONCE(spray->steady, homa_spray_retry(spray));
}
