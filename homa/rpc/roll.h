/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The roll of all sockets, by which a change of policy reaches each of them and their RPCs. */
#ifndef _HOMA_RPC_ROLL_H
#define _HOMA_RPC_ROLL_H

#include "sock.h"

int homa_roll_join(struct homa_sock *hsk);
void homa_roll_leave(struct homa_sock *hsk);
void homa_roll_count(void);
void homa_roll_apply(struct homa_policy *draft);

#endif /* _HOMA_RPC_ROLL_H */
