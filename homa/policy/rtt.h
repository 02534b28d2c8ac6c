/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Round-trip estimates, and the timeouts that follow from them. All in ns. */
#ifndef _HOMA_RTT_H
#define _HOMA_RTT_H

#include <linux/time64.h>

#define HOMA_MIN_TIMEOUT	NSEC_PER_MSEC
#define HOMA_FIRST_TIMEOUT	(20 * NSEC_PER_MSEC)
#define HOMA_MAX_TIMEOUT	NSEC_PER_SEC

/* All zeros means unmeasured. Readers need no lock. */
struct homa_rtt {
	u32 smoothed;
	u32 deviation;
	u32 least;
};

void homa_rtt_sample(struct homa_rtt *rtt, u64 sample);
u32 homa_rtt_unloaded(const struct homa_rtt *rtt);
u32 homa_rtt_timeout(const struct homa_rtt *rtt);

#endif /* _HOMA_RTT_H */
