/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* When to measure a peer's round trip. None of this needs a lock, since a lost update costs
 * no more than a sample. Times are in ns.
 */
#ifndef _HOMA_POLICY_PING_H
#define _HOMA_POLICY_PING_H

#include <linux/minmax.h>

#include "overtaking.h"
#include "wire.h"

/* The first pings go at once, in case one is lost. Each further gap is twice the last,
 * up to 2^HOMA_PING_BACKOFF round trips.
 */
#define HOMA_EAGER_PINGS	2
#define HOMA_PING_BACKOFF	10

/* However slow the path seems, a bad sample is corrected after this long. */
#define HOMA_MAX_PING_GAP	(100 * NSEC_PER_MSEC)

/* An id holds 32 bits of the time at which its ping left, so later answers are ambiguous. */
#define HOMA_MAX_PING_NS	(2 * NSEC_PER_SEC)

/* All zeros is the initial state. This is packed, since every peer has one. */
struct homa_pings {
	u64 sent;
	u8 count;		/* up to the longest gap */
	bool answered;		/* the latest, at the highest priority */
} __packed __aligned(4);

static inline bool homa_is_ping(const struct homa_packet *pkt)
{
	return pkt->id >> 32 == HOMA_PING_STREAM;
}

/* Returns true if the caller should send one now. */
static inline bool homa_ping_due(struct homa_pings *pings, const struct homa_rtt *rtt, u64 now)
{
	int backoff = READ_ONCE(pings->count) - HOMA_EAGER_PINGS;
	u64 trip = homa_rtt_shortest(rtt) ?: HOMA_FIRST_TIMEOUT;

	if (backoff >= 0 &&
	    now < READ_ONCE(pings->sent) + min_t(u64, trip << backoff, HOMA_MAX_PING_GAP))
		return false;
	WRITE_ONCE(pings->count, HOMA_EAGER_PINGS + min(backoff + 1, HOMA_PING_BACKOFF));
	return true;
}

static inline struct homa_packet homa_ping(struct homa_pings *pings, u8 flags, u64 now)
{
	WRITE_ONCE(pings->sent, now & ~3ULL);
	WRITE_ONCE(pings->answered, false);
	return (struct homa_packet) {
		.type = HOMA_NEED_ACK,
		.flags = flags,
		.id = (u64)HOMA_PING_STREAM << 32 | ((u32)now & ~3U) | 1,
	};
}

/* A ping that tries a size has that in its id, in place of the time. */
#define HOMA_PING_SIZED		2

static inline u64 homa_sized_ping_id(u16 size)
{
	return (u64)HOMA_PING_STREAM << 32 | (u32)size << 16 | HOMA_PING_SIZED | 1;
}

/* Returns 0 for a ping that measures time. */
static inline u16 homa_ping_size(const struct homa_packet *answer)
{
	return answer->id & HOMA_PING_SIZED ? (u32)answer->id >> 16 : 0;
}

/* Returns the round trip that @answer shows, or 0 if it shows none. */
static inline u32 homa_ping_round_trip(struct homa_pings *pings, const struct homa_packet *answer,
				       const struct homa_rtt *rtt,
				       struct homa_overtaking *overtaking, u64 now)
{
	u64 sent = READ_ONCE(pings->sent);
	u32 took = now - answer->id;
	bool latest = now - took == sent;

	if (took >= HOMA_MAX_PING_NS || now >= sent + HOMA_MAX_PING_NS)
		return 0;
	if (answer->flags & HOMA_FLAG_TWICE) {
		if (latest)
			homa_overtaking_sample(overtaking, rtt, took, READ_ONCE(pings->answered));
		return 0;
	}
	if (latest)
		WRITE_ONCE(pings->answered, true);
	return took;
}

#endif /* _HOMA_POLICY_PING_H */
