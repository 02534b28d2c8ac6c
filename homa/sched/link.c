// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "link.h"

struct homa_link_ticket {
	struct homa_ticket ticket;
	struct homa_link *link;
	struct homa_issue issue;
};

/* Links are freed on a workqueue of our own, so that unloading can wait for that. */
static struct workqueue_struct *homa_free_wq;

int homa_links_start(void)
{
	homa_free_wq = alloc_workqueue("homa", WQ_UNBOUND, 0);
	return homa_free_wq ? 0 : -ENOMEM;
}

/* The caller has run rcu_barrier() since the last link was removed. */
void homa_links_stop(void)
{
	destroy_workqueue(homa_free_wq);
}

static void link_free(struct work_struct *work)
{
	struct homa_link *link = container_of(to_rcu_work(work), struct homa_link, free_work);

	homa_sendq_destroy(&link->sendq);
	cancel_work_sync(&link->grantq.work);
	kfree(link);
}

/* This may be called in any context. */
noinline void homa_link_put(struct homa_link *link)
{
	if (refcount_dec_and_test(&link->refs))
		queue_rcu_work(homa_free_wq, &link->free_work);
}

/* @send and @grant run when a scheduler has work that no packet or system call will do. This
 * must not fail, because a device that is changing namespaces cannot be refused.
 */
void homa_link_add(struct homa_net *hn, int ifindex, work_func_t send, work_func_t grant)
{
	struct homa_link *link = kzalloc(sizeof(*link), GFP_KERNEL | __GFP_NOFAIL);

	ASSERT_RTNL();
	link->ifindex = ifindex;
	refcount_set(&link->refs, 1);
	INIT_RCU_WORK(&link->free_work, link_free);
	homa_sendq_init(&link->sendq, send);
	homa_grantq_init(&link->grantq, grant);
	hash_add_rcu(hn->links, &link->hash, ifindex);
}

void homa_link_remove(struct homa_net *hn, int ifindex)
{
	struct homa_link *link = homa_link_find(hn, ifindex);

	ASSERT_RTNL();
	if (!link)
		return;
	hash_del_rcu(&link->hash);
	homa_link_put(link);
}

static void ticket_done(struct homa_ticket *base)
{
	struct homa_link_ticket *ticket = container_of(base, struct homa_link_ticket, ticket);

	homa_sendq_complete(&ticket->link->sendq, &ticket->issue);
	homa_link_put(ticket->link);
}

/* Count @bytes as in flight. If this returns NULL, they are simply sent uncounted. */
noinline struct homa_ticket *homa_link_ticket(struct homa_link *link, u32 bytes, bool burst)
{
	struct homa_link_ticket *ticket = kmalloc(sizeof(*ticket), GFP_ATOMIC | __GFP_NOWARN);

	if (!ticket || !homa_link_hold(link)) {
		kfree(ticket);
		return NULL;
	}
	*ticket = (struct homa_link_ticket) { { .done = ticket_done }, link,
					      homa_sendq_issue(&link->sendq, bytes, burst) };
	return &ticket->ticket;
}

/* While bursts wait for the device, a message that skips the queue uses up their budget.
 * Otherwise a fair qdisc would leave such messages just one flow's share of the link.
 */
struct homa_ticket *homa_link_overtake(struct homa_link *link, u32 bytes)
{
	if (!link || !READ_ONCE(link->sendq.waiting))
		return NULL;
	bytes = homa_budget_yield(&link->sendq.budget, bytes);
	return bytes ? homa_link_ticket(link, bytes, false) : NULL;
}
