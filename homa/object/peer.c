// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/mm.h>
#include <linux/random.h>
#include <linux/rhashtable.h>
#include <net/ipv6.h>

#include "../edge/metrics.h"
#include "hash.h"
#include "peer.h"

/* The table is a cache, and never refuses a peer. One that has RPCs stays, and
 * their memory is limited elsewhere. Any other is safe to forget, since its next
 * record has another incarnation: at worst it loses a round trip.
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

	homa_history_clear(&peer->history);
	homa_spray_clear(&peer->spray);
	kmem_cache_free(homa_peer_cache, peer);
}

struct homa_incarnation homa_new_incarnation(void)
{
	u32 bits = get_random_u32();

	return (struct homa_incarnation) { upper_16_bits(bits) ?: 1, lower_16_bits(bits) };
}

static void evict(struct homa_net *hn, struct homa_peer *peer)
{
	/* This comes first: whoever misses the peer must see what was lost. */
	if (peer->history.size && peer->last_used > hn->remembers_since)
		hn->remembers_since = peer->last_used;
	if (peer->history.size)
		hn->incarnation = homa_new_incarnation();
	atomic_sub(homa_peer_history_excess(peer), &hn->history_excess);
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

/* Evict the first peer in line, or send it to the back. In a crowd, only one
 * that has been used since its last turn may stay.
 */
static void scan_peer(struct homa_net *hn, u64 now)
{
	struct homa_peer *peer;
	bool idle, unused;

	peer = list_first_entry(&hn->peer_list, struct homa_peer, node);
	idle = READ_ONCE(peer->last_used) + HOMA_PEER_IDLE_NS < now;
	unused = READ_ONCE(peer->last_used) <= peer->scanned;
	if ((idle || (unused && is_crowded(hn))) &&
	    refcount_dec_if_one(&peer->refs)) {
		if (!idle)
			homa_count(hn, peers_evicted);
		evict(hn, peer);
	} else {
		peer->scanned = now;
		list_move_tail(&peer->node, &hn->peer_list);
	}
}

/* A few idle peers are not worth waking the host for. */
void homa_peers_plan_sweep(struct homa_net *hn)
{
	if (READ_ONCE(hn->num_peers) > HOMA_FEW_PEERS ||
	    atomic_read(&hn->history_excess) > HOMA_FEW_RECORDS)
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
	hn->remembers_since = hn->started;
	hn->incarnation = homa_new_incarnation();
	atomic_set(&hn->next_stream, get_random_u32());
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

static struct homa_peer *peer_add(struct homa_net *hn,
				  const struct in6_addr *addr, u64 now)
{
	struct homa_peer *peer;
	int i;

	for (i = 0; i < HOMA_EVICTION_SCAN && is_crowded(hn); i++)
		scan_peer(hn, now);
	peer = kmem_cache_zalloc(homa_peer_cache, GFP_ATOMIC | __GFP_NOWARN);
	if (!peer)
		goto drop;
	peer->addr = *addr;
	peer->serial = hn->peers_created++;
	peer->version = HOMA_VERSION_UNKNOWN;
	peer->last_used = now;
	peer->scanned = now;
	refcount_set(&peer->refs, 1);
	spin_lock_init(&peer->lock);
	peer->incarnation = hn->incarnation;
	homa_history_init(&peer->history, hn->remembers_since);
	homa_spray_init(&peer->spray, get_random_u32());
	if (rhashtable_insert_fast(&hn->peers, &peer->hash, homa_peer_params))
		goto free;
	list_add_tail(&peer->node, &hn->peer_list);
	WRITE_ONCE(hn->num_peers, hn->num_peers + 1);
	atomic_long_inc(&homa_peers_in_host);
	homa_peers_plan_sweep(hn);
	return peer;

free:
	kmem_cache_free(homa_peer_cache, peer);
drop:
	homa_count(hn, peer_limit_drops);
	return NULL;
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

void homa_peer_report_icmp(struct homa_peer *peer,
			   const struct homa_icmp_report *report)
{
	spin_lock_bh(&peer->lock);
	peer->icmp = *report;
	spin_unlock_bh(&peer->lock);
}

/* What ICMP has said after @since of packets between these ports, or 0. Another
 * socket's may have been routed or filtered otherwise, so its errors do not count.
 */
int homa_peer_icmp_error(struct homa_peer *peer, u16 sport, u16 dport, u64 since)
{
	const struct homa_icmp_report *report = &peer->icmp;
	int error = 0;

	spin_lock_bh(&peer->lock);
	if (report->time > since && report->sport == sport &&
	    (report->error != -ENOTCONN || report->dport == dport))
		error = report->error;
	spin_unlock_bh(&peer->lock);
	return error;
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
