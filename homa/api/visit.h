/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A reader is a thread in a receiving system call. It visits RPCs to do the work that needs a
 * process: it copies packets out, even while the rest of their message is on its way, and feeds
 * the messages that are sent from lent buffers. It returns with an event.
 */
#ifndef _HOMA_API_VISIT_H
#define _HOMA_API_VISIT_H

#include "../rpc/rpc.h"

struct homa_reader {
	struct homa_sock *hsk;
	struct homa_borrower *borrower;
	u64 view;			/* of the pool; see msg/mapping.h */
	ktime_t deadline;		/* 0: do not wait; KTIME_MAX: no limit */
	bool pool_only;			/* it can report nothing but messages in the pool */
	bool hurried;			/* it has an event already, which chores would delay */
	bool busy;			/* it is on a chore for another, and takes no event */
	bool batch;			/* it takes several events at once */
	struct homa_event event;
};

/* Another process may have been offered an RPC since we took it off a list. */
static inline bool homa_may_take_owned(const struct homa_reader *reader,
				       const struct homa_rpc *rpc)
{
	return !reader->pool_only && homa_owner_is_current(&rpc->owner);
}

bool homa_visit(struct homa_reader *reader, struct homa_rpc *rpc);

#endif /* _HOMA_API_VISIT_H */
