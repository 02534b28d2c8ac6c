/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* How an RPC's packets are carried. The client chooses, and the server follows its latest packet.
 *
 *		Direct					Translated
 * Native	The checksum covers both addresses	It leaves out the client's
 * UDP		Each end sends from any port, to the	The client sends from its own port, and
 *		other's udp_port			the server answers to where that came from
 *
 * Only the translated way crosses NAT, or in UDP a stateful firewall. Only the direct way can be
 * sprayed in UDP, so it is preferred unless spraying is off.
 */
#ifndef _HOMA_RPC_WAY_H
#define _HOMA_RPC_WAY_H

#include "arrival.h"

static inline bool homa_flow_is_translated(const struct homa_flow *flow)
{
	return flow->udp_dport ? !(flow->way & HOMA_FLAG_SPRAYED) : flow->way & HOMA_FLAG_MASKED;
}

void homa_flow_choose_way(const struct homa_net *hn, struct homa_flow *flow);
void homa_flow_choose_way_back(const struct homa_net *hn, struct homa_flow *flow, u8 flags);
void homa_rpc_recall_way(struct homa_rpc *rpc);
void homa_rpc_greet_both_ways(struct homa_rpc *rpc, struct homa_packet *pkt);
void homa_rpc_leave_doubt(struct homa_rpc *rpc);
void homa_rpc_doubt_way(struct homa_rpc *rpc, u64 now);
void homa_rpc_heed_way(struct homa_rpc *rpc, const struct homa_arrival *in);
bool homa_peer_is_translated(const struct homa_net *hn, const struct homa_peer *peer);

#endif /* _HOMA_RPC_WAY_H */
