/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A caller that gives up, by choice or at its deadline, and what its server learns of that. */
#ifndef _HOMA_RPC_CANCEL_H
#define _HOMA_RPC_CANCEL_H

#include "output.h"

/* Whether a client's RPC may be known to a server that should hear of its end. An ack is all
 * that it takes, since that frees an RPC in any state.
 */
static inline bool homa_rpc_must_cancel(const struct homa_rpc *rpc)
{
	return homa_rpc_live(rpc) && rpc->server.version;
}

void homa_rpc_abort(struct homa_rpc *rpc, int error, struct homa_actions *actions);
void homa_rpc_check_deadline(struct homa_rpc *rpc, u64 now, struct homa_actions *actions);
bool homa_request_expire(struct homa_rpc *rpc, u64 now);
s64 homa_request_time_left(struct homa_rpc *rpc, u64 now, struct homa_actions *actions);
void __homa_requests_put_off_late(struct homa_sock *hsk);

#endif /* _HOMA_RPC_CANCEL_H */
