/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* recvmsg() copies packets to the pool, even while the rest of a long message is still on its
 * way, and hands over the messages that are whole.
 */
#ifndef _HOMA_API_RECVMSG_H
#define _HOMA_API_RECVMSG_H

#include "../rpc/sock.h"

int homa_recvmsg(struct socket *sock, struct msghdr *msg, size_t length, int flags);
int homa_wait_private(struct homa_sock *hsk, struct homa_wait_args __user *uargs);
int homa_release(struct homa_sock *hsk, const u32 *offsets, u32 count);

#endif /* _HOMA_API_RECVMSG_H */
