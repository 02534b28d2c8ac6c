/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A client has two ways to reach a server. It prefers one, and the other is the detour. See
 * rpc/way.h for what they are. This decides when to try which. Times are in ns.
 */
#ifndef _HOMA_POLICY_DETOUR_H
#define _HOMA_POLICY_DETOUR_H

#include <linux/minmax.h>
#include <linux/time64.h>

/* Mere loss can send us on a detour, so the first retest is soon. Each further gap is twice
 * the last, up to a minute.
 */
#define HOMA_FIRST_RETEST_NS	(16 * NSEC_PER_MSEC)
#define HOMA_MOST_RETESTS	12

/* What one RPC knows of its way */
enum homa_trial {
	HOMA_TRIAL_NONE,
	HOMA_TRIAL_HOPEFUL,	/* the detour has answered, and the other way may yet */
	HOMA_TRIAL_OPEN,	/* it has tried both ways, and nothing has come since */
};

/* All zeros means that the preferred way works. */
struct homa_detour {
	u64 retest_at;
	int generation;		/* of the settings, which decide what the ways are */
	u8 retests;
	bool taken;
	bool doubted;		/* a call has given up before it could try both ways */
};

/* Whether to change the way for a probe, which is the last of so many @unanswered ones. */
static inline bool homa_detour_due(enum homa_trial trial, bool greeting, u8 unanswered)
{
	return trial == HOMA_TRIAL_OPEN || unanswered >= (greeting ? 2 : 4);
}

static inline bool homa_detour_is_taken(const struct homa_detour *detour, int generation)
{
	return detour->taken && detour->generation == generation;
}

/* An answer has shown which way works. */
static inline void homa_detour_learn(struct homa_detour *detour, bool taken, int generation,
				     u64 now)
{
	if (taken != homa_detour_is_taken(detour, generation))
		*detour = (struct homa_detour) { now + HOMA_FIRST_RETEST_NS, generation, 0, taken };
	detour->doubted = false;
}

/* Returns true if the caller should try both ways at once. */
static inline bool homa_detour_retest(struct homa_detour *detour, int generation, u64 now)
{
	if (!homa_detour_is_taken(detour, generation) || now < detour->retest_at)
		return detour->doubted;
	detour->retests = min(detour->retests + 1, HOMA_MOST_RETESTS);
	detour->retest_at = now + ((u64)HOMA_FIRST_RETEST_NS << detour->retests);
	return true;
}

#endif /* _HOMA_POLICY_DETOUR_H */
