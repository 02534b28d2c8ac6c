/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The memory of RPCs. An RPC that is retired stays intact for an RCU grace period. */
#ifndef _HOMA_RPC_STORE_H
#define _HOMA_RPC_STORE_H

#include "rpc.h"

int homa_store_start(void);
void homa_store_stop(void);
struct homa_rpc *homa_store_get(gfp_t gfp);
void homa_store_retire(struct homa_rpc *rpc);

#endif /* _HOMA_RPC_STORE_H */
