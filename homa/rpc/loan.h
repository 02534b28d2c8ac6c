/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Buffers that a program lends to an RPC: one to send from, or one for a message to land in.
 *
 * Only that process can copy or pin them, so it *owns* the RPC from the loan, or from the offer
 * that asks for one, until the event that returns them. Such an RPC is never dropped silently
 * while its owner lives.
 */
#ifndef _HOMA_RPC_LOAN_H
#define _HOMA_RPC_LOAN_H

#include "output.h"

void homa_rpc_unstall(struct homa_rpc *rpc, u64 now, struct homa_actions *actions);
void homa_rpc_check_owner(struct homa_rpc *rpc, u64 now, struct homa_actions *actions);
int homa_rpc_accept(struct homa_rpc *rpc, struct homa_buffer **buffer, u64 cookie,
		    struct homa_actions *actions);
void homa_rpc_refuse(struct homa_rpc *rpc, struct homa_actions *actions);

#endif /* _HOMA_RPC_LOAN_H */
