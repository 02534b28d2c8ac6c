/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One deadline for each RPC, and one hrtimer for each socket.
 *
 * An alarm only ever moves earlier, and the timer is not reprogrammed when an
 * RPC ends. Going off early is harmless, and cheaper than keeping either exact.
 */
#ifndef _HOMA_ALARM_H
#define _HOMA_ALARM_H

#include "rpc.h"

void homa_alarm_init(struct homa_rpc *rpc);
void homa_alarm_set(struct homa_rpc *rpc, u64 when);
struct homa_rpc *homa_alarm_take(struct homa_sock *hsk, u64 now);
void homa_alarm_rearm(struct homa_sock *hsk);

/* Under the socket's lock */
void __homa_alarm_set(struct homa_rpc *rpc, u64 when);
void __homa_alarm_cancel(struct homa_rpc *rpc);

#endif /* _HOMA_ALARM_H */
