/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Liveness at the cost of one probe for each peer, however many RPCs wait.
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

/* With the RPC locked */
bool homa_watch_join(struct homa_rpc *rpc, enum homa_line line);
bool homa_watch_retry_held(struct homa_rpc *rpc);
bool homa_watch_is_covered(struct homa_rpc *rpc);
void homa_watch_leave(struct homa_rpc *rpc, bool news);

/* With the socket locked too */
void __homa_watch_leave(struct homa_rpc *rpc, bool news);

#endif /* _HOMA_WATCH_H */
