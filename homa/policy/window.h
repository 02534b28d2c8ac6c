/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Self-tuning: from a link's measured rate to the bytes to keep in flight.
 * Rates are in bytes per millisecond and times in ns; 0 means unmeasured.
 */
#ifndef _HOMA_WINDOW_H
#define _HOMA_WINDOW_H

#include <linux/types.h>

/* Stands in for the bandwidth-delay product until that is known. */
#define HOMA_FIRST_WINDOW	24000

/* The fastest that data has lately arrived. Readers of @best need no lock. */
struct homa_rate {
	u32 best;
	u32 best_of_epoch;
	u32 latest;
	u32 samples;
	u32 bytes;
	u64 start;		/* of the current sample; 0 if there is none */
};

/* One sender's answer to ECN marks. Readers of @reduction need no lock. */
struct homa_congestion {
	u64 start;
	u32 bytes;
	u32 marked;
	u16 reduction;		/* of the window, in 1024ths */
};

struct homa_window {
	u32 size;
	u32 step;		/* the smallest grant worth a packet */
	u32 mss;
	u32 pipe;		/* fills the link; ECN marks do not reduce it */
};

void homa_rate_arrival(struct homa_rate *rate, u32 bytes, u32 rtt, u64 now);
void homa_rate_pause(struct homa_rate *rate);
bool homa_rate_saturated(const struct homa_rate *rate, u32 rtt, u64 now);

void homa_congestion_arrival(struct homa_congestion *congestion, u32 bytes,
			     bool marked, u32 rtt, u64 now);

struct homa_window homa_window(u32 rate, u32 rtt, u32 mss, u32 fixed, u16 reduction);
void homa_window_limit(struct homa_window *window, u32 most);
u32 homa_unsched_bytes(u32 rate, u32 rtt, u32 mss);

#endif /* _HOMA_WINDOW_H */
