/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A ticket rides on the last skb of a burst, and tells its link when the device
 * is done with it. That clocks the send queue, at any speed and with no timer.
 */
#ifndef _HOMA_TICKET_H
#define _HOMA_TICKET_H

#include "../object/rpc.h"

struct homa_ticket;

struct homa_ticket *homa_ticket_issue(struct homa_link *link, u32 bytes);
bool homa_ticket_attach(struct homa_ticket *ticket, struct sk_buff *skb,
			struct dst_entry *dst, const struct homa_flow *flow);
void homa_ticket_move(struct sk_buff *from, struct sk_buff *to);
void homa_ticket_return(struct homa_ticket *ticket);

#endif /* _HOMA_TICKET_H */
