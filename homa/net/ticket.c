// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <net/dst_metadata.h>
#include <net/neighbour.h>

#include "../base/compat.h"
#include "../base/namespace.h"
#include "ticket.h"

/* IP input orphans an skb, so the ticket of a routed container would come back before its burst
 * had reached the host's device. It waits here while the host routes the skb, which that does at
 * once and on the same CPU. Meanwhile it has a reference to its socket.
 */
struct homa_stopover {
	struct homa_ticket *ticket;	/* only ever exchanged */
	struct work_struct work;	/* returns that, if its skb was dropped or delivered */
};

static DEFINE_PER_CPU(struct homa_stopover, homa_stopovers);

static struct homa_ticket *ticket_of(const struct sk_buff *skb)
{
	static_assert(!offsetof(struct homa_ticket, uarg));
	return skb_shinfo(skb)->destructor_arg;
}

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

/* @ticket may be NULL. */
static void change_ticket(struct homa_stopover *stopover, struct homa_ticket *ticket)
{
	struct sock *sk;

	ticket = xchg(&stopover->ticket, ticket);
	if (!ticket)
		return;
	sk = ticket->sk;
	homa_ticket_return(ticket);
	sock_put(sk);
}

static void end_stopover(struct work_struct *work)
{
	change_ticket(container_of(work, struct homa_stopover, work), NULL);
}

static noinline void stop_over(struct homa_ticket *ticket)
{
	struct homa_stopover *stopover = raw_cpu_ptr(&homa_stopovers);

	change_ticket(stopover, ticket);
	queue_work(homa_bh_wq, &stopover->work);
}

void homa_tickets_start(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		INIT_WORK(&per_cpu(homa_stopovers, cpu).work, end_stopover);
}

/* No socket has skbs any more. */
void homa_tickets_stop(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		flush_work(&per_cpu(homa_stopovers, cpu).work);
}

/* The socket keeps the module loaded until sock_wfree(). */
static void homa_ticket_destructor(struct sk_buff *skb)
{
	struct homa_ticket *ticket = ticket_of(skb);

	if (unlikely(ticket->host) && skb->pkt_type == PACKET_HOST && skb->skb_iif &&
	    refcount_inc_not_zero(&ticket->sk->sk_refcnt))
		stop_over(ticket);
	else
		homa_ticket_return(ticket);
	sock_wfree(skb);
}

/* Packets for a dead neighbour wait for seconds, and must not hold the link. */
static bool will_leave(struct neighbour *neighbour)
{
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
	const void *daddr = &flow->daddr.s6_addr32[homa_flow_is_ipv6(flow) ? 0 : 3];

	if (!will_leave(dst_neigh_lookup(dst, daddr)))
		return false;
	if (ticket->host == homa_net(sock_net(skb->sk)))
		ticket->host = NULL;
	ticket->sk = skb->sk;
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

/* @host has routed @skb, which may be anyone's. Returns its ticket if that is waiting for it. The
 * caller then gives the skb its owner again, and calls homa_ticket_resume().
 */
struct homa_ticket *homa_ticket_collect(struct sk_buff *skb, const void *host)
{
	struct homa_stopover *stopover = raw_cpu_ptr(&homa_stopovers);
	struct homa_ticket *ticket = READ_ONCE(stopover->ticket);

	if (likely(!ticket) || ticket != ticket_of(skb) || skb->destructor ||
	    cmpxchg(&stopover->ticket, ticket, NULL) != ticket)
		return NULL;
	if (ticket->host == host)
		return ticket;
	stop_over(ticket);
	return NULL;
}

void homa_ticket_resume(struct homa_ticket *ticket, struct sk_buff *skb)
{
	struct sock *sk = ticket->sk;

	ticket->host = NULL;
	if (skb->sk && skb_valid_dst(skb) && will_leave(dst_neigh_lookup_skb(skb_dst(skb), skb)))
		skb->destructor = homa_ticket_destructor;
	else
		homa_ticket_return(ticket);
	sock_put(sk);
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
