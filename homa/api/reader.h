/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* How a reader chooses an RPC to visit, and waits if there is none. */
#ifndef _HOMA_API_READER_H
#define _HOMA_API_READER_H

#include "visit.h"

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
	if (event->kind != HOMA_EVENT_POOL || event->error)
		return 0;
	return homa_pool_pieces(event->length);
}

bool homa_has_own_work(struct homa_sock *hsk, bool events);
int homa_release(struct homa_sock *hsk, const u32 *offsets, u32 count);
int homa_reader_view(struct homa_reader *reader);
int homa_read_any(struct homa_reader *reader);
int homa_read_private(struct homa_reader *reader, u64 id, const struct in6_addr *client);

#endif /* _HOMA_API_READER_H */
