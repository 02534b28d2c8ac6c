/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Which requests are still worth a server's time. Taking them in order is not enough: under
 * overload each would be read just before its deadline, and be answered just after it.
 * Times are in ns, and nothing here needs a lock.
 */
#ifndef _HOMA_POLICY_DEADLINE_H
#define _HOMA_POLICY_DEADLINE_H

#include <linux/bitops.h>
#include <linux/compiler.h>
#include <linux/math.h>
#include <linux/minmax.h>

/* This is 36 years, and leaves room to add and multiply. */
#define HOMA_MAX_DEADLINE_NS	BIT_ULL(60)

/* How long a socket's program takes to answer a request that has a deadline */
struct homa_service {
	u64 mean;
	u64 deviation;
};

/* Returns the wire's code for @time. It is up to 0.2% more, so that a server whose clock
 * runs fast does not give up before its client.
 */
static inline u16 homa_time_encode(s64 time)
{
	u64 clamped = clamp_t(s64, time, 1024, HOMA_MAX_DEADLINE_NS);
	int shift = fls64(clamped) - 11;

	return (shift << 10) + (clamped >> shift) - 1024 + 2;
}

static inline u64 homa_time_decode(u16 code)
{
	return (1024ULL + code % 1024) << min(code / 1024, 50);
}

static inline void homa_service_sample(struct homa_service *service, u64 time)
{
	u64 mean = READ_ONCE(service->mean) ?: time, deviation = READ_ONCE(service->deviation);
	u64 error = max(time, mean) - min(time, mean);

	WRITE_ONCE(service->mean, mean - mean / 8 + time / 8);
	WRITE_ONCE(service->deviation, deviation - deviation / 8 + error / 8);
}

/* The caller left after the program had worked for @time, so the answer would have taken more. */
static inline void homa_service_cut_short(struct homa_service *service, u64 time)
{
	homa_service_sample(service, max(2 * time, READ_ONCE(service->mean)));
}

/* Whether a request should let others go first. One that has hardly waited never does, since
 * it may be of a quicker kind than those that were timed.
 */
static inline bool homa_service_is_late(const struct homa_service *service, u64 arrived,
					u64 deadline, u64 now)
{
	u64 mean = READ_ONCE(service->mean), allowed = deadline - arrived;
	u64 needed = mean + mean / 4 + 4 * READ_ONCE(service->deviation);

	return now + min(needed, allowed - allowed / 8) >= deadline;
}

#endif /* _HOMA_POLICY_DEADLINE_H */
