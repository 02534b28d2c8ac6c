/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Watching a peer costs one probe at a time, however many RPCs wait for it.
 *
 * The RPCs that wait between the same two sockets stand in a line. Only the first
 * one probes. When it leaves, the next takes its place and learns when the peer
 * was last heard. If it leaves with news that may concern the others, two more
 * are sent out to probe for themselves, and each of those may do likewise.
 *
 * Requests for which the server had no room have a line of their own, and so do
 * RPCs whose probes go unanswered. In those, any change is news. The peer may
 * never have heard of the unanswered ones, so they keep their own deadlines.
 */
#ifndef _HOMA_WATCH_H
#define _HOMA_WATCH_H

#include "rpc.h"

enum homa_watch_state {
	HOMA_WATCH_OFF,
	HOMA_WATCH_IN_LINE,
	HOMA_WATCH_SENT_OUT,	/* it must probe before it may stand in line again */
	HOMA_WATCH_PROBED,
};

bool homa_watch_join(struct homa_rpc *rpc, enum homa_line line);
bool homa_watch_retry_held(struct homa_rpc *rpc);
bool homa_watch_is_covered(struct homa_rpc *rpc);
void __homa_watch_leave(struct homa_rpc *rpc, bool news);

/* The peer has answered, or the RPC's wait is over. */
static inline void homa_watch_leave(struct homa_rpc *rpc, bool news)
{
	if (likely(READ_ONCE(rpc->watch.state) == HOMA_WATCH_OFF))
		return;
	spin_lock(&rpc->hsk->lock);
	__homa_watch_leave(rpc, news);
	spin_unlock(&rpc->hsk->lock);
}

#endif /* _HOMA_WATCH_H */
