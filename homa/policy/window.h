/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Self-tuning: from a link's measured rate to the bytes to keep in flight.
 * Rates are in bytes per millisecond and times in ns; 0 means unmeasured.
 */
#ifndef _HOMA_WINDOW_H
#define _HOMA_WINDOW_H

#include <linux/minmax.h>

#include "rtt.h"
#include "wire.h"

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

	/* A train is the unscheduled bytes of one message, which leave back to back. */
	u64 train;		/* its id; readable without a lock */
	u32 train_first;	/* the length of its first arrival; likewise */
	u32 train_head;		/* the bytes that had arrived by @train_start */
	u64 train_start;
	u32 last_train;		/* its rate */
};

/* One sender's answer to ECN marks. Readers of @reduction and @bytes need no lock. */
struct homa_congestion {
	u32 start;		/* a wrap at worst makes one interval longer */
	u32 bytes;
	u32 marked;
	u16 reduction;		/* of the window, in 1024ths */
};

struct homa_window {
	u32 size;
	u32 step;		/* the smallest grant worth a packet */
	u16 mss;
	bool crowded;
	u32 pipe;		/* fills the link; ECN marks do not reduce it */
};

/* What a window is sized from */
struct homa_path {
	u32 rate;
	u32 rtt;
	u32 quantum;
	u32 mss;
	u32 slack;		/* grants are late by this much */
	u32 cap;		/* on what is granted and not received, or 0 */
	bool crowded;		/* others share the link, and priorities do not part them */
	bool lone;		/* no rival sender and no ECN mark lately */
};

void homa_rate_arrival(struct homa_rate *rate, u32 bytes, u32 interval, u64 now);
void homa_rate_train_begins(struct homa_rate *rate, const struct homa_packet *first, u64 now);
void homa_rate_train_arrival(struct homa_rate *rate, const struct homa_packet *pkt, u32 rtt,
			     u64 now);
void homa_rate_pause(struct homa_rate *rate);
bool homa_rate_saturated(const struct homa_rate *rate, u32 interval, u64 now);

void homa_congestion_arrival(struct homa_congestion *congestion, u32 bytes,
			     bool marked, u32 interval, u64 now);

/* Whether @pkt is the second or last of the train that is being timed, and in order */
static inline bool homa_rate_times(const struct homa_rate *rate, const struct homa_packet *pkt,
				   u64 received)
{
	return pkt->id == READ_ONCE(rate->train) && pkt->offset == received && !pkt->retransmit &&
	       (received == READ_ONCE(rate->train_first) ||
		received + pkt->length == pkt->incoming);
}

/* Unmarked bytes matter only once some have been marked. */
static inline bool homa_congestion_counts(const struct homa_congestion *congestion, bool marked)
{
	return marked || READ_ONCE(congestion->reduction) || READ_ONCE(congestion->bytes);
}

static inline u32 homa_first_unsched(u32 mss)
{
	return max_t(u32, HOMA_FIRST_WINDOW, 2 * mss);
}

/* Returns the time over which arrivals are counted, or 0 if the round trip is unknown. */
static inline u32 homa_sample_interval(const struct homa_rtt *rtt)
{
	u32 unloaded = homa_rtt_unloaded(rtt);

	return unloaded ? max(unloaded, homa_rtt_quantum(rtt)) : 0;
}

struct homa_window homa_window(const struct homa_path *path, u32 fixed, u16 reduction);
void homa_window_limit(struct homa_window *window, u32 most);
u32 homa_unsched_bytes(const struct homa_path *path);

#endif /* _HOMA_WINDOW_H */
