/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Applies policy/mtu.h: sends its pings, and hands it their answers. */
#ifndef _HOMA_RPC_MTU_H
#define _HOMA_RPC_MTU_H

#include "output.h"

void homa_rpc_doubt_mtu(struct homa_rpc *rpc, u64 now);
void homa_rpc_search_mtu(struct homa_rpc *rpc, u64 now);
void homa_peer_carried(struct homa_peer *peer, u16 size, u64 now);

#endif /* _HOMA_RPC_MTU_H */
