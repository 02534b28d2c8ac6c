/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Applies policy/once.h to RPCs and peers, so that no request runs twice. */
#ifndef _HOMA_RPC_ONCE_H
#define _HOMA_RPC_ONCE_H

#include "arrival.h"

void homa_rpc_address(struct homa_rpc *rpc);
void homa_rpc_check_source(struct homa_rpc *rpc);
bool homa_rpc_greeted(struct homa_rpc *rpc, const struct homa_arrival *in);
void homa_rpc_renew_lease(struct homa_rpc *rpc, u64 now);
void homa_rpc_end_lease(struct homa_rpc *rpc);
bool homa_rpc_check_sender(struct homa_rpc *rpc, const struct homa_packet *pkt);
bool homa_rpc_may_repeat(struct homa_rpc *rpc, const struct homa_arrival *in);
void homa_rpc_refused(struct homa_rpc *rpc, int error);
int homa_rpc_take_request(struct homa_rpc *rpc, const struct homa_arrival *in);
int homa_report_request(const struct homa_arrival *in, struct homa_peer *peer,
			struct homa_packet *reply);
void homa_rpc_sign(const struct homa_rpc *rpc, struct homa_packet *pkt);
void homa_add_memory_age(struct homa_net *hn, struct homa_peer *peer, struct homa_packet *pkt);

#endif /* _HOMA_RPC_ONCE_H */
