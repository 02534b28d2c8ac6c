/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* How an RPC stands with its tenant. Callers hold RCU. */
#ifndef _HOMA_RPC_TENANT_H
#define _HOMA_RPC_TENANT_H

#include "rpc.h"

/* Returns the link between @dev and the RPC's peer, without a reference, or NULL. */
static inline struct homa_link *homa_rpc_link(const struct homa_rpc *rpc, struct net_device *dev)
{
	return homa_link_toward(rpc->hsk->hn, dev, &rpc->flow.daddr, homa_rpc_rule(rpc));
}

/* SO_PRIORITY counts only within a tenant, or any user could go before all others. */
static inline u8 homa_rpc_deference(const struct homa_rpc *rpc, const struct homa_stake *stake)
{
	u32 priority = READ_ONCE(rpc->hsk->inet.sk.sk_priority);

	if (stake->terms == &homa_common_terms)
		return 0;
	return HOMA_PRIORITIES - 1 - min_t(u32, priority, HOMA_PRIORITIES - 1);
}

static inline struct homa_send_offer homa_rpc_offer(const struct homa_rpc *rpc,
						    struct homa_link *link, u64 unsent)
{
	struct homa_stake stake = homa_link_stake(link, homa_rpc_rule(rpc));

	return (struct homa_send_offer) {
		.unsent = unsent,
		.share = &stake.share->send,
		.terms = stake.terms,
		.pace = &rpc->hsk->pace,
		.pacing_rate = READ_ONCE(rpc->hsk->pacing_rate),
		.deference = homa_rpc_deference(rpc, &stake),
	};
}

static inline struct homa_grant_place homa_rpc_place(const struct homa_rpc *rpc,
						     struct homa_link *link)
{
	struct homa_stake stake = homa_link_stake(link, homa_rpc_rule(rpc));

	return (struct homa_grant_place) {
		.share = &stake.share->grant,
		.terms = stake.terms,
		.deference = homa_rpc_deference(rpc, &stake),
		.shaped = rpc->rx.shaped,
	};
}

#endif /* _HOMA_RPC_TENANT_H */
