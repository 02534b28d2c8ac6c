// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "../base/compat.h"
#include "tickets.h"

struct homa_link_ticket {
	struct homa_ticket ticket;
	struct homa_link *link;
	struct homa_issue issue;
	union {
		struct {
			struct homa_strand *strand;	/* if it has the budget; this is a user */
			u64 sent;
			u32 flow;
		} burst;
		struct {
			struct homa_send_share *share;
			u32 sampled;
		} skip;
	};
};

static void burst_done(struct homa_ticket *base)
{
	struct homa_link_ticket *ticket = container_of(base, struct homa_link_ticket, ticket);
	struct homa_strand *strand = ticket->burst.strand;
	struct homa_sendq *sendq = &ticket->link->sendq;
	u64 now = ktime_get_ns();
	bool run;

	if (unlikely(homa_straggles(&sendq->stragglers, ticket->burst.flow, ticket->burst.sent,
				    now))) {
		if (strand)
			WRITE_ONCE(strand->straggled_at, now);
		else
			xchg(&sendq->straggler, ticket->burst.flow);
	}
	run = homa_feeder_complete(strand ? &strand->feeder : &sendq->feeder, &ticket->issue, now);
	if (unlikely(strand)) {
		if (run)
			homa_strand_done(&sendq->strands, strand);
		homa_strand_put(strand);
	}
	if (run)
		queue_work(homa_bh_wq, &sendq->work);
	homa_link_put(ticket->link);
}

static void skip_done(struct homa_ticket *base)
{
	struct homa_link_ticket *ticket = container_of(base, struct homa_link_ticket, ticket);
	struct homa_sendq *sendq = &ticket->link->sendq;

	if (ticket->skip.sampled)
		atomic_sub(ticket->skip.sampled, &ticket->skip.share->skipped);
	if (homa_feeder_complete(&sendq->feeder, &ticket->issue, 0))
		queue_work(homa_bh_wq, &sendq->work);
	homa_link_put(ticket->link);
}

static struct homa_link_ticket *new_ticket(struct homa_link *link,
					   void (*done)(struct homa_ticket *ticket))
{
	struct homa_link_ticket *ticket = kmalloc(sizeof(*ticket), GFP_ATOMIC | __GFP_NOWARN);

	if (!ticket || !homa_link_hold(link)) {
		kfree(ticket);
		return NULL;
	}
	ticket->ticket = (struct homa_ticket) { .host = homa_link_net(link), .done = done };
	ticket->link = link;
	return ticket;
}

/* The @overhead of a packet counts only in a one-packet message, where it may be the most. */
noinline struct homa_ticket *homa_ticket_for_turn(struct homa_link *link,
						  const struct homa_send_turn *turn, u32 overhead)
{
	struct homa_link_ticket *ticket = new_ticket(link, burst_done);
	struct homa_strand *strand = turn->strand;

	if (!ticket)
		return NULL;
	if (strand)
		atomic_inc(&strand->users);
	ticket->ticket.in_turn = turn->contested;
	ticket->burst.strand = strand;
	ticket->burst.sent = turn->time;
	ticket->burst.flow = turn->node->flow;
	ticket->issue = homa_feeder_issue(strand ? &strand->feeder : &link->sendq.feeder,
					  turn->bytes + (turn->node->lone ? overhead : 0), true);
	return &ticket->ticket;
}

/* While bursts wait for the device, a message that skips the queue uses up their budget.
 * Otherwise a fair qdisc would leave such messages just one flow's share of the link.
 */
noinline struct homa_ticket *__homa_ticket_for_skip(struct homa_link *link, u32 bytes,
						    struct homa_send_share *share, u32 sampled)
{
	struct homa_feeder *feeder = &link->sendq.feeder;
	struct homa_link_ticket *ticket;

	bytes = READ_ONCE(feeder->waiting) ? homa_budget_yield(&feeder->budget, bytes) : 0;
	ticket = bytes || sampled ? new_ticket(link, skip_done) : NULL;
	if (!ticket)
		return NULL;
	if (sampled)
		atomic_add(sampled, &share->skipped);
	ticket->skip.share = share;
	ticket->skip.sampled = sampled;
	ticket->issue = homa_feeder_issue(feeder, bytes, false);
	return &ticket->ticket;
}
