/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A reader is a thread in a receiving system call. It does the work that needs a process: it
 * copies packets out, even while the rest of their message is on its way, and feeds the
 * messages that are sent from lent buffers. It returns with an event.
 */
#ifndef _HOMA_API_READER_H
#define _HOMA_API_READER_H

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

/* @timeout is in jiffies, as a socket has it. */
static inline ktime_t homa_deadline_of(long timeout)
{
	if (timeout > INT_MAX)
		return KTIME_MAX;
	return timeout ? ktime_get() + jiffies64_to_nsecs(timeout) : 0;
}

/* A negative @timeout means no limit. */
static inline ktime_t homa_deadline_in(s64 timeout_ns)
{
	if (timeout_ns < 0)
		return KTIME_MAX;
	return timeout_ns ? ktime_add_safe(ktime_get(), timeout_ns) : 0;
}

/* Returns how many of the event's offsets are in use. */
static inline u32 homa_event_bpages(const struct homa_event *event)
{
	return event->kind == HOMA_EVENT_POOL && !event->error ? homa_pool_pieces(event->length) : 0;
}

bool homa_has_own_work(struct homa_sock *hsk, bool events);
int homa_release(struct homa_sock *hsk, const u32 *offsets, u32 count);
int homa_reader_view(struct homa_reader *reader);
int homa_read_any(struct homa_reader *reader);
int homa_read_private(struct homa_reader *reader, u64 id, const struct in6_addr *client);

#endif /* _HOMA_API_READER_H */
