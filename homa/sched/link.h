/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A link is the two schedulers of one device, one for each direction. The containers that send
 * through a device share its link.
 */
#ifndef _HOMA_SCHED_LINK_H
#define _HOMA_SCHED_LINK_H

#include <net/ipv6.h>

#include "../base/hash.h"
#include "../base/tenant.h"
#include "grantq.h"
#include "sendq.h"

#define HOMA_UPLINK_BITS	5
#define HOMA_RECENT_SHARES	32

/* What one tenant has on a link. It lasts as long as that, and serves whoever has its index. */
struct homa_share {
	u32 index;
	struct homa_grant_share grant;
	struct homa_send_share send;
};

/* A guest's link remembers the one that it found for some address. Readers take no lock, so a
 * race may for a moment give one address the link of another.
 */
struct homa_uplink {
	struct homa_link __rcu *link;	/* a reference; NULL if it is the guest's own */
	unsigned long expires;		/* in jiffies */
	u32 tag;
};

/* The table holds a reference until the device goes, and so does each scheduled message, each
 * ticket and each uplink. Those may outlive the device and its namespace, so the queues' pointers
 * to them last only while RCU is held, and then the host's namespace stands in. Its works and
 * timers hold no reference: they are cancelled before it is freed, after a grace period.
 */
struct homa_link {
	struct hlist_node hash;
	int ifindex;
	bool loopback;			/* no policy applies */
	bool may_be_guest;
	refcount_t refs;
	u64 serial;			/* its namespace's */
	struct xarray shares;		/* by the tenant's index */
	struct homa_share *recent[HOMA_RECENT_SHARES];	/* by that too; saves a search */
	struct rcu_work free_work;
	struct homa_uplink uplinks[1 << HOMA_UPLINK_BITS];
	struct homa_grantq grantq ____cacheline_aligned_in_smp;
	struct homa_sendq sendq ____cacheline_aligned_in_smp;
	struct homa_share common ____cacheline_aligned_in_smp;	/* for sockets of no tenant */
};

int homa_links_start(void);
void homa_links_stop(void);
void homa_link_add(struct net_device *dev, work_func_t send, work_func_t grant);
void homa_link_remove(struct net_device *dev);
void homa_link_put(struct homa_link *link);
struct homa_link *homa_link_seek(struct homa_link *own, struct net_device *dev,
				 const struct in6_addr *peer, bool strict, u32 tag);
struct homa_share *homa_link_find_share(struct homa_link *link, u32 index);

/* Takes no reference. Returns NULL only for a device that is going away. */
static inline struct homa_link *homa_link_find(struct homa_net *hn, int ifindex)
{
	struct homa_link *link;

	hash_for_each_possible_rcu(hn->links, link, hash, ifindex, lockdep_rtnl_is_held())
		if (link->ifindex == ifindex)
			break;
	return link;
}

static inline struct homa_uplink *homa_uplink_for(struct homa_link *link, u32 tag)
{
	return &link->uplinks[hash_32(tag, HOMA_UPLINK_BITS)];
}

/* Likewise for the link that carries packets between @dev, which is in @hn, and @peer.
 * @strict is for a tenant's.
 */
static inline struct homa_link *homa_link_toward(struct homa_net *hn, struct net_device *dev,
						 const struct in6_addr *peer, bool strict)
{
	struct homa_link *link = homa_link_find(hn, dev->ifindex);
	struct homa_uplink *uplink;
	u32 tag;

	if (!link || !link->may_be_guest)
		return link;
	/* A tenant must not be able to make two addresses collide. */
	tag = strict ? homa_hash(peer, 0, 0) : ipv6_addr_hash(peer);
	uplink = homa_uplink_for(link, tag);
	if (READ_ONCE(uplink->tag) != tag ||
	    time_is_before_jiffies(READ_ONCE(uplink->expires)))
		return homa_link_seek(link, dev, peer, strict, tag);
	return rcu_dereference(uplink->link) ?: link;
}

static inline struct homa_link *homa_link_hold(struct homa_link *link)
{
	return refcount_inc_not_zero(&link->refs) ? link : NULL;
}

/* The link's settings are this namespace's, whoever uses it. The caller holds RCU. */
static inline struct homa_net *homa_link_net(const struct homa_link *link)
{
	return READ_ONCE(link->grantq.hn);
}

/* A tenant's account on a link */
struct homa_stake {
	struct homa_share *share;
	const struct homa_terms *terms;
};

/* @rule may be NULL. Without memory for its share, a tenant has the common one for a while. */
static inline struct homa_stake homa_link_stake(struct homa_link *link,
						const struct homa_rule *rule)
{
	struct homa_share *share = NULL;

	if (rule && !link->loopback) {
		u32 index = rule->tenant->index;

		share = READ_ONCE(link->recent[index % HOMA_RECENT_SHARES]);
		if (unlikely(!share || share->index != index))
			share = homa_link_find_share(link, index);
	}
	return share ? (struct homa_stake) { share, &rule->terms } :
		       (struct homa_stake) { &link->common, &homa_common_terms };
}

#endif /* _HOMA_SCHED_LINK_H */
