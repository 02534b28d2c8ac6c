// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "../net/outer.h"
#include "../net/ticket.h"
#include "link.h"

/* Links are freed on a workqueue of our own, so that unloading can wait for that. */
static struct workqueue_struct *homa_free_wq;
static atomic_t homa_num_links;
static struct lock_class_key homa_shares_key;

int homa_links_start(void)
{
	homa_tickets_start();
	homa_free_wq = alloc_workqueue("homa", WQ_UNBOUND, 0);
	return homa_free_wq ? 0 : -ENOMEM;
}

/* A guest's link lets go of its uplinks only as it is freed, so they go a grace period later. */
void homa_links_stop(void)
{
	homa_tickets_stop();
	wait_var_event(&homa_num_links, !atomic_read(&homa_num_links));
	destroy_workqueue(homa_free_wq);
}

static void share_init(struct homa_share *share)
{
	homa_claim_init(&share->grant.portion.claim);
	homa_send_share_init(&share->send);
}

static void set_uplink(struct homa_uplink *uplink, struct homa_link *link)
{
	link = unrcu_pointer(xchg(&uplink->link, RCU_INITIALIZER(link)));
	if (link)
		homa_link_put(link);
}

static void link_free(struct work_struct *work)
{
	struct homa_link *link = container_of(to_rcu_work(work), struct homa_link, free_work);
	struct homa_share *share;
	unsigned long i;

	homa_sendq_destroy(&link->sendq);
	homa_grantq_destroy(&link->grantq);
	for (i = 0; i < ARRAY_SIZE(link->uplinks); i++)
		set_uplink(&link->uplinks[i], NULL);
	xa_for_each(&link->shares, i, share)
		kfree(share);
	xa_destroy(&link->shares);
	kfree(link);
	if (atomic_dec_and_test(&homa_num_links))
		wake_up_var(&homa_num_links);
}

/* This may be called in any context. */
noinline void homa_link_put(struct homa_link *link)
{
	if (refcount_dec_and_test(&link->refs))
		queue_rcu_work(homa_free_wq, &link->free_work);
}

static void set_device(struct homa_link *link, struct net_device *dev)
{
	struct homa_net *hn = homa_net(dev ? dev_net(dev) : &init_net);

	rcu_assign_pointer(link->sendq.dev, dev);
	WRITE_ONCE(link->sendq.hn, hn);
	WRITE_ONCE(link->grantq.hn, hn);
}

/* @send and @grant run when a scheduler has work that no packet or system call will do. This
 * must not fail, because a device that is changing namespaces cannot be refused.
 */
void homa_link_add(struct net_device *dev, work_func_t send, work_func_t grant)
{
	struct homa_link *link = kzalloc(sizeof(*link), GFP_KERNEL | __GFP_NOFAIL);
	size_t i;

	ASSERT_RTNL();
	atomic_inc(&homa_num_links);
	link->ifindex = dev->ifindex;
	for (i = 0; i < ARRAY_SIZE(link->uplinks); i++)
		link->uplinks[i].expires = jiffies - 1;
	link->serial = homa_net(dev_net(dev))->serial;
	link->loopback = dev->flags & IFF_LOOPBACK;
	link->may_be_guest = !link->loopback && !dev->dev.parent &&
			     !net_eq(dev_net(dev), &init_net);
	refcount_set(&link->refs, 1);
	xa_init_flags(&link->shares, XA_FLAGS_LOCK_BH);
	/* xa_init_flags() has one class for the whole module, whose others are not for softirq. */
	lockdep_set_class(&link->shares.xa_lock, &homa_shares_key);
	INIT_RCU_WORK(&link->free_work, link_free);
	homa_sendq_init(&link->sendq, send);
	homa_grantq_init(&link->grantq, &link->common.grant, grant);
	share_init(&link->common);
	set_device(link, dev);
	hash_add_rcu(homa_net(dev_net(dev))->links, &link->hash, link->ifindex);
}

void homa_link_remove(struct net_device *dev)
{
	struct homa_link *link = homa_link_find(homa_net(dev_net(dev)), dev->ifindex);

	ASSERT_RTNL();
	if (!link)
		return;
	hash_del_rcu(&link->hash);
	set_device(link, NULL);
	homa_link_put(link);
}

/* An uplink is always in an older namespace than its guest, so the references form no cycle. */
noinline struct homa_link *homa_link_seek(struct homa_link *own, struct net_device *dev,
					  const struct in6_addr *peer, bool strict, u32 tag)
{
	struct net_device *outer = homa_outer_device(dev, peer, strict);
	struct homa_uplink *uplink = homa_uplink_for(own, tag);
	struct homa_link *link = NULL;

	if (outer != dev)
		link = homa_link_find(homa_net(dev_net(outer)), outer->ifindex);
	if (link)
		link = link->serial < own->serial ? homa_link_hold(link) : NULL;
	set_uplink(uplink, link);
	WRITE_ONCE(uplink->tag, tag);
	WRITE_ONCE(uplink->expires, jiffies + HZ / 10);
	return link ?: own;
}

static struct homa_share *add_share(struct homa_link *link, u32 index)
{
	struct homa_share *share = kzalloc(sizeof(*share), GFP_ATOMIC | __GFP_NOWARN), *old;

	if (!share)
		return NULL;
	share->index = index;
	share_init(share);
	old = xa_cmpxchg_bh(&link->shares, index, NULL, share, GFP_ATOMIC | __GFP_NOWARN);
	if (!old)
		return share;
	kfree(share);
	return xa_is_err(old) ? NULL : old;
}

/* Returns NULL without memory. */
noinline struct homa_share *homa_link_find_share(struct homa_link *link, u32 index)
{
	struct homa_share *share = xa_load(&link->shares, index) ?: add_share(link, index);

	/* homa_link_stake() must find it complete. */
	smp_store_release(&link->recent[index % HOMA_RECENT_SHARES], share);
	return share;
}
