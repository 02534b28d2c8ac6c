// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/random.h>
#include <linux/rhashtable.h>
#include <net/ipv6.h>

#include "../edge/metrics.h"
#include "hash.h"
#include "peer.h"

/* Evicting a peer forgets its requests, so they must be past repeating. */
#define HOMA_PEER_IDLE_NS	(120 * NSEC_PER_SEC)
#define HOMA_PEER_CROWDED_NS	(10 * NSEC_PER_SEC)
#define HOMA_EVICTION_SCAN	8

/* Records of taken requests: for a peer, for the namespace, and for a peer once
 * the namespace has used its allowance.
 */
#define HOMA_PEER_HISTORY	16384
#define HOMA_NET_HISTORY	SZ_1M
#define HOMA_CROWDED_HISTORY	16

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

static int history_excess(const struct homa_peer *peer)
{
	return max(peer->history.size, 1U) - 1;
}

static void peer_free_rcu(struct rcu_head *rcu)
{
	struct homa_peer *peer = container_of(rcu, struct homa_peer, rcu);

	homa_history_clear(&peer->history);
	homa_spray_clear(&peer->spray);
	kmem_cache_free(homa_peer_cache, peer);
}

int homa_peers_init(struct homa_net *hn)
{
	spin_lock_init(&hn->peers_lock);
	INIT_LIST_HEAD(&hn->peer_list);
	hn->remembers_since = ktime_get_ns();
	atomic_set(&hn->next_stream, get_random_u32());
	return rhashtable_init(&hn->peers, &homa_peer_params);
}

void homa_peers_exit(struct homa_net *hn)
{
	struct homa_peer *peer, *next;

	rhashtable_destroy(&hn->peers);
	list_for_each_entry_safe(peer, next, &hn->peer_list, node)
		call_rcu(&peer->rcu, peer_free_rcu);
}

static void evict(struct homa_net *hn, struct homa_peer *peer)
{
	/* This comes first: whoever misses the peer must see what was lost. */
	if (peer->history.size && peer->last_used > hn->remembers_since)
		hn->remembers_since = peer->last_used;
	atomic_sub(history_excess(peer), &hn->history_excess);
	rhashtable_remove_fast(&hn->peers, &peer->hash, homa_peer_params);
	list_del(&peer->node);
	hn->num_peers--;
	call_rcu(&peer->rcu, peer_free_rcu);
}

static void evict_some(struct homa_net *hn, u64 now)
{
	u64 idle = hn->num_peers < HOMA_MAX_PEERS ? HOMA_PEER_IDLE_NS :
						    HOMA_PEER_CROWDED_NS;
	int count = min_t(u32, hn->num_peers, HOMA_EVICTION_SCAN);
	struct homa_peer *peer;

	while (count--) {
		peer = list_first_entry(&hn->peer_list, struct homa_peer, node);
		if (READ_ONCE(peer->last_used) + idle < now &&
		    refcount_dec_if_one(&peer->refs))
			evict(hn, peer);
		else
			list_move_tail(&peer->node, &hn->peer_list);
	}
}

static struct homa_peer *peer_add(struct homa_net *hn,
				  const struct in6_addr *addr, u64 now)
{
	struct homa_peer *peer;

	evict_some(hn, now);
	if (hn->num_peers >= HOMA_MAX_PEERS) {
		homa_count(hn, peer_limit_drops);
		return NULL;
	}
	peer = kmem_cache_zalloc(homa_peer_cache, GFP_ATOMIC | __GFP_NOWARN);
	if (!peer)
		return NULL;
	peer->addr = *addr;
	peer->serial = hn->peers_created++;
	peer->version = HOMA_VERSION_UNKNOWN;
	peer->last_used = now;
	refcount_set(&peer->refs, 1);
	spin_lock_init(&peer->lock);
	homa_history_init(&peer->history, hn->remembers_since);
	homa_spray_init(&peer->spray, get_random_u32());
	if (rhashtable_insert_fast(&hn->peers, &peer->hash, homa_peer_params)) {
		kmem_cache_free(homa_peer_cache, peer);
		return NULL;
	}
	list_add_tail(&peer->node, &hn->peer_list);
	hn->num_peers++;
	return peer;
}

/* Under RCU; takes no reference. */
struct homa_peer *homa_peer_find(struct homa_net *hn,
				 const struct in6_addr *addr)
{
	return rhashtable_lookup(&hn->peers, addr, homa_peer_params);
}

/* Under RCU. Finds or adds the peer, and takes a reference. */
struct homa_peer *homa_peer_get(struct homa_net *hn,
				const struct in6_addr *addr, u64 now)
{
	struct homa_peer *peer = homa_peer_find(hn, addr);

	if (likely(peer && refcount_inc_not_zero(&peer->refs))) {
		WRITE_ONCE(peer->last_used, now);
		return peer;
	}
	spin_lock_bh(&hn->peers_lock);
	peer = homa_peer_find(hn, addr) ?: peer_add(hn, addr, now);
	if (peer)
		refcount_inc(&peer->refs);
	spin_unlock_bh(&hn->peers_lock);
	return peer;
}

/* Number a request, and find it an ack to carry. */
u64 homa_peer_new_id(struct homa_net *hn, struct homa_peer *peer,
		     struct homa_ack *owed)
{
	u32 stream;
	u64 id;

	spin_lock_bh(&peer->lock);
	while (unlikely(!lower_32_bits(peer->next_id))) {
		stream = atomic_inc_return(&hn->next_stream);
		if (stream && stream != HOMA_PING_STREAM)
			peer->next_id = (u64)stream << 32 | 2;
	}
	id = peer->next_id;
	peer->next_id += 2;
	if (peer->num_acks)
		*owed = peer->acks[--peer->num_acks];
	spin_unlock_bh(&peer->lock);
	return id;
}

/* Returns false if there is no room, and so it is time for an ACK packet. */
bool homa_peer_owe_ack(struct homa_peer *peer, struct homa_ack ack)
{
	bool room;

	spin_lock_bh(&peer->lock);
	room = peer->num_acks < HOMA_ACK_SLOTS;
	if (room)
		peer->acks[peer->num_acks++] = ack;
	spin_unlock_bh(&peer->lock);
	return room;
}

u8 homa_peer_take_acks(struct homa_peer *peer, struct homa_ack *acks)
{
	u8 count;

	spin_lock_bh(&peer->lock);
	count = peer->num_acks;
	memcpy(acks, peer->acks, sizeof(peer->acks));
	peer->num_acks = 0;
	spin_unlock_bh(&peer->lock);
	return count;
}

/* Returns -EEXIST if the request must not run, since it may have already. */
int homa_peer_take_request(struct homa_net *hn, struct homa_peer *peer, u64 id,
			   u64 now)
{
	bool crowded = atomic_read(&hn->history_excess) >= HOMA_NET_HISTORY;
	u32 limit = HOMA_PEER_HISTORY;
	int err, growth;

	spin_lock_bh(&peer->lock);
	if (crowded)
		limit = max_t(u32, peer->history.size, HOMA_CROWDED_HISTORY);
	growth = -history_excess(peer);
	err = homa_history_take(&peer->history, id, limit, now);
	growth += history_excess(peer);
	spin_unlock_bh(&peer->lock);
	if (growth)
		atomic_add(growth, &hn->history_excess);
	return err;
}

bool homa_peer_took_request(struct homa_peer *peer, u64 id)
{
	bool took;

	spin_lock_bh(&peer->lock);
	took = homa_history_has(&peer->history, id);
	spin_unlock_bh(&peer->lock);
	return took;
}

/* In ms. @peer is NULL for an address that has no record. */
u32 homa_peer_memory_age(struct homa_net *hn, struct homa_peer *peer)
{
	spinlock_t *lock = peer ? &peer->lock : &hn->peers_lock;
	u64 age;

	spin_lock_bh(lock);
	age = ktime_get_ns() - (peer ? peer->history.since : hn->remembers_since);
	spin_unlock_bh(lock);
	return min_t(u64, div_u64(age, NSEC_PER_MSEC), U32_MAX);
}

void homa_peer_sample(struct homa_peer *peer, struct homa_rtt *rtt, u64 sample)
{
	spin_lock_bh(&peer->lock);
	homa_rtt_sample(rtt, sample);
	spin_unlock_bh(&peer->lock);
}

u16 homa_peer_retry_label(struct homa_peer *peer)
{
	u16 label;

	spin_lock_bh(&peer->lock);
	label = homa_spray_retry(&peer->spray);
	spin_unlock_bh(&peer->lock);
	return label;
}

/* Send control packets and short messages another way. */
void homa_peer_change_path(struct homa_peer *peer)
{
	spin_lock_bh(&peer->lock);
	homa_spray_move_steady(&peer->spray);
	spin_unlock_bh(&peer->lock);
}
