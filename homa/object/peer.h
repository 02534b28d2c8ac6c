/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What is known about another host. */
#ifndef _HOMA_PEER_H
#define _HOMA_PEER_H

#include <linux/in6.h>
#include <linux/refcount.h>

#include "../policy/history.h"
#include "../policy/rtt.h"
#include "../policy/spray.h"
#include "../policy/window.h"
#include "net.h"

#define HOMA_MAX_PEERS		65536
#define HOMA_VERSION_UNKNOWN	0xff

/* The table holds one reference and each RPC another. A peer that only the
 * table holds may be evicted when another is added; RCU frees it.
 */
struct homa_peer {
	struct in6_addr addr;		/* IPv4 is mapped */
	struct rhash_head hash;
	union {
		struct list_head node;
		struct rcu_head rcu;
	};
	refcount_t refs;
	atomic_t owed;			/* belongs to the grant schedulers */
	u8 serial;			/* picks its share in each socket */
	u8 num_acks;			/* under @lock */

	/* Hints, read and written without a lock */
	u8 version;			/* of its extensions */
	u16 incarnation;
	u16 cutoff_version;
	u32 cutoffs[HOMA_PRIORITIES];
	u32 unsched_limit;
	u32 reorder_delay;
	u64 last_used;
	u64 cutoffs_sent;
	u64 ping_sent;

	spinlock_t lock;		/* a leaf; for writing the rest */
	struct homa_ack acks[HOMA_ACK_SLOTS];
	u64 next_id;
	struct homa_rtt rtt;		/* of the network alone */
	struct homa_rtt response_time;
	struct homa_history history;
	struct homa_congestion congestion;
	struct homa_spray spray;
};

int homa_peer_cache_init(void);
void homa_peer_cache_exit(void);
int homa_peers_init(struct homa_net *hn);
void homa_peers_exit(struct homa_net *hn);

struct homa_peer *homa_peer_find(struct homa_net *hn,
				 const struct in6_addr *addr);
struct homa_peer *homa_peer_get(struct homa_net *hn,
				const struct in6_addr *addr, u64 now);

static inline void homa_peer_put(struct homa_peer *peer)
{
	refcount_dec(&peer->refs);
}

u64 homa_peer_new_id(struct homa_net *hn, struct homa_peer *peer,
		     struct homa_ack *owed);
bool homa_peer_owe_ack(struct homa_peer *peer, struct homa_ack ack);
u8 homa_peer_take_acks(struct homa_peer *peer, struct homa_ack *acks);

int homa_peer_take_request(struct homa_net *hn, struct homa_peer *peer, u64 id,
			   u64 now);
bool homa_peer_took_request(struct homa_peer *peer, u64 id);
u32 homa_peer_memory_age(struct homa_net *hn, struct homa_peer *peer);

void homa_peer_sample(struct homa_peer *peer, struct homa_rtt *rtt, u64 sample);
u16 homa_peer_retry_label(struct homa_peer *peer);
void homa_peer_change_path(struct homa_peer *peer);

#endif /* _HOMA_PEER_H */
