/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Starts outgoing messages, and sends what the schedulers and handlers have decided. */
#ifndef _HOMA_RPC_TRANSMIT_H
#define _HOMA_RPC_TRANSMIT_H

#include "output.h"

/* A message from the program. An RPC that takes it sets its length to 0. */
struct homa_outgoing {
	struct homa_source source;
	u16 *trail;
	bool lent;		/* its bytes are still in the program's buffer */

	/* These are set if the RPC can send it as one packet at once. */
	struct homa_burst whole;
	struct homa_link *link;	/* under RCU */
	struct homa_send_share *share;
	u32 sampled;		/* see homa_skip_allowed() */
};

int homa_rpc_start(struct homa_rpc *rpc, struct homa_outgoing *message,
		   const struct homa_route *route, u64 now);
void homa_rpc_open(struct homa_rpc *rpc, u64 now, struct homa_burst *whole);
void homa_rpc_send(struct homa_rpc *rpc, struct homa_outgoing *message,
		   const struct homa_route *route, u64 now);
void homa_rpc_act(struct homa_rpc *rpc, struct homa_actions *actions, u64 now);
void homa_send_grants(const struct homa_grant_batch *batch, u64 now);
void homa_transmit_work(struct work_struct *work);
void homa_grant_work(struct work_struct *work);

#endif /* _HOMA_RPC_TRANSMIT_H */
