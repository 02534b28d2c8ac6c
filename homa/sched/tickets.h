/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The tickets that tell a send queue what its device has finished with. A function that returns
 * NULL here leaves its bytes uncounted.
 */
#ifndef _HOMA_SCHED_TICKETS_H
#define _HOMA_SCHED_TICKETS_H

#include "../net/ticket.h"
#include "link.h"

struct homa_ticket *homa_ticket_for_turn(struct homa_link *link, const struct homa_send_turn *turn,
					 u32 overhead);
struct homa_ticket *__homa_ticket_for_skip(struct homa_link *link, u32 bytes,
					   struct homa_send_share *share, u32 sampled);

/* A message of @bytes on the wire skips the queue. The rest is from homa_skip_allowed(). */
static inline struct homa_ticket *homa_ticket_for_skip(struct homa_link *link, u32 bytes,
						       struct homa_send_share *share, u32 sampled)
{
	if (likely(!sampled && !READ_ONCE(link->sendq.feeder.waiting)))
		return NULL;
	return __homa_ticket_for_skip(link, bytes, share, sampled);
}

#endif /* _HOMA_SCHED_TICKETS_H */
