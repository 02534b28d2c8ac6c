/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What is known about another host. */
#ifndef _HOMA_RPC_PEER_H
#define _HOMA_RPC_PEER_H

#include "../base/metrics.h"
#include "../msg/inbox.h"
#include "../policy/acks.h"
#include "../policy/allowance.h"
#include "../policy/detour.h"
#include "../policy/dialect.h"
#include "../policy/mtu.h"
#include "../policy/ping.h"
#include "../policy/spray.h"
#include "../policy/window.h"

#define HOMA_VERSION_UNKNOWN	0xff

/* An ICMP error about a packet between these ports */
struct homa_icmp_report {
	u64 time;
	int error;
	u16 sport;
	u16 dport;
};

/* Ports that are equal modulo this share one bit. */
#define HOMA_RESTRAINT_BITS	1024

/* Most peers never need this, and a server may have very many. It is under the peer's lock. */
struct homa_trouble {
	struct homa_traffic loss;
	struct homa_icmp_report icmp;	/* the latest */
	struct homa_detour detour;
	struct homa_mtu mtu;
	DECLARE_BITMAP(restrained, HOMA_RESTRAINT_BITS);	/* by server port; needs no lock */
};

/* The table holds one reference and each RPC another. A peer that only the table holds
 * may be evicted at any time, and is then freed after a grace period.
 */
struct homa_peer {
	struct in6_addr addr;		/* IPv4 is mapped */
	struct rhash_head hash;
	union {
		struct list_head node;
		struct rcu_head rcu;
	};
	refcount_t refs;
	atomic_t outstanding;		/* bytes granted to it, on all links */
	atomic_t lingering;		/* its RPCs on sockets that are shut down */
	struct homa_sender sender;
	u32 unsched_limit;		/* a hint, as below */
	struct homa_traffic traffic;
	struct homa_trouble *trouble;	/* NULL, or else constant */

	/* These are hints, which are read and written without a lock. */
	u64 last_used;
	struct homa_pings pings;
	u32 cutoffs_sent;		/* in units of 1,024 ns */
	u32 cutoffs[HOMA_PRIORITIES];
	u16 cutoff_version;
	u8 version;			/* of its extensions */
	u8 dialect;
	bool by_source;			/* its incarnation differs among our addresses */
	bool used;			/* since its last turn to be evicted */

	/* The rest are written under @lock. */
	spinlock_t lock;		/* a leaf */
	struct homa_acks acks;
	struct homa_delays delays;
	struct homa_once_client as_client;
	struct homa_once_server as_server;
	struct homa_congestion congestion;
	struct homa_spray spray;
};

int homa_peer_cache_init(void);
void homa_peer_cache_exit(void);
int homa_peers_init(struct homa_net *hn);
void homa_peers_exit(struct homa_net *hn);
void homa_peers_plan_sweep(struct homa_net *hn);
struct homa_trouble *homa_peer_trouble(struct homa_peer *peer);
struct homa_peer *homa_peer_find(struct homa_net *hn, const struct in6_addr *addr);
struct homa_peer *homa_peer_hold(struct homa_net *hn, const struct in6_addr *addr, u64 now);
struct homa_peer *homa_peer_add(struct homa_net *hn, const struct in6_addr *addr, u64 now,
				gfp_t gfp);

static inline void homa_peer_touch(struct homa_peer *peer, u64 time)
{
	WRITE_ONCE(peer->last_used, time);
	WRITE_ONCE(peer->used, true);
}

/* Returns the largest packet that reaches the peer, or 0 if its route knows best. */
static inline u16 homa_peer_mtu(const struct homa_peer *peer)
{
	const struct homa_trouble *trouble = READ_ONCE(peer->trouble);

	return unlikely(trouble) ? READ_ONCE(trouble->mtu.limit) : 0;
}

/* Returns how much of a request the server at @port wants without a grant, or 0. */
static inline u32 homa_peer_unsched_limit(const struct homa_peer *peer, u16 port)
{
	const struct homa_trouble *trouble = READ_ONCE(peer->trouble);

	if (unlikely(trouble) && test_bit(port % HOMA_RESTRAINT_BITS, trouble->restrained))
		return HOMA_RESTRAINED_UNSCHED;
	return READ_ONCE(peer->unsched_limit);
}

/* A response has named that @limit. A very low one is meant only for that server's tenant. */
static inline void homa_peer_heed_limit(struct homa_peer *peer, u16 port, u32 limit)
{
	bool restrained = limit && limit < HOMA_MIN_UNSCHED;
	struct homa_trouble *trouble;

	if (likely(limit == homa_peer_unsched_limit(peer, port)))
		return;
	trouble = restrained ? homa_peer_trouble(peer) : READ_ONCE(peer->trouble);
	if (trouble)
		assign_bit(port % HOMA_RESTRAINT_BITS, trouble->restrained, restrained);
	if (!restrained)
		WRITE_ONCE(peer->unsched_limit, limit);
}

static inline void homa_peer_put(struct homa_peer *peer)
{
	refcount_dec(&peer->refs);
}

/* Learn from a packet which wire format the peer has. */
static inline void homa_peer_learn(struct homa_peer *peer, const struct homa_packet *pkt)
{
	u8 dialect = READ_ONCE(peer->dialect);
	u8 learned = homa_dialect_learn(dialect, pkt);

	if (unlikely(learned != dialect))
		WRITE_ONCE(peer->dialect, learned);
	if (unlikely(pkt->version != READ_ONCE(peer->version)))
		WRITE_ONCE(peer->version, pkt->version);
}

#endif /* _HOMA_RPC_PEER_H */
