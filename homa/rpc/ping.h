/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Pings measure a peer's round trip, what a packet costs us, and whether priorities work. */
#ifndef _HOMA_RPC_PING_H
#define _HOMA_RPC_PING_H

#include "arrival.h"

void homa_rpc_ping(struct homa_rpc *rpc, u64 now);
void homa_rpc_ping_sender(struct homa_rpc *rpc, struct homa_link *link, u64 now);
void homa_ping_answer_twice(const struct homa_arrival *in, struct homa_peer *peer);
void homa_ping_answered(const struct homa_arrival *in);

#endif /* _HOMA_RPC_PING_H */
