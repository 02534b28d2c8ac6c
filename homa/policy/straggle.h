/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Notices a flow that something below us holds back, such as a slow class of a qdisc. Its
 * bursts leave after later ones of other flows. This needs no lock, since it only gives hints.
 */
#ifndef _HOMA_POLICY_STRAGGLE_H
#define _HOMA_POLICY_STRAGGLE_H

#include <linux/compiler.h>
#include <linux/minmax.h>
#include <linux/time64.h>

/* Fair qdiscs and a NIC's rings also reorder. So unless the qdisc has classes, a burst must take
 * longer than any NIC holds back completions, and far longer than the one that passed it,
 * several times in a row.
 */
#define HOMA_STRAGGLE_NS	(500 * NSEC_PER_USEC)
#define HOMA_STRAGGLE_FACTOR	8
#define HOMA_STRAGGLE_STRIKES	3

/* All zeros is the initial state. Times are in ns. */
struct homa_stragglers {
	u64 sent;		/* when the newest burst that has left was */
	u64 took;		/* that one */
	u32 flow;		/* likewise */
	u8 strikes;
	bool classful;		/* the owner sets this */
};

/* A burst that @flow @sent has left. Returns true if it was held back. */
static inline bool homa_straggles(struct homa_stragglers *seen, u32 flow, u64 sent, u64 now)
{
	u8 strikes = 0;

	if (likely(sent >= READ_ONCE(seen->sent))) {
		WRITE_ONCE(seen->sent, sent);
		WRITE_ONCE(seen->took, now - sent);
		WRITE_ONCE(seen->flow, flow);
		return false;
	}
	if (flow == READ_ONCE(seen->flow))
		return false;
	if (READ_ONCE(seen->classful))
		return true;
	if (now - sent > HOMA_STRAGGLE_NS &&
	    now - sent > HOMA_STRAGGLE_FACTOR * READ_ONCE(seen->took))
		strikes = min(READ_ONCE(seen->strikes) + 1, HOMA_STRAGGLE_STRIKES);
	WRITE_ONCE(seen->strikes, strikes);
	return strikes == HOMA_STRAGGLE_STRIKES;
}

#endif /* _HOMA_POLICY_STRAGGLE_H */
