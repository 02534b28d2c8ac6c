/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One-packet messages and retransmissions skip the send queue. Under a policy they are charged
 * to their tenant all the same, and skip it only while that keeps to its terms.
 */
#ifndef _HOMA_SCHED_SKIP_H
#define _HOMA_SCHED_SKIP_H

#include "sendq.h"

bool homa_skip_allowed(struct homa_sendq *sendq, const struct homa_send_offer *offer, u64 now,
		       u32 *sampled);
u64 homa_skip_repeat(struct homa_sendq *sendq, const struct homa_send_offer *offer, bool can_wait,
		     u64 now);

#endif /* _HOMA_SCHED_SKIP_H */
