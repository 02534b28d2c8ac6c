// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <net/neighbour.h>

#include "ticket.h"

/* The socket keeps the module loaded until sock_wfree(). */
static void homa_ticket_destructor(struct sk_buff *skb)
{
	struct homa_ticket *ticket = skb_shinfo(skb)->destructor_arg;

	ticket->done(ticket);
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

/* A socket must own @skb. Returns false if the ticket stays with the caller. */
bool homa_ticket_attach(struct homa_ticket *ticket, struct sk_buff *skb,
			struct dst_entry *dst, const struct homa_flow *flow)
{
	if (!will_leave(dst, flow))
		return false;
	skb_shinfo(skb)->destructor_arg = ticket;
	skb->destructor = homa_ticket_destructor;
	return true;
}

/* Move a ticket from a batch to the last of its segments. */
void homa_ticket_move(struct sk_buff *from, struct sk_buff *to)
{
	if (from->destructor != homa_ticket_destructor)
		return;
	skb_set_owner_w(to, from->sk);
	skb_shinfo(to)->destructor_arg = skb_shinfo(from)->destructor_arg;
	to->destructor = homa_ticket_destructor;
	from->destructor = sock_wfree;
}
