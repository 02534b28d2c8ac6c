/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Recovery and liveness: what an RPC does when its peer is quiet. */
#ifndef _HOMA_TIMER_H
#define _HOMA_TIMER_H

#include "../object/rpc.h"

/* With the RPC locked and live */
void homa_timer_update(struct homa_rpc *rpc);
void homa_timer_hold_back(struct homa_rpc *rpc);
void homa_timer_probe_now(struct homa_rpc *rpc);
void homa_timer_watch_gap(struct homa_rpc *rpc, u64 now);

#endif /* _HOMA_TIMER_H */
