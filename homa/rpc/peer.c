// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/mm.h>
#include <linux/rhashtable.h>
#include <net/ipv6.h>

#include "../base/hash.h"
#include "../base/metrics.h"
#include "../net/flow.h"
#include "peer.h"

/* The table is a cache, and never refuses a peer. A peer that has RPCs stays, and their
 * memory is limited elsewhere. Forgetting any other costs it a round trip at worst.
 */
#define HOMA_PEER_IDLE_NS	(120 * NSEC_PER_SEC)
#define HOMA_MANY_PEERS		65536
#define HOMA_FEW_PEERS		256
#define HOMA_FEW_RECORDS	4096
#define HOMA_EVICTION_SCAN	8
#define HOMA_SWEEP_GAP		(30 * HZ)

static atomic_long_t homa_peers_in_host;
static struct kmem_cache *homa_peer_cache __read_mostly;

static inline u32 peer_hash(const void *addr, u32 length, u32 seed)
{
	return homa_hash(addr, 0, seed);
}

static inline int peer_differs(struct rhashtable_compare_arg *arg,
			       const void *object)
{
	const struct homa_peer *peer = object;

	return !ipv6_addr_equal(arg->key, &peer->addr);
}

static const struct rhashtable_params homa_peer_params = {
	.hashfn = peer_hash,
	.obj_cmpfn = peer_differs,
	.key_len = sizeof(struct in6_addr),
	.key_offset = offsetof(struct homa_peer, addr),
	.head_offset = offsetof(struct homa_peer, hash),
	.automatic_shrinking = true,
};

int homa_peer_cache_init(void)
{
	homa_peer_cache = KMEM_CACHE(homa_peer, 0);
	return homa_peer_cache ? 0 : -ENOMEM;
}

void homa_peer_cache_exit(void)
{
	kmem_cache_destroy(homa_peer_cache);
}

static void peer_free_rcu(struct rcu_head *rcu)
{
	struct homa_peer *peer = container_of(rcu, struct homa_peer, rcu);

	homa_history_clear(&peer->as_server.history);
	homa_spray_free(&peer->spray);
	kfree(peer->trouble);
	kmem_cache_free(homa_peer_cache, peer);
}

static void evict(struct homa_net *hn, struct homa_peer *peer)
{
	lockdep_assert_held(&hn->peers_lock);
	/* This comes first, so that whoever misses the peer sees what was forgotten. */
	homa_once_forget(&hn->once, &peer->as_server, peer->last_used);
	rhashtable_remove_fast(&hn->peers, &peer->hash, homa_peer_params);
	list_del(&peer->node);
	WRITE_ONCE(hn->num_peers, hn->num_peers - 1);
	atomic_long_dec(&homa_peers_in_host);
	call_rcu(&peer->rcu, peer_free_rcu);
}

/* Anyone may be able to make namespaces, so the host has a limit of its own. */
static bool is_crowded(const struct homa_net *hn)
{
	return hn->num_peers >= HOMA_MANY_PEERS ||
	       (hn->num_peers >= HOMA_FEW_PEERS &&
		atomic_long_read(&homa_peers_in_host) >= totalram_pages() / 4);
}

/* Evict the first peer in line, or send it to the back. In a crowded table, a peer
 * may stay only if it has been used since its last turn.
 */
static void scan_peer(struct homa_net *hn, u64 now)
{
	struct homa_peer *peer;
	bool idle;

	lockdep_assert_held(&hn->peers_lock);
	peer = list_first_entry(&hn->peer_list, struct homa_peer, node);
	idle = READ_ONCE(peer->last_used) + HOMA_PEER_IDLE_NS < now;
	if ((idle || (!READ_ONCE(peer->used) && is_crowded(hn))) &&
	    refcount_dec_if_one(&peer->refs)) {
		if (!idle)
			homa_count(hn, peers_evicted);
		evict(hn, peer);
	} else {
		WRITE_ONCE(peer->used, false);
		list_move_tail(&peer->node, &hn->peer_list);
	}
}

/* A few idle peers are not worth waking the host for. */
noinline void homa_peers_plan_sweep(struct homa_net *hn)
{
	if (READ_ONCE(hn->num_peers) > HOMA_FEW_PEERS ||
	    atomic_read(&hn->once.excess) > HOMA_FEW_RECORDS)
		schedule_delayed_work(&hn->peers_work, HOMA_SWEEP_GAP);
}

static void homa_peers_sweep(struct work_struct *work)
{
	struct homa_net *hn = container_of(work, struct homa_net, peers_work.work);
	u32 count = READ_ONCE(hn->num_peers);
	u64 now = ktime_get_ns();

	while (count--) {
		spin_lock_bh(&hn->peers_lock);
		if (hn->num_peers)
			scan_peer(hn, now);
		spin_unlock_bh(&hn->peers_lock);
		cond_resched();
	}
	homa_peers_plan_sweep(hn);
}

int homa_peers_init(struct homa_net *hn)
{
	spin_lock_init(&hn->peers_lock);
	INIT_LIST_HEAD(&hn->peer_list);
	INIT_DELAYED_WORK(&hn->peers_work, homa_peers_sweep);
	homa_once_host_init(&hn->once, totalram_pages(), ktime_get_ns());
	return rhashtable_init(&hn->peers, &homa_peer_params);
}

void homa_peers_exit(struct homa_net *hn)
{
	struct homa_peer *peer, *next;

	cancel_delayed_work_sync(&hn->peers_work);
	rhashtable_destroy(&hn->peers);
	atomic_long_sub(hn->num_peers, &homa_peers_in_host);
	list_for_each_entry_safe(peer, next, &hn->peer_list, node)
		call_rcu(&peer->rcu, peer_free_rcu);
}

/* Returns NULL only if memory is short. */
noinline struct homa_trouble *homa_peer_trouble(struct homa_peer *peer)
{
	struct homa_trouble *trouble = READ_ONCE(peer->trouble);

	if (trouble)
		return trouble;
	trouble = kzalloc(sizeof(*trouble), GFP_ATOMIC | __GFP_NOWARN);
	if (cmpxchg(&peer->trouble, NULL, trouble))
		kfree(trouble);
	return READ_ONCE(peer->trouble);
}

/* The caller holds RCU, and gets no reference. */
struct homa_peer *homa_peer_find(struct homa_net *hn, const struct in6_addr *addr)
{
	return rhashtable_lookup(&hn->peers, addr, homa_peer_params);
}

/* The caller holds RCU. Returns a reference, or NULL if the peer has to be added. */
struct homa_peer *homa_peer_hold(struct homa_net *hn, const struct in6_addr *addr, u64 now)
{
	struct homa_peer *peer = homa_peer_find(hn, addr);

	if (unlikely(!peer || !refcount_inc_not_zero(&peer->refs)))
		return NULL;
	homa_peer_touch(peer, now);
	return peer;
}

static int insert(struct homa_net *hn, struct homa_peer *peer, const struct in6_addr *addr,
		  u64 now)
{
	int i, err;

	lockdep_assert_held(&hn->peers_lock);
	for (i = 0; i < HOMA_EVICTION_SCAN && is_crowded(hn); i++)
		scan_peer(hn, now);
	peer->addr = *addr;
	peer->sender.slot = hn->peers_created++;
	peer->version = HOMA_VERSION_UNKNOWN;
	peer->last_used = now;
	refcount_set(&peer->refs, 2);
	spin_lock_init(&peer->lock);
	homa_once_meet(&hn->once, &peer->as_server);
	peer->as_server.salt = homa_address_fold(addr);
	homa_spray_init(&peer->spray, get_random_u32());
	err = rhashtable_insert_fast(&hn->peers, &peer->hash, homa_peer_params);
	if (err)
		return err;
	list_add_tail(&peer->node, &hn->peer_list);
	WRITE_ONCE(hn->num_peers, hn->num_peers + 1);
	atomic_long_inc(&homa_peers_in_host);
	homa_peers_plan_sweep(hn);
	return 0;
}

/* Returns a reference, to a peer that another CPU may just have added. */
noinline struct homa_peer *homa_peer_add(struct homa_net *hn, const struct in6_addr *addr, u64 now,
					 gfp_t gfp)
{
	struct homa_peer *peer, *spare = kmem_cache_zalloc(homa_peer_cache, gfp | __GFP_NOWARN);

	rcu_read_lock();
	spin_lock_bh(&hn->peers_lock);
	peer = homa_peer_hold(hn, addr, now);
	if (!peer && spare && !insert(hn, spare, addr, now))
		swap(peer, spare);
	spin_unlock_bh(&hn->peers_lock);
	rcu_read_unlock();
	if (spare)
		kmem_cache_free(homa_peer_cache, spare);
	if (!peer)
		homa_count(hn, peer_limit_drops);
	return peer;
}
