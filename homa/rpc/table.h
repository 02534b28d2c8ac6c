/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* How an RPC is created, found and ended. */
#ifndef _HOMA_RPC_TABLE_H
#define _HOMA_RPC_TABLE_H

#include "rpc.h"

int homa_rpcs_init(struct homa_net *hn);
void homa_rpcs_exit(struct homa_net *hn);

struct homa_rpc *homa_rpc_alloc(struct homa_sock *hsk, struct homa_peer *peer,
				const struct homa_flow *flow, u64 now, gfp_t gfp);
void homa_rpc_free(struct homa_rpc *rpc);
bool homa_request_has_pool(struct homa_sock *hsk);
bool homa_request_within_limits(const struct homa_sock *hsk, const struct homa_peer *peer);
bool homa_request_has_memory(const struct homa_sock *hsk);
int homa_rpc_add(struct homa_rpc *rpc, enum homa_rpc_state state);
struct homa_rpc *homa_rpc_find(struct homa_net *hn, u64 id, const struct in6_addr *client);
struct homa_rpc *homa_rpc_get(struct homa_sock *hsk, u64 id, const struct in6_addr *client);
void homa_rpc_unpromise(struct homa_rpc *rpc);
void homa_rpc_own(struct homa_rpc *rpc);
void homa_rpc_disown(struct homa_rpc *rpc);
void homa_rpc_fail(struct homa_rpc *rpc, int error);
void homa_rpc_finish(struct homa_rpc *rpc, bool acked);
void homa_rpc_end(struct homa_rpc *rpc);

/* The caller must hold no leaf lock. It may hold the RPC's, since RCU frees that later. */
static inline void homa_rpc_put(struct homa_rpc *rpc)
{
	if (refcount_dec_and_test(&rpc->refs))
		homa_rpc_free(rpc);
}

#endif /* _HOMA_RPC_TABLE_H */
