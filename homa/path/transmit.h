/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Outgoing messages: which bytes go next, and when. */
#ifndef _HOMA_TRANSMIT_H
#define _HOMA_TRANSMIT_H

#include "output.h"

/* Why bytes are being sent. */
enum homa_attempt {
	HOMA_FIRST_ATTEMPT,
	HOMA_REPEAT,		/* the receiver asked for them */
	HOMA_RESTART,		/* a probe reached a server that had none */
};

/* With the RPC locked, under RCU */
int homa_tx_start(struct homa_rpc *rpc, const struct homa_message *message,
		  const struct homa_route *route, u64 now);
void homa_tx_open(struct homa_rpc *rpc, u64 now);
struct homa_link *homa_tx_grant(struct homa_rpc *rpc, u32 offset);
void homa_tx_repeat(struct homa_rpc *rpc, u32 offset, u32 length,
		    enum homa_attempt attempt, struct homa_burst *burst);

/* Under RCU with BH disabled, and no lock */
void homa_tx_push(struct homa_rpc *rpc, const struct homa_route *route, u64 now);
void homa_tx_greet(struct homa_rpc *rpc);
void homa_tx_announce(struct homa_rpc *rpc);
void homa_transmit(struct homa_link *link);

#endif /* _HOMA_TRANSMIT_H */
