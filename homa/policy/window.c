// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/compiler.h>
#include <linux/math64.h>
#include <linux/minmax.h>
#include <linux/time64.h>

#include "window.h"
#include "wire.h"

#define HOMA_MIN_SAMPLE_NS	(100 * NSEC_PER_USEC)
#define HOMA_FIRST_SAMPLES	4	/* grants take this long to fill a link */
#define HOMA_EPOCH_SAMPLES	256
#define HOMA_FULL_WINDOW		1024

/* On a fast link, CPU time decides how often a grant is worth sending. */
#define HOMA_BATCH_NS		(250 * NSEC_PER_USEC)
#define HOMA_BATCH_BYTES	64000

static u64 sample_interval(u32 rtt)
{
	return max_t(u64, rtt, HOMA_MIN_SAMPLE_NS);
}

void homa_rate_arrival(struct homa_rate *rate, u32 bytes, u32 rtt, u64 now)
{
	u32 sample, sustained;

	if (!rate->start) {
		rate->start = now;
		return;
	}
	rate->bytes += bytes;
	if (now < rate->start + sample_interval(rtt))
		return;

	/* Delayed packets arrive in a bunch, so a rate must hold for two samples. */
	sample = div64_u64((u64)rate->bytes * NSEC_PER_MSEC, now - rate->start);
	sustained = min(sample, rate->latest);
	rate->latest = sample;
	rate->bytes = 0;
	rate->start = now;
	if (!sustained)
		return;

	rate->best_of_epoch = max(rate->best_of_epoch, sustained);
	if (++rate->samples < HOMA_FIRST_SAMPLES)
		return;
	WRITE_ONCE(rate->best, max(rate->best, rate->best_of_epoch));
	if (rate->samples % HOMA_EPOCH_SAMPLES == 0) {
		WRITE_ONCE(rate->best, rate->best_of_epoch);
		rate->best_of_epoch = 0;
	}
}

/* Nothing is expected, so the silence that follows says nothing of the link. */
void homa_rate_pause(struct homa_rate *rate)
{
	rate->start = 0;
	rate->bytes = 0;
}

/* Only new, scheduled bytes are measured, so a full link can show much less. */
bool homa_rate_saturated(const struct homa_rate *rate, u32 rtt, u64 now)
{
	return rate->latest >= rate->best / 2 && rate->start &&
	       now < rate->start + 2 * sample_interval(rtt);
}

/* Once per round trip, shrink by half the square of the marked share, or else
 * grow. A full core marks nearly every packet, while a small share means that
 * spraying has for a moment favoured one path, and the others have room.
 */
void homa_congestion_arrival(struct homa_congestion *congestion, u32 bytes,
			     bool marked, u32 rtt, u64 now)
{
	u32 kept = HOMA_FULL_WINDOW - congestion->reduction, share;

	congestion->bytes += bytes;
	if (marked)
		congestion->marked += bytes;
	if (now < congestion->start + sample_interval(rtt))
		return;

	share = div_u64((u64)HOMA_FULL_WINDOW * congestion->marked,
			congestion->bytes);
	if (share)
		kept -= kept * share * share / HOMA_FULL_WINDOW / HOMA_FULL_WINDOW / 2;
	else
		kept += HOMA_FULL_WINDOW / 32;
	kept = clamp_t(u32, kept, HOMA_FULL_WINDOW / 64, HOMA_FULL_WINDOW);
	WRITE_ONCE(congestion->reduction, HOMA_FULL_WINDOW - kept);
	congestion->start = now;
	congestion->bytes = 0;
	congestion->marked = 0;
}

static u32 bytes_in(u32 rate, u32 ns)
{
	return min_t(u64, div_u64((u64)rate * ns, NSEC_PER_MSEC),
		     4 * HOMA_WIRE_MAX_MESSAGE);
}

static u32 batch_bytes(u32 rate)
{
	return min_t(u32, bytes_in(rate, HOMA_BATCH_NS), HOMA_BATCH_BYTES);
}

/* The window exceeds what the measured rate needs, which lets that rate climb
 * until the link limits it. A nonzero @fixed overrides its size.
 */
struct homa_window homa_window(u32 rate, u32 rtt, u32 mss, u32 fixed, u16 reduction)
{
	u32 product = rate && rtt ? bytes_in(rate, rtt) : HOMA_FIRST_WINDOW;
	u32 step = max3(2 * mss, product / 2, batch_bytes(rate));
	u32 size = fixed ?: product + product / 8 + 2 * mss + step;
	u32 pipe = fixed ?: max(size - step, step);

	size -= (u64)size * reduction / HOMA_FULL_WINDOW;
	size = max(size, 2 * mss);
	return (struct homa_window) { size, min(step, size / 2), mss, pipe };
}

/* Shrink the window to what the receiver has room for. */
void homa_window_limit(struct homa_window *window, u32 most)
{
	window->size = min(window->size, max(most, 2 * window->mss));
	window->step = min(window->step, window->size / 2);
}

/* Returns enough bytes to keep a sender busy until its first grant can arrive. */
u32 homa_unsched_bytes(u32 rate, u32 rtt, u32 mss)
{
	if (!rate || !rtt)
		return max_t(u32, HOMA_FIRST_WINDOW, 2 * mss);
	return max(bytes_in(rate, rtt) + 2 * mss, batch_bytes(rate));
}
