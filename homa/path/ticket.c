// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <net/neighbour.h>

#include "ip.h"
#include "ticket.h"

struct homa_ticket {
	struct homa_link *link;
	u32 bytes;
};

/* Under RCU. NULL, if memory is short or the link gone, is a valid ticket. */
struct homa_ticket *homa_ticket_issue(struct homa_link *link, u32 bytes)
{
	struct homa_ticket *ticket;

	ticket = kmalloc(sizeof(*ticket), GFP_ATOMIC | __GFP_NOWARN);
	if (!ticket || !homa_link_hold(link)) {
		kfree(ticket);
		return NULL;
	}
	atomic_add(bytes, &link->tx.in_flight);
	ticket->link = link;
	ticket->bytes = bytes;
	return ticket;
}

/* Any context, and perhaps under a driver's locks. */
void homa_ticket_return(struct homa_ticket *ticket)
{
	struct homa_link_tx *tx = &ticket->link->tx;

	atomic_sub(ticket->bytes, &tx->in_flight);
	/* Pairs with the barrier in allowance(): one of us sees the other. */
	smp_mb__after_atomic();
	if (READ_ONCE(tx->waiting))
		queue_work(homa_bh_wq, &tx->work);
	homa_link_put(ticket->link);
	kfree(ticket);
}

/* Until sock_wfree(), the socket keeps the module loaded. */
static void homa_ticket_destructor(struct sk_buff *skb)
{
	homa_ticket_return(skb_shinfo(skb)->destructor_arg);
	sock_wfree(skb);
}

/* Packets for a dead neighbour wait for seconds, and must not hold the link. */
static bool will_leave(struct dst_entry *dst, const struct homa_flow *flow)
{
	const void *daddr = &flow->daddr.s6_addr32[homa_flow_is_ipv6(flow) ? 0 : 3];
	struct neighbour *neighbour = dst_neigh_lookup(dst, daddr);
	bool valid;

	if (!neighbour)
		return false;
	valid = READ_ONCE(neighbour->nud_state) & NUD_VALID;
	neigh_release(neighbour);
	return valid;
}

/* A socket owns @skb. Returns false if the ticket stays with the caller. */
bool homa_ticket_attach(struct homa_ticket *ticket, struct sk_buff *skb,
			struct dst_entry *dst, const struct homa_flow *flow)
{
	if (!will_leave(dst, flow))
		return false;
	skb_shinfo(skb)->destructor_arg = ticket;
	skb->destructor = homa_ticket_destructor;
	return true;
}

/* From a batch to the last of its segments. */
void homa_ticket_move(struct sk_buff *from, struct sk_buff *to)
{
	if (from->destructor != homa_ticket_destructor)
		return;
	skb_set_owner_w(to, from->sk);
	skb_shinfo(to)->destructor_arg = skb_shinfo(from)->destructor_arg;
	to->destructor = homa_ticket_destructor;
	from->destructor = sock_wfree;
}
