/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Applies policy/recovery.h to RPCs: sets their alarms, probes a quiet peer, answers the
 * peer's probes, and gives up on it. All of this runs with the RPC locked and live.
 */
#ifndef _HOMA_RPC_RECOVERY_H
#define _HOMA_RPC_RECOVERY_H

#include "output.h"

void homa_rpc_rearm(struct homa_rpc *rpc);
void homa_rpc_progress(struct homa_rpc *rpc, u64 now);
void homa_rpc_expect_response(struct homa_rpc *rpc, u64 now);
void homa_rpc_contacted(struct homa_rpc *rpc, u64 now);
void homa_rpc_hold_back(struct homa_rpc *rpc, u64 now);
void homa_rpc_time_answer(struct homa_rpc *rpc, u64 sent, u64 now);
void homa_rpc_time_response(struct homa_rpc *rpc, const struct homa_arrival *in);
void homa_rpc_note_disorder(struct homa_rpc *rpc, const struct homa_arrival *in);
void homa_rpc_resend(struct homa_rpc *rpc, const struct homa_arrival *in,
		     struct homa_actions *actions);
void homa_rpc_send_owed(struct homa_rpc *rpc, u64 now, struct homa_actions *actions);
void homa_rpc_restart(struct homa_rpc *rpc, const struct homa_arrival *in,
		      struct homa_actions *actions);
void homa_rpc_icmp_error(struct homa_rpc *rpc, int error);
void homa_rpc_check_progress(struct homa_rpc *rpc, u64 now, struct homa_actions *actions);

#endif /* _HOMA_RPC_RECOVERY_H */
