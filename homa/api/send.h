/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Starts a request or a reply, for either system call. A call that fails changes nothing. */
#ifndef _HOMA_API_SEND_H
#define _HOMA_API_SEND_H

#include "../rpc/rpc.h"

struct homa_send {
	struct homa_sock *hsk;
	struct homa_flow flow;		/* has the destination */
	u64 id;				/* of the request to answer, or 0 */
	u64 cookie;
	u64 deadline;			/* or 0 */
	__u64 __user *user_id;		/* gets a new request's */
	long timeout;			/* for send memory */
	u32 flags;			/* HOMA_SEND_*; those that had no effect are cleared */
	u16 companions;			/* other messages in its batch */
	struct iov_iter *data;

	/* Whatever takes one of these sets it to NULL. */
	struct homa_buffer *lendable;	/* @data, if the flags may need that */
	struct homa_buffer *into;
};

int homa_send(struct homa_send *send);

#endif /* _HOMA_API_SEND_H */
