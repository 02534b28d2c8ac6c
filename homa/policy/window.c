// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/compiler.h>
#include <linux/math64.h>
#include <linux/minmax.h>

#include "budget.h"
#include "rate.h"
#include "window.h"

#define HOMA_FIRST_SAMPLES	4	/* grants take this long to fill a link */
#define HOMA_EPOCH_SAMPLES	256
#define HOMA_FULL_WINDOW	1024

void homa_rate_arrival(struct homa_rate *rate, u32 bytes, u32 interval, u64 now)
{
	u32 sample, sustained;

	if (!rate->start) {
		rate->start = now;
		return;
	}
	rate->bytes += bytes;
	if (now < rate->start + interval)
		return;

	/* Delayed packets arrive in a bunch, so a rate must hold for two samples. */
	sample = homa_rate_of(rate->bytes, now - rate->start);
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

/* A message of several packets has begun with @first. */
void homa_rate_train_begins(struct homa_rate *rate, const struct homa_packet *first, u64 now)
{
	if (first->offset || first->retransmit || first->incoming <= 1)
		return;
	WRITE_ONCE(rate->train, first->id);
	WRITE_ONCE(rate->train_first, first->length);
	rate->train_start = now;
	rate->train_head = first->length;
}

/* A train shows the rate even if no message is long enough to fill the link for a round
 * trip. Interrupt moderation and GRO can squeeze it, so it counts for at most twice its own
 * length in each round trip. Other traffic can stretch it, so it never lowers the rate.
 */
static void train_ends(struct homa_rate *rate, u32 bytes, u32 rtt, u64 now)
{
	u32 sample = bytes > rate->train_head && now > rate->train_start ?
		     homa_rate_of(bytes - rate->train_head, now - rate->train_start) : U32_MAX;
	u32 shown = min3(sample, rate->last_train, homa_rate_of(2 * bytes, rtt));

	WRITE_ONCE(rate->train, 0);
	rate->last_train = sample;
	if (!rtt || (!rate->best && shown < homa_rate_of(HOMA_FIRST_WINDOW, rtt)))
		return;
	rate->best_of_epoch = max(rate->best_of_epoch, shown);
	WRITE_ONCE(rate->best, max(rate->best, shown));
}

/* homa_rate_times() was true of @pkt, but another CPU may have begun a train since. A second
 * arrival that is larger than the first has waited for an interrupt, and that wait says
 * nothing of the link.
 */
void homa_rate_train_arrival(struct homa_rate *rate, const struct homa_packet *pkt, u32 rtt,
			     u64 now)
{
	u64 end = pkt->offset + pkt->length;

	if (pkt->id != rate->train)
		return;
	if (pkt->offset == rate->train_first && pkt->length > rate->train_first) {
		rate->train_start = now;
		rate->train_head = end;
	}
	if (end == pkt->incoming)
		train_ends(rate, end, rtt, now);
}

/* Nothing is expected, so the silence that follows says nothing of the link. */
void homa_rate_pause(struct homa_rate *rate)
{
	rate->start = 0;
	rate->bytes = 0;
}

/* Only new, scheduled bytes are measured, so a full link can show much less. */
bool homa_rate_saturated(const struct homa_rate *rate, u32 interval, u64 now)
{
	return rate->latest >= rate->best / 2 && rate->start &&
	       now < rate->start + 2ULL * interval;
}

/* Once per round trip, shrink by half the square of the marked share, or else
 * grow. A full core marks nearly every packet, while a small share means that
 * spraying has for a moment favoured one path, and the others have room. The first
 * marked round trip only warns, because messages that start together cause one.
 */
void homa_congestion_arrival(struct homa_congestion *congestion, u32 bytes,
			     bool marked, u32 interval, u64 now)
{
	u32 kept = HOMA_FULL_WINDOW - congestion->reduction, share;

	if (!congestion->bytes)
		congestion->start = now;
	WRITE_ONCE(congestion->bytes, congestion->bytes + bytes);
	if (marked)
		congestion->marked += bytes;
	if ((u32)now - congestion->start < interval)
		return;

	share = div_u64((u64)HOMA_FULL_WINDOW * congestion->marked,
			congestion->bytes);
	if (share && !congestion->reduction)
		kept--;
	else if (share)
		kept -= kept * share * share / HOMA_FULL_WINDOW / HOMA_FULL_WINDOW / 2;
	else
		kept += HOMA_FULL_WINDOW / 32;
	kept = clamp_t(u32, kept, HOMA_FULL_WINDOW / 64, HOMA_FULL_WINDOW);
	WRITE_ONCE(congestion->reduction, HOMA_FULL_WINDOW - kept);
	WRITE_ONCE(congestion->bytes, 0);
	congestion->marked = 0;
}

/* On a fast link, CPU time decides how often a grant is worth sending. */
static u32 batch_bytes(const struct homa_path *path)
{
	return min_t(u32, homa_bytes_in(path->rate, 2 * path->quantum), HOMA_MAX_BURST);
}

/* Grants take link time from the data that flows the other way, so fewer are better. But a
 * large one is slow to take back, which matters once there is a rival or a queue. And under
 * a tight @cap it would come out of the bytes that keep the link busy.
 */
static u32 step_quarters(const struct homa_path *path, u32 product, u32 cap)
{
	if (path->crowded)
		return 1;
	return path->lone && (!cap || cap / 2 >= product) ? 3 : 2;
}

/* The window exceeds what the measured rate needs, which lets that rate climb until the
 * link limits it. On a crowded path the excess would queue in front of short messages, so
 * it is only one small step. A nonzero @fixed overrides the size.
 */
struct homa_window homa_window(const struct homa_path *path, u32 fixed, u16 reduction)
{
	u32 product = path->rate && path->rtt ?
		      homa_bytes_in(path->rate, (u64)path->rtt + path->slack) : HOMA_FIRST_WINDOW;
	u32 mss = path->mss, spare = path->crowded ? 0 : product / 8 + 2 * mss;
	u32 quarters = step_quarters(path, product, min_not_zero(path->cap, fixed));
	u32 step = max3(2 * mss, product / 4 * quarters, batch_bytes(path));
	u32 size = fixed ?: product + spare + step;
	u32 pipe = fixed ?: max(size - step, step);

	size -= (u64)size * reduction / HOMA_FULL_WINDOW;
	size = max(size, 2 * mss);
	return (struct homa_window) { size, min(step, size / 2), mss, path->crowded, pipe };
}

/* Shrink the window to what the receiver has room for. */
void homa_window_limit(struct homa_window *window, u32 most)
{
	window->size = min(window->size, max(most, 2 * window->mss));
	window->step = min(window->step, window->size / 2);
}

/* Returns enough bytes to keep a sender busy until its first grant can arrive. On a crowded
 * path all of them would queue, and other senders keep the link busy meanwhile.
 */
u32 homa_unsched_bytes(const struct homa_path *path)
{
	if (!path->rate || !path->rtt)
		return homa_first_unsched(path->mss);
	if (path->crowded)
		return max(homa_bytes_in(path->rate, path->rtt) / 4, 2 * path->mss);
	return max(homa_bytes_in(path->rate, path->rtt) + 2 * path->mss, batch_bytes(path));
}
