/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Whether the network in front of a link honours priorities.
 *
 * While the link is contended, a ping now and then is answered twice: at the lowest priority,
 * and then at the highest. If the second answer overtakes the first, priorities work. If the
 * first was held up and yet not overtaken, the queue that held it knows none. A busy CPU can
 * look like that too, so one overtaking outweighs several such signs.
 */
#ifndef _HOMA_POLICY_OVERTAKING_H
#define _HOMA_POLICY_OVERTAKING_H

#include <linux/math.h>
#include <linux/minmax.h>

#include "rtt.h"

#define HOMA_FLAT_SCORE		4
#define HOMA_OVERTAKING_WEIGHT	8

/* Round trips between two checks. At the longer gap they take under 0.1% of a link. */
#define HOMA_CHECK_GAP_UNSURE	8
#define HOMA_CHECK_GAP_SURE	32

/* All zeros means that priorities work. This needs no lock, since a lost update is harmless. */
struct homa_overtaking {
	u64 next_check;
	s8 score;
};

static inline bool homa_overtaking_is_absent(const struct homa_overtaking *overtaking)
{
	return READ_ONCE(overtaking->score) >= HOMA_FLAT_SCORE;
}

/* Returns true if the caller should make a check now. */
static inline bool homa_overtaking_due(struct homa_overtaking *overtaking,
				       const struct homa_rtt *rtt, u64 now)
{
	u64 trip = homa_rtt_shortest(rtt);
	int score = READ_ONCE(overtaking->score);

	if (now < READ_ONCE(overtaking->next_check) || !trip)
		return false;
	WRITE_ONCE(overtaking->next_check,
		   now + trip * (abs(score) < HOMA_OVERTAKING_WEIGHT ? HOMA_CHECK_GAP_UNSURE :
								       HOMA_CHECK_GAP_SURE));
	return true;
}

/* The answer at the lowest priority has come, @took after its ping. */
static inline void homa_overtaking_sample(struct homa_overtaking *overtaking,
					  const struct homa_rtt *rtt, u32 took, bool overtaken)
{
	int score = READ_ONCE(overtaking->score);

	if (overtaken)
		score -= HOMA_OVERTAKING_WEIGHT;
	else if (took > READ_ONCE(rtt->least) * 3ULL / 2)
		score++;
	WRITE_ONCE(overtaking->score,
		   clamp(score, -HOMA_OVERTAKING_WEIGHT, 2 * HOMA_OVERTAKING_WEIGHT));
}

#endif /* _HOMA_POLICY_OVERTAKING_H */
