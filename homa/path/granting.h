/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Runs a link's grant scheduler and its choice of cutoffs. */
#ifndef _HOMA_GRANTING_H
#define _HOMA_GRANTING_H

#include "../object/rpc.h"

/* Decisions made under locks, to be sent after them. Each holds its RPC. */
struct homa_grant_batch {
	unsigned int count;
	struct homa_grant grants[HOMA_MAX_GRANTS];
};

/* With the RPC locked */
bool homa_granting_begin(struct homa_rpc *rpc, struct homa_link *link,
			 const struct homa_packet *pkt, u64 now);
void homa_granting_arrival(struct homa_rpc *rpc, u32 bytes, bool congested,
			   u64 now, struct homa_grant_batch *batch);
void homa_granting_silence(struct homa_rpc *rpc, u64 now,
			   struct homa_grant_batch *batch);
u32 homa_granting_backlog(const struct homa_rpc *rpc, u64 now);
u32 homa_granting_unsched(const struct homa_rpc *rpc,
			  const struct homa_link *link, u32 mss);

/* Under RCU with BH disabled, and no lock */
void homa_granting_send(const struct homa_grant_batch *batch, u64 now);
void homa_granting_send_cutoffs(struct homa_rpc *rpc, struct homa_link *link);

#endif /* _HOMA_GRANTING_H */
