// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <net/neighbour.h>

#include "../base/compat.h"
#include "ticket.h"

static void ticket_put(struct sk_buff *skb, struct ubuf_info *uarg, bool uncopied)
{
	struct homa_ticket *ticket = container_of(uarg, struct homa_ticket, uarg);
	struct ubuf_info *lender = ticket->lender;

	if (!refcount_dec_and_test(&uarg->refcnt))
		return;
	kfree(ticket);
	net_zcopy_put(lender);
}

HOMA_UBUF_KIND(homa_ticket_kind, ticket_put);

noinline void homa_ticket_return(struct homa_ticket *ticket)
{
	ticket->done(ticket);
	if (ticket->lender)
		ticket_put(NULL, &ticket->uarg, true);
	else
		kfree(ticket);
}

/* The socket keeps the module loaded until sock_wfree(). */
static void homa_ticket_destructor(struct sk_buff *skb)
{
	homa_ticket_return(container_of(skb_uarg(skb), struct homa_ticket, uarg));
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
noinline bool homa_ticket_attach(struct homa_ticket *ticket, struct sk_buff *skb,
				 struct dst_entry *dst, const struct homa_flow *flow)
{
	if (!will_leave(dst, flow))
		return false;
	ticket->lender = skb_zcopy(skb);
	if (ticket->lender) {
		/* One reference is for the destructor, and one for the pages. */
		refcount_set(&ticket->uarg.refcnt, 2);
		homa_ubuf_set_kind(&ticket->uarg, homa_ticket_kind);
		ticket->uarg.flags = ticket->lender->flags;
	}
	skb_shinfo(skb)->destructor_arg = &ticket->uarg;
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
