/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Applies policy/spray.h: chooses the label of each packet. */
#ifndef _HOMA_RPC_SPRAY_H
#define _HOMA_RPC_SPRAY_H

#include "rpc.h"

/* Call this once the RPC has its id. NICs hash ports, and not flow labels, so native packets
 * would gain nothing from lanes. The peer has a reference from each RPC, and the table's.
 */
static inline void homa_rpc_choose_lane(struct homa_rpc *rpc)
{
	if (rpc->flow.udp_dport)
		rpc->flow.lane = homa_spray_lane(rpc->key.id, refcount_read(&rpc->peer->refs) - 1);
}

/* A lane's lone packets keep to one path for as long as it works. */
static inline u16 homa_flow_steady_label(const struct homa_flow *flow, const struct homa_peer *peer)
{
	return READ_ONCE(flow->spray) ? homa_spray_steady(&peer->spray, flow->lane) : 0;
}

static inline u16 homa_rpc_steady_label(const struct homa_rpc *rpc)
{
	return homa_flow_steady_label(&rpc->flow, rpc->peer);
}

u16 homa_flow_answer_label(const struct homa_flow *flow, struct homa_peer *peer);
u16 *homa_flow_alloc_trail(const struct homa_flow *flow, u64 length);
void homa_rpc_change_path(struct homa_rpc *rpc);
u16 homa_rpc_burst_label(struct homa_rpc *rpc, u64 offset, u32 length, enum homa_attempt attempt);
u32 homa_rpc_path_skew(const struct homa_rpc *rpc, u32 rtt);

#endif /* _HOMA_RPC_SPRAY_H */
