/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One request and its response, at either end. */
#ifndef _HOMA_RPC_H
#define _HOMA_RPC_H

#include <linux/homa_netlink.h>

#include "../policy/ranges.h"
#include "link.h"
#include "message.h"
#include "peer.h"
#include "sock.h"

/* How to reach the other end of an RPC. IPv4 addresses are mapped. */
struct homa_flow {
	struct in6_addr saddr;
	struct in6_addr daddr;
	int scope;		/* the device, for a link-local address or a VRF */
	u16 sport;
	u16 dport;
	u16 udp_sport;
	u16 udp_dport;		/* 0 for native packets */
	bool spray;
	bool ecn;
};

/* The route that a socket last used on one CPU, and all that chose it. */
struct homa_last_route {
	local_lock_t lock;	/* on PREEMPT_RT, disabling BH excludes nobody */
	struct dst_entry *dst;
	struct in6_addr saddr;
	u32 cookie;

	struct homa_flow flow;
	u32 mark;
	int device;
	kuid_t uid;
	u16 label;
};

/* The outgoing message; it exists once message.length is nonzero. */
struct homa_tx {
	struct homa_message message;
	u32 unsched;
	u32 granted;
	u32 sent;
	u32 mss;
	u32 unsched_limit;	/* our advice to the peer */
	u8 priority;		/* from the last grant */
	bool resent;
	bool announced;		/* with START_MSG */
	u64 last_sent;
	struct homa_ack ack;
	u16 *labels;		/* when spraying: which one carried each part */
	struct homa_link *link;	/* NULL if the message skips the queue */

	/* Under the link's tx lock */
	struct homa_srpt_node node;
	bool sending;		/* a CPU took it off the queue for one burst */
};

/* The incoming message; it exists once length is nonzero. */
struct homa_rx {
	u32 length;
	u32 received;
	u32 granted;
	u32 promoted_at;	/* bytes from here may overtake earlier ones */
	u32 mss;
	u32 reply_limit;	/* the most unscheduled bytes in the response */
	u32 queued_truesize;
	u8 priority;		/* of the last grant */
	bool stalled;		/* waiting for pool space */
	bool paused;		/* not granted until a reader has come for it */
	bool resumed;		/* a reader has come for it before */
	bool asked;		/* for a retransmission */
	bool copying;		/* a reader has taken part of the queue */
	bool delivered;
	struct homa_ranges ranges;
	struct sk_buff_head queue;
	struct homa_link *link;	/* NULL if the message needs no grant */

	/* These belong to whoever is @copying; see copy.c. */
	bool begun;		/* part of it is in the pool */
	bool restarted;
	u64 view;		/* of the pool, in which that part is */
	u8 *gathered;

	/* Under the link's rx lock */
	struct homa_grant_node node;

	/* Under the socket's lock */
	struct homa_srpt_node waiter;
	u32 arriving;		/* counted in its peer's share */
	bool one_packet;
	bool placed;		/* @bpages are ours, and do not change */
	u32 bpages[HOMA_MAX_BPAGES];
};

enum homa_watch_state {
	HOMA_WATCH_OFF,
	HOMA_WATCH_IN_LINE,
	HOMA_WATCH_SENT_OUT,	/* it must probe before it may stand in line again */
	HOMA_WATCH_PROBED,
};

enum homa_line {
	HOMA_LINE_KNOWN,	/* the peer has the RPC */
	HOMA_LINE_HELD_BACK,	/* it had no room for the request */
	HOMA_LINE_UNANSWERED,
};

/* See watch.h. Under the socket's lock; leaving HOMA_WATCH_OFF takes both locks. */
struct homa_watch {
	struct rb_node node;
	u64 heard;		/* the peer, by this RPC or one that probed for it */
	u8 state;
	u8 line;
};

/* A client's ids are unique in the host, so its keys have no address. */
struct homa_rpc_key {
	u64 id;
	struct in6_addr client;
};

/* Lock order: one RPC's lock, then at most one leaf. Nothing is sent or copied
 * under either.
 *
 * The namespace's table holds a reference from homa_rpc_add() to homa_rpc_end(),
 * which also takes the RPC off every list, so whoever finds it on one may take
 * another. The last reference frees what the RPC owns, and RCU the RPC itself and
 * its hold on the socket: lookups need no reference, only the lock and a look at
 * @ended.
 */
struct homa_rpc {
	/* Constant once added */
	struct homa_rpc_key key;
	struct rhash_head hash;
	struct homa_sock *hsk;
	struct homa_peer *peer;
	struct homa_flow flow;
	u64 birth;
	u64 cookie;
	bool private;
	refcount_t refs;

	spinlock_t lock;	/* for the rest, unless noted */
	bool ended;
	bool contacted;		/* the receiver knows of the outgoing message */
	bool held_back;		/* the server's last word was that it has no room */
	bool probed;		/* a client asked before there was a response */
	bool lingering;		/* counted in the peer */
	bool may_restart;	/* a probe is unanswered */
	bool attention;		/* news for @waiter, who reads it unlocked */
	u8 probes;		/* since the last progress */
	u8 unanswered;		/* probes since the peer was heard */
	struct homa_server server;	/* the only one that may run it */
	int error;		/* of a failed client RPC; negative */
	int soft_error;		/* what ICMP said since the peer was heard */
	u64 heard;
	u64 quiet_since;	/* the last progress or probe */
	struct task_struct *waiter;
	struct homa_tx tx;
	struct homa_rx rx;

	/* Under the socket's lock */
	struct list_head node;
	struct list_head ready_node;
	struct list_head *ready_list;
	struct timerqueue_node alarm;
	struct homa_watch watch;

	struct rcu_head rcu;
};

/* In skbs on homa_rx.queue, whose data starts at the payload. */
struct homa_skb_cb {
	u32 offset;
};

#define HOMA_SKB_CB(skb) ((struct homa_skb_cb *)(skb)->cb)

static inline bool homa_is_client(const struct homa_rpc *rpc)
{
	return !homa_is_server_id(rpc->key.id);
}

static inline bool homa_rpc_live(const struct homa_rpc *rpc)
{
	return !rpc->ended && !rpc->error;
}

static inline bool homa_rx_complete(const struct homa_rx *rx)
{
	return rx->length && rx->received == rx->length;
}

static inline struct homa_rpc *homa_rpc_hold(struct homa_rpc *rpc)
{
	refcount_inc(&rpc->refs);
	return rpc;
}

static inline void homa_rpc_heard(struct homa_rpc *rpc, u64 now)
{
	rpc->heard = now;
	rpc->unanswered = 0;
	rpc->soft_error = 0;
}

static inline void homa_rpc_progress(struct homa_rpc *rpc, u64 now)
{
	rpc->quiet_since = now;
	rpc->probes = 0;
	rpc->unanswered = 0;
}

/* Under the socket's lock. */
static inline void __homa_rpc_unlist(struct homa_rpc *rpc)
{
	if (rpc->ready_list)
		list_del(&rpc->ready_node);
	WRITE_ONCE(rpc->ready_list, NULL);
}

int homa_rpc_cache_init(void);
void homa_rpc_cache_exit(void);
int homa_rpcs_init(struct homa_net *hn);
void homa_rpcs_exit(struct homa_net *hn);

struct homa_rpc *homa_rpc_alloc(struct homa_sock *hsk,
				const struct homa_flow *flow, u64 now);
void homa_rpc_free(struct homa_rpc *rpc);
bool homa_rpc_within_limits(const struct homa_sock *hsk,
			    const struct homa_peer *peer);
struct homa_rpc *homa_rpc_find(struct homa_net *hn, u64 id,
			       const struct in6_addr *client);
struct homa_rpc *homa_rpc_get(struct homa_sock *hsk, u64 id,
			      const struct in6_addr *client);
void homa_rpc_free_packets(struct homa_sock *hsk, struct sk_buff_head *queue,
			   u32 truesize);

/* The RPC may be locked, which holds off RCU, but no leaf may be. */
static inline void homa_rpc_put(struct homa_rpc *rpc)
{
	if (refcount_dec_and_test(&rpc->refs))
		homa_rpc_free(rpc);
}

/* With the RPC locked */
int homa_rpc_add(struct homa_rpc *rpc);
void homa_rpc_fail(struct homa_rpc *rpc, int error);
void homa_rpc_end(struct homa_rpc *rpc);
void homa_rpc_notify(struct homa_rpc *rpc);
void homa_rpc_unpromise(struct homa_rpc *rpc);
enum homa_wait_reason homa_rpc_waits_for(const struct homa_rpc *rpc);

#endif /* _HOMA_RPC_H */
