/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Keeps a link's grant queue informed of an RPC's incoming message. */
#ifndef _HOMA_RPC_GRANTING_H
#define _HOMA_RPC_GRANTING_H

#include "tenant.h"

static inline struct homa_path homa_granting_path(const struct homa_rpc *rpc,
						  const struct homa_link *link, u32 mss, u64 now)
{
	return homa_intake_path(&link->grantq.intake, homa_fixed_rate(homa_link_net(link)),
				&rpc->peer->delays.network, mss, now);
}

/* Whether the RPC's tenant is over its share of what the link takes in */
static inline bool homa_granting_restrains(const struct homa_rpc *rpc, struct homa_link *link,
					   u64 now)
{
	return static_branch_unlikely(&homa_policed) &&
	       now < READ_ONCE(link->grantq.restrained_until) &&
	       now < READ_ONCE(homa_rpc_place(rpc, link).share->restrained_until);
}

/* Returns how much the RPC's peer should send us without a grant. */
static inline u32 homa_granting_unsched(const struct homa_rpc *rpc, struct homa_link *link,
					u32 mss, u64 now)
{
	struct homa_path path = homa_granting_path(rpc, link, mss, now);

	return homa_granting_restrains(rpc, link, now) ? HOMA_RESTRAINED_UNSCHED :
							 homa_unsched_bytes(&path);
}

bool homa_granting_begin(struct homa_rpc *rpc, struct homa_link *link,
			 const struct homa_packet *pkt, u64 now);
void homa_granting_arrival(struct homa_rpc *rpc, struct homa_link *link,
			   const struct homa_packet *pkt, u64 now);
void homa_granting_update(struct homa_rpc *rpc, u32 bytes, bool congested, u64 now,
			  struct homa_grant_batch *batch);

#endif /* _HOMA_RPC_GRANTING_H */
