/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Which RPC and which socket a packet is for. All of this runs in softirq, under RCU. */
#ifndef _HOMA_RPC_ARRIVAL_H
#define _HOMA_RPC_ARRIVAL_H

#include "../net/input.h"
#include "rpc.h"

struct homa_arrival {
	struct homa_inbound wire;
	struct homa_rpc *rpc;		/* or NULL; it may end at any time */
	struct homa_sock *hsk;		/* the RPC's, or else the port's, or else NULL */
	u64 now;
	bool served;			/* @hsk has the RPC, or takes requests */
};

/* Returns a reference to the packet's sender, or NULL if memory is short. */
static inline struct homa_peer *homa_arrival_get_peer(const struct homa_arrival *in)
{
	return homa_peer_hold(in->wire.hn, &in->wire.flow.daddr, in->now) ?:
	       homa_peer_add(in->wire.hn, &in->wire.flow.daddr, in->now, GFP_ATOMIC);
}

static inline struct homa_peer *homa_arrival_find_peer(const struct homa_arrival *in)
{
	return homa_peer_find(in->wire.hn, &in->wire.flow.daddr);
}

/* Returns NULL only for a device that is going away. */
static inline struct homa_link *homa_arrival_link(const struct homa_arrival *in)
{
	return homa_link_toward(in->wire.hn, in->wire.skb->dev, &in->wire.flow.daddr,
				in->hsk && homa_outlet_rule(&in->hsk->outlet));
}

struct homa_rpc *homa_arrival_find_rpc(const struct homa_arrival *in);
enum homa_counter homa_arrival_route(struct homa_arrival *in);
bool homa_arrival_reaches(const struct homa_arrival *in, struct homa_rpc *rpc);

#endif /* _HOMA_RPC_ARRIVAL_H */
