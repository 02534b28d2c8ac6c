/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Round-trip estimates, and the timeouts that follow from them. All in ns. */
#ifndef _HOMA_POLICY_RTT_H
#define _HOMA_POLICY_RTT_H

#include <linux/compiler.h>
#include <linux/minmax.h>
#include <linux/time64.h>

/* Until a peer has answered we know nothing of the path, and this suits any datacenter. */
#define HOMA_FIRST_TIMEOUT	(20 * NSEC_PER_MSEC)

/* No datacenter's round trip is longer, so it bounds what a bad sample can do. */
#define HOMA_MAX_TIMEOUT	NSEC_PER_SEC

/* A quantum is the CPU time of this many packets. What happens at most once in a quantum,
 * such as a grant or a probe, costs a few percent of a CPU on any host.
 */
#define HOMA_QUANTUM_PACKETS	64

/* All zeros means unmeasured. Readers need no lock. */
struct homa_rtt {
	u32 smoothed;
	u32 deviation;
	u32 least;
	u32 quantum;
};

void homa_rtt_sample(struct homa_rtt *rtt, u64 sample);
void homa_rtt_packet_cost(struct homa_rtt *rtt, u64 cost);
u32 homa_rtt_unloaded(const struct homa_rtt *rtt);
u32 homa_rtt_unqueued(const struct homa_rtt *rtt);
u32 homa_rtt_timeout(const struct homa_rtt *rtt);

static inline u32 homa_rtt_quantum(const struct homa_rtt *rtt)
{
	return READ_ONCE(rtt->quantum);
}

/* Returns a round trip that no late answer can inflate, or 0 if it is unmeasured. */
static inline u32 homa_rtt_shortest(const struct homa_rtt *rtt)
{
	u32 least = READ_ONCE(rtt->least);

	return least ? max(least, homa_rtt_quantum(rtt)) : 0;
}

#endif /* _HOMA_POLICY_RTT_H */
