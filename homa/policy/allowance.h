/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* How much of a message may be sent without a grant.
 *
 * Many replies at once would overflow the switch port in front of their client. So
 * each request tells the server how much of its reply may come unscheduled, and a
 * socket shares one allowance among all its requests.
 */
#ifndef _HOMA_POLICY_ALLOWANCE_H
#define _HOMA_POLICY_ALLOWANCE_H

#include <linux/atomic.h>
#include <linux/math.h>
#include <linux/minmax.h>

#include "window.h"

/* A reply this short costs hardly more than announcing it would. */
#define HOMA_TINY_REPLY		256

/* Under this limit, a message that does not fit announces itself with one byte. */
#define HOMA_MIN_UNSCHED	1024

/* The limit for a tenant that is over its share */
#define HOMA_RESTRAINED_UNSCHED	HOMA_TINY_REPLY

/* Needs no lock, since a race only makes one limit a little too generous. */
struct homa_allowance {
	atomic_t promised;
};

/* Returns the limit for one more reply. The limits add up to three times @unsched at
 * most, plus a floor for each, which the sending of the @request itself paces.
 */
static inline u32 homa_allowance_promise(struct homa_allowance *allowance, u32 unsched,
					 u64 request, u32 mss)
{
	u32 spare = 3 * unsched - min_t(u32, 3 * unsched, atomic_read(&allowance->promised));
	u32 limit = max3(min(unsched, spare / 2), (u32)min_t(u64, request, mss),
			 (u32)HOMA_TINY_REPLY);

	atomic_add(limit, &allowance->promised);
	return limit;
}

/* A call has turned out to be slow. Slow calls may keep @unsched between them, which leaves
 * enough for a quick one. Returns true if this one should give its limit back.
 */
static inline bool homa_allowance_is_short(const struct homa_allowance *allowance, u32 unsched)
{
	return (u32)atomic_read(&allowance->promised) > unsched;
}

static inline void homa_allowance_release(struct homa_allowance *allowance, u32 limit)
{
	atomic_sub(limit, &allowance->promised);
}

/* Returns the unscheduled bytes of a message, given the operator's @fixed value and
 * the receiver's @limit, either of which may be 0.
 */
static inline u32 homa_allowance_unsched(u32 fixed, u32 limit, u64 length, u32 mss)
{
	if (fixed && (!limit || fixed <= limit))
		return min_t(u64, fixed, length);
	limit = limit ?: homa_first_unsched(mss);
	if (length <= limit)
		return length;
	if (limit < HOMA_MIN_UNSCHED)
		return 1;
	return limit > mss ? rounddown(limit, mss) : limit;
}

#endif /* _HOMA_POLICY_ALLOWANCE_H */
