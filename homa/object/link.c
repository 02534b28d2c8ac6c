// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/random.h>
#include <linux/slab.h>

#include "link.h"

/* Our own, so that unloading can wait for it. */
static struct workqueue_struct *homa_free_wq;

int homa_links_start(void)
{
	homa_free_wq = alloc_workqueue("homa", WQ_UNBOUND, 0);
	return homa_free_wq ? 0 : -ENOMEM;
}

/* After rcu_barrier(). */
void homa_links_stop(void)
{
	destroy_workqueue(homa_free_wq);
}

/* The queues are empty, so none of these can start another. */
static void link_free(struct work_struct *work)
{
	struct homa_link *link = container_of(to_rcu_work(work),
					      struct homa_link, free_work);

	hrtimer_cancel(&link->tx.pacer);
	cancel_delayed_work_sync(&link->tx.watchdog);
	cancel_work_sync(&link->tx.work);
	cancel_work_sync(&link->rx.work);
	kfree(link);
}

void homa_link_release(struct homa_link *link)
{
	queue_rcu_work(homa_free_wq, &link->free_work);
}

struct homa_link *homa_link_add(struct homa_net *hn, int ifindex)
{
	gfp_t gfp = GFP_ATOMIC | __GFP_NOWARN;
	struct homa_link *link, *old;

	link = kzalloc(sizeof(*link), gfp);
	if (!link)
		return NULL;
	link->ifindex = ifindex;
	refcount_set(&link->refs, 1);
	INIT_RCU_WORK(&link->free_work, link_free);
	homa_transmit_init(&link->tx);
	homa_granting_init(&link->rx);

	xa_lock_bh(&hn->links);
	old = __xa_cmpxchg(&hn->links, ifindex, NULL, link, gfp);
	if (!old)
		rcu_assign_pointer(hn->link_hints[homa_link_slot(ifindex)], link);
	xa_unlock_bh(&hn->links);
	if (!old)
		return link;
	kfree(link);
	return xa_is_err(old) ? NULL : old;
}

void homa_link_forget(struct homa_net *hn, int ifindex)
{
	unsigned int slot = homa_link_slot(ifindex);
	struct homa_link *link;

	xa_lock_bh(&hn->links);
	link = __xa_erase(&hn->links, ifindex);
	if (rcu_access_pointer(hn->link_hints[slot]) == link)
		RCU_INIT_POINTER(hn->link_hints[slot], NULL);
	xa_unlock_bh(&hn->links);
	homa_link_put(link);
}

void homa_links_exit(struct homa_net *hn)
{
	struct homa_link *link;
	unsigned long ifindex;

	xa_for_each(&hn->links, ifindex, link)
		homa_link_forget(hn, ifindex);
}
