/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Applies policy/spray.h: chooses how a flow is carried, and the label of each packet. */
#ifndef _HOMA_RPC_SPRAY_H
#define _HOMA_RPC_SPRAY_H

#include "rpc.h"

/* Lone packets keep to one path for as long as it works. */
static inline u16 homa_flow_steady_label(const struct homa_flow *flow, const struct homa_peer *peer)
{
	return flow->spray ? READ_ONCE(peer->spray.steady) : 0;
}

static inline u16 homa_rpc_steady_label(const struct homa_rpc *rpc)
{
	return homa_flow_steady_label(&rpc->flow, rpc->peer);
}

void homa_flow_choose_way(const struct homa_net *hn, struct homa_flow *flow);
void homa_flow_choose_way_back(const struct homa_net *hn, struct homa_flow *flow, u8 flags);
u16 homa_flow_answer_label(const struct homa_flow *flow, struct homa_peer *peer);
u16 *homa_flow_alloc_trail(const struct homa_flow *flow, u64 length);
void homa_rpc_change_path(struct homa_rpc *rpc);
u16 homa_rpc_burst_label(struct homa_rpc *rpc, u64 offset, u32 length, enum homa_attempt attempt);
u32 homa_rpc_path_skew(const struct homa_rpc *rpc, u32 rtt);

#endif /* _HOMA_RPC_SPRAY_H */
