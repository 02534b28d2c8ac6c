/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A ticket rides on the last skb of a burst, and is returned when the device is done
 * with that skb. This clocks the send queue at any link speed, and with no timer.
 */
#ifndef _HOMA_NET_TICKET_H
#define _HOMA_NET_TICKET_H

#include "flow.h"

/* This begins a block from kmalloc(), which we free. An skb has one pointer for both a ticket
 * and the lender of zero-copy pages, so the ticket stands in for that @lender.
 */
struct homa_ticket {
	struct ubuf_info uarg;
	struct ubuf_info *lender;
	struct sock *sk;
	struct homa_outlet *outlet;	/* that socket's */
	bool in_turn;		/* the burst must not pass other such bursts, or be passed */
	const void *host;	/* the homa_net that has the device, if not the sender's */

	/* This runs in any context, perhaps under a driver's locks. */
	void (*done)(struct homa_ticket *ticket);
};

void homa_tickets_start(void);
void homa_tickets_stop(void);
bool homa_ticket_attach(struct homa_ticket *ticket, struct sk_buff *skb,
			struct dst_entry *dst, const struct homa_flow *flow);
void homa_ticket_return(struct homa_ticket *ticket);
void homa_ticket_move(struct sk_buff *from, struct sk_buff *to);
struct homa_ticket *homa_ticket_collect(struct sk_buff *skb, const void *host);
void homa_ticket_resume(struct homa_ticket *ticket, struct sk_buff *skb);

#endif /* _HOMA_NET_TICKET_H */
