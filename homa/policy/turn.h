/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* When the oldest message that waits for pool space has its turn.
 *
 * A long message needs much space at once, so shorter ones would take each piece
 * as it came free. In its turn they are held back. But the application may be
 * keeping the space until it gets one of them, so a turn that stops gaining ends.
 */
#ifndef _HOMA_TURN_H
#define _HOMA_TURN_H

#include <linux/time64.h>

#include "srpt.h"

/* After space last came back, a turn lasts IDLE if the application has nothing else
 * to read, and BUSY if it has. A turn that fails is followed by REST.
 */
#define HOMA_TURN_IDLE_NS	(1ULL * NSEC_PER_SEC)
#define HOMA_TURN_BUSY_NS	(30ULL * NSEC_PER_SEC)
#define HOMA_TURN_REST_NS	(15ULL * NSEC_PER_SEC)

/* All zeros to begin with. */
struct homa_turn {
	u64 overtaken;		/* bytes placed ahead of the oldest */
	u64 gained;		/* when the turn began or gained; 0 outside one */
	u64 resting_until;
};

static inline bool homa_turn_is_due(const struct homa_turn *turn, u32 length, u64 now)
{
	return turn->overtaken >= (u64)(HOMA_OLDEST_SHARE - 1) * length &&
	       now >= turn->resting_until;
}

static inline bool homa_turn_is_stuck(const struct homa_turn *turn, bool busy, u64 now)
{
	return now >= turn->gained + (busy ? HOMA_TURN_BUSY_NS : HOMA_TURN_IDLE_NS);
}

/* Another message is the oldest now. */
static inline void homa_turn_pass(struct homa_turn *turn)
{
	turn->overtaken = 0;
	turn->gained = 0;
}

#endif /* _HOMA_TURN_H */
