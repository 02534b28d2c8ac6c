/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Pool space for incoming messages, and the queue of those that wait for it. */
#ifndef _HOMA_BUFFERS_H
#define _HOMA_BUFFERS_H

#include "borrower.h"
#include "rpc.h"

int homa_buffers_create(struct homa_sock *hsk, void __user *start, u64 length);
struct homa_borrower *homa_buffers_borrower(struct homa_sock *hsk);
int homa_buffers_take_back(struct homa_sock *hsk, const u32 *offsets, u32 count);
u8 *homa_buffers_alloc_gathered(struct homa_rpc *rpc);
void homa_buffers_free_gathered(struct homa_rpc *rpc);
void homa_buffers_free(struct homa_rpc *rpc);

/* With the RPC locked */
bool homa_buffers_claim(struct homa_rpc *rpc);
void homa_buffers_filled(struct homa_rpc *rpc);
void homa_buffers_lend(struct homa_rpc *rpc, struct homa_borrower *borrower,
		       struct homa_recvmsg_args *args);

/* With the socket locked too */
void __homa_buffers_withdraw(struct homa_rpc *rpc);

#endif /* _HOMA_BUFFERS_H */
