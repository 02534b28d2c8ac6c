/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What is known about another host. */
#ifndef _HOMA_PEER_H
#define _HOMA_PEER_H

#include <linux/in6.h>
#include <linux/refcount.h>

#include "../policy/dialect.h"
#include "../policy/history.h"
#include "../policy/rtt.h"
#include "../policy/spray.h"
#include "../policy/window.h"
#include "net.h"

#define HOMA_VERSION_UNKNOWN	0xff

/* Who answers at a peer's address. All zeros but @known for another
 * implementation, which has no way to say.
 */
struct homa_server {
	u64 identity;
	struct homa_incarnation incarnation;
	u16 source;		/* a hash of our address, to which it said so */
	bool known;
};

/* An ICMP error about a packet between these ports. */
struct homa_icmp_report {
	u64 time;
	int error;
	u16 sport;
	u16 dport;
};

/* The table holds one reference and each RPC another. A peer that only the
 * table holds may be evicted at any time; RCU frees it.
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
	atomic_t arriving;		/* the sum of its exact shares */
	atomic_t lingering;		/* its RPCs on sockets that are shut down */
	u64 scanned;			/* under the table's lock */
	u8 serial;			/* picks its share in each socket */
	u8 num_acks;			/* under @lock */

	/* Hints, read and written without a lock */
	u8 version;			/* of its extensions */
	u8 dialect;
	bool by_source;			/* its incarnation differs among our addresses */
	u16 cutoff_version;
	u32 cutoffs[HOMA_PRIORITIES];
	u32 unsched_limit;
	u32 reorder_delay;
	u64 last_used;
	u64 server_heard;		/* when @server was last seen to be right */
	u64 cutoffs_sent;
	u64 ping_sent;

	spinlock_t lock;		/* a leaf; for writing the rest */
	struct homa_ack acks[HOMA_ACK_SLOTS];
	u64 next_id;
	struct homa_server server;
	struct homa_icmp_report icmp;	/* the latest */
	struct homa_incarnation incarnation;	/* ours, as its server */
	u64 last_refused;		/* the id of a request that did not run */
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
void homa_peers_plan_sweep(struct homa_net *hn);

struct homa_peer *homa_peer_find(struct homa_net *hn,
				 const struct in6_addr *addr);
struct homa_peer *homa_peer_get(struct homa_net *hn,
				const struct in6_addr *addr, u64 now);

static inline void homa_peer_put(struct homa_peer *peer)
{
	refcount_dec(&peer->refs);
}

/* Packets in the plain format say more of their sender with each type. */
static inline void homa_peer_learn(struct homa_peer *peer,
				   const struct homa_packet *pkt)
{
	u8 dialect = READ_ONCE(peer->dialect);
	u8 learned = homa_dialect_learn(dialect, pkt);

	if (unlikely(learned != dialect))
		WRITE_ONCE(peer->dialect, learned);
	if (unlikely(pkt->version != READ_ONCE(peer->version)))
		WRITE_ONCE(peer->version, pkt->version);
}

/* The next request will first ask who is at the address. */
static inline void homa_peer_doubt_server(struct homa_peer *peer)
{
	WRITE_ONCE(peer->server_heard, 0);
}

bool homa_peer_owe_ack(struct homa_peer *peer, struct homa_ack ack);
u8 homa_peer_take_acks(struct homa_peer *peer, struct homa_ack *acks);
void homa_peer_report_icmp(struct homa_peer *peer,
			   const struct homa_icmp_report *report);
int homa_peer_icmp_error(struct homa_peer *peer, u16 sport, u16 dport, u64 since);

void homa_peer_sample(struct homa_peer *peer, struct homa_rtt *rtt, u64 sample);
u16 homa_peer_retry_label(struct homa_peer *peer);
void homa_peer_change_path(struct homa_peer *peer);

struct homa_incarnation homa_new_incarnation(void);

static inline int homa_peer_history_excess(const struct homa_peer *peer)
{
	return max(peer->history.size, 1U) - 1;
}

#endif /* _HOMA_PEER_H */
