// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <net/xfrm.h>

#include "sink.h"

/* A message may have this many gaps, but only one for each HOMA_BYTES_PER_GAP. */
#define HOMA_MAX_GAPS		512
#define HOMA_BYTES_PER_GAP	512

/* While a thread waits for a message, it may queue this much past all limits. */
#define HOMA_AWAITED_TRUESIZE	SZ_2M

/* Bytes that we granted may exceed SO_RCVBUF by this much, as dropping them is waste. */
#define HOMA_GRANTED_SLACK	SZ_2M

/* A message with its own buffer pauses when this much of it waits for a reader. */
#define HOMA_UNCOPIED_TRUESIZE	SZ_4M

/* The data of a queued skb starts at the payload, which belongs at this offset. */
#define offset_of_payload(skb)	(*(u64 *)(skb)->cb)

static struct homa_charges *charges_of(const struct homa_sink *sink)
{
	return sink->space.inbox->charges;
}

/* Find a place for the whole message. Returns false if it has to wait for pool space. */
bool homa_sink_begin(struct homa_sink *sink, u64 length, bool one_packet, bool private)
{
	lockdep_assert_held(sink->lock);
	sink->length = length;
	sink->space.one_packet = one_packet;
	if (unlikely(sink->buffer))
		return true;
	if (unlikely(length > READ_ONCE(sink->space.inbox->offer_above))) {
		sink->state = HOMA_SINK_STALLED;
		sink->offer = HOMA_OFFER_DUE;
		return true;
	}
	sink->space.length = length;
	sink->space.private = private;
	sink->state = homa_space_claim(&sink->space) ? HOMA_SINK_FLOWING : HOMA_SINK_STALLED;
	return sink->state == HOMA_SINK_FLOWING;
}

/* Under memory pressure we queue only what a reader is sure to drain. That is true of a
 * message that a thread is waiting for, and never of a stalled one. Any other message
 * pauses, though later if a reader has come for it before. Even at the limit, each visit
 * of a reader lets one more packet in, so that there is always progress.
 */
static bool may_queue(struct homa_sink *sink, u64 offset, bool awaited, bool granted)
{
	enum homa_pressure pressure = homa_pressure(charges_of(sink), 0);
	bool favoured = sink->resumed || sink->space.one_packet;

	lockdep_assert_held(sink->lock);
	if (likely(pressure == HOMA_PRESSURE_NONE))
		return true;
	/* Without its head, a message would never be offered. */
	if (offset < HOMA_HEAD_BYTES && homa_sink_lacks_head(sink))
		return pressure < HOMA_PRESSURE_FULL;
	if (sink->state == HOMA_SINK_STALLED || homa_sink_complete(sink))
		return false;
	if (awaited && sink->queued_truesize < HOMA_AWAITED_TRUESIZE)
		return true;
	if (!favoured || pressure >= HOMA_PRESSURE_SEVERE)
		sink->state = HOMA_SINK_PAUSED;
	if (granted)
		pressure = homa_pressure(charges_of(sink), HOMA_GRANTED_SLACK);
	return pressure < (favoured ? HOMA_PRESSURE_FULL : HOMA_PRESSURE_SEVERE) ||
	       xchg(&sink->space.inbox->invited, 0);
}

/* Queue a DATA packet, whose payload belongs at @offset. The sink owns it if accepted. */
enum homa_counter homa_sink_add(struct homa_sink *sink, struct sk_buff *skb, u64 offset,
				bool awaited, bool granted, u64 now)
{
	u32 max_gaps = min_t(u64, HOMA_MAX_GAPS, sink->length / HOMA_BYTES_PER_GAP + 1);
	u64 end = offset + skb->len - sizeof(struct homa_data_hdr);
	int added;

	lockdep_assert_held(sink->lock);
	if (!may_queue(sink, offset, awaited, granted))
		return HOMA_C_queue_limit_drops;
	if (!homa_charge_memcg(charges_of(sink), skb->truesize))
		return HOMA_C_no_memory_drops;
	added = homa_ranges_add(&sink->ranges, offset, end, max_gaps, now);
	if (added <= 0) {
		homa_charge_memcg(charges_of(sink), -skb->truesize);
		return added ? HOMA_C_gap_limit_drops : HOMA_C_packet_discards;
	}

	/* The skb may wait for a long time, so it lets go of everything that it points to. */
	skb_orphan(skb);
	skb_dst_drop(skb);
	secpath_reset(skb);
	nf_reset_ct(skb);
	skb->dev = NULL;
	__skb_pull(skb, sizeof(struct homa_data_hdr));
	offset_of_payload(skb) = offset;
	__skb_queue_tail(&sink->queue, skb);
	sink->queued_truesize += skb->truesize;
	homa_charge_unread(charges_of(sink), skb->truesize);

	sink->received += added;
	if (sink->received == sink->length && sink->state != HOMA_SINK_STALLED) {
		sink->state = HOMA_SINK_FLOWING;
		homa_space_filled(&sink->space);
	} else if (sink->buffer && sink->queued_truesize >= HOMA_UNCOPIED_TRUESIZE) {
		sink->state = HOMA_SINK_PAUSED;
	}
	return HOMA_ACCEPTED;
}

/* Nothing of an offered message has been copied, so its head is still in the queue. */
void homa_sink_read_head(const struct homa_sink *sink, u8 *head)
{
	u32 length = homa_sink_head_length(sink);
	struct sk_buff *skb;

	lockdep_assert_held(sink->lock);
	skb_queue_walk(&sink->queue, skb)
		if (offset_of_payload(skb) < length)
			skb_copy_bits(skb, 0, head + offset_of_payload(skb),
				      min_t(u32, skb->len, length - offset_of_payload(skb)));
}

static void free_packets(struct homa_sink *sink, struct sk_buff_head *queue, u32 truesize)
{
	struct sk_buff *skb;

	lockdep_assert_in_softirq();
	while ((skb = __skb_dequeue(queue)))
		napi_consume_skb(skb, 1);
	homa_charge_unread(charges_of(sink), -truesize);
	homa_charge_memcg(charges_of(sink), -truesize);
}

/* Drop the queued packets and the record of gaps. */
void homa_sink_purge(struct homa_sink *sink)
{
	lockdep_assert_held(sink->lock);
	homa_ranges_fill_all(&sink->ranges);
	if (sink->queued_truesize)
		free_packets(sink, &sink->queue, sink->queued_truesize);
	sink->queued_truesize = 0;
}

/* Part of the message may be in a copy of the pool that is not this reader's @view: the
 * owner's, from before any child had read, or one whose process had no memory to gather
 * it. If so, forget all of it and return true. Its sender still has it.
 */
bool homa_sink_restart(struct homa_sink *sink, u64 view)
{
	lockdep_assert_held(sink->lock);
	if (sink->copying || likely(!sink->begun || sink->view == view) || !sink->queued_truesize)
		return false;
	homa_sink_purge(sink);
	sink->ranges.end = 0;
	sink->received = 0;
	sink->begun = false;
	sink->restarted = true;
	return true;
}

/* Take the queued packets, if there is a point in copying them now. The caller then calls
 * homa_sink_copy(), and clears @sink->copying when it next has the lock.
 */
bool homa_sink_take(struct homa_sink *sink, struct homa_copy *copy)
{
	lockdep_assert_held(sink->lock);
	if (sink->copying || sink->state == HOMA_SINK_STALLED || !sink->queued_truesize)
		return false;
	copy->whole = homa_sink_complete(sink);
	copy->gather = !copy->whole && !sink->buffer &&
		       READ_ONCE(sink->space.inbox->mapping.forked);
	/* Gathering costs a copy, so a message's first pause is not yet a reason for it. */
	if (copy->gather && !sink->resumed)
		return false;
	__skb_queue_head_init(&copy->queue);
	skb_queue_splice_init(&sink->queue, &copy->queue);
	copy->truesize = sink->queued_truesize;
	sink->queued_truesize = 0;
	sink->copying = true;
	return true;
}

static void __user *place_of(const struct homa_sink *sink, u32 offset)
{
	return sink->space.inbox->pool->start + sink->space.bpages[offset / HOMA_BPAGE_SIZE] +
	       offset % HOMA_BPAGE_SIZE;
}

/* Copy all of @skb but its frag_list. Returns the end of the copy, or NULL. The pages of a
 * fragment need none of the checks of copy_to_user(), which cost as much as copying a packet.
 */
static void __user *copy_own_bytes(const struct sk_buff *skb, void __user *to)
{
	const skb_frag_t *frag = skb_shinfo(skb)->frags, *end = frag + skb_shinfo(skb)->nr_frags;
	const void *from;

	if (copy_to_user(to, skb->data, skb_headlen(skb)))
		return NULL;
	for (to += skb_headlen(skb); frag < end; to += skb_frag_size(frag++)) {
		from = skb_frag_address_safe(frag);
		if (unlikely(!from || _copy_to_user(to, from, skb_frag_size(frag))))
			return NULL;
	}
	return to;
}

/* If this fails, the stack's own loop deals with the fault, unmapped fragment or nested list. */
static noinline bool copy_quickly(const struct sk_buff *skb, void __user *to)
{
	const struct sk_buff *next = skb_shinfo(skb)->frag_list;

	for (to = copy_own_bytes(skb, to); to && next; next = next->next)
		to = skb_has_frag_list(next) ? NULL : copy_own_bytes(next, to);
	return to;
}

static int copy_packet(struct homa_sink *sink, struct sk_buff *skb)
{
	u32 done, part, offset = offset_of_payload(skb);
	struct iov_iter iter;
	void __user *to;
	int err;

	if (unlikely(sink->gathered))
		return skb_copy_bits(skb, 0, sink->gathered + offset, skb->len);
	for (done = 0; done < skb->len; done += part, offset += part) {
		part = min(skb->len - done, HOMA_BPAGE_SIZE - offset % HOMA_BPAGE_SIZE);
		to = place_of(sink, offset);
		if (skb_is_nonlinear(skb)) {
			if (part == skb->len && copy_quickly(skb, to))
				return 0;
			iov_iter_ubuf(&iter, ITER_DEST, to, part);
			err = skb_copy_datagram_iter(skb, done, &iter, part);
		} else {
			/* The bounds are the skb's own, so we spare the hardened check of them. */
			err = _copy_to_user(to, skb->data + done, part) ? -EFAULT : 0;
		}
		if (err)
			return err;
	}
	return 0;
}

/* The flags make a full cgroup refuse this, rather than kill a process. */
static noinline void alloc_gathered(struct homa_sink *sink)
{
	struct homa_account *account = charges_of(sink)->account;

	if (homa_account_is_within(account, HOMA_MESSAGES))
		sink->gathered = kvzalloc(sink->length,
					  GFP_KERNEL_ACCOUNT | __GFP_RETRY_MAYFAIL | __GFP_NOWARN);
	if (sink->gathered)
		homa_account_add(account, HOMA_MESSAGES, sink->length);
}

/* Callers that may not sleep have BH disabled, and kvfree() then defers its work. */
static void free_gathered(struct homa_sink *sink)
{
	homa_account_add(charges_of(sink)->account, HOMA_MESSAGES, -(long)sink->length);
	kvfree(sink->gathered);
	sink->gathered = NULL;
}

static noinline int copy_gathered(struct homa_sink *sink)
{
	u32 offset;

	for (offset = 0; offset < sink->length; offset += HOMA_BPAGE_SIZE)
		if (copy_to_user(place_of(sink, offset), sink->gathered + offset,
				 min_t(u32, sink->length - offset, HOMA_BPAGE_SIZE)))
			return -EFAULT;
	free_gathered(sink);
	return 0;
}

static int copy_to_pool(struct homa_sink *sink, struct homa_copy *copy, u64 view)
{
	struct sk_buff *skb;
	int err = 0;

	/* With no memory to gather it in, we risk one restart, but not a second. */
	if (unlikely(copy->gather) && !sink->begun && !sink->gathered) {
		alloc_gathered(sink);
		if (!sink->gathered && sink->restarted)
			err = -ENOMEM;
	}
	sink->begun = !sink->gathered;
	sink->view = view;
	skb_queue_walk(&copy->queue, skb)
		err = err ?: copy_packet(sink, skb);
	if (unlikely(sink->gathered) && copy->whole && !err)
		err = copy_gathered(sink);
	return err;
}

static void __user *address_of(const struct homa_buffer *buffer, const struct iov_iter *iter)
{
	return buffer->iov[buffer->count - iter->nr_segs].iov_base + iter->iov_offset;
}

static noinline int copy_to_buffer(struct homa_sink *sink, struct homa_copy *copy)
{
	u64 offset = U64_MAX;
	struct iov_iter iter;
	struct sk_buff *skb;

	skb_queue_walk(&copy->queue, skb) {
		if (offset_of_payload(skb) != offset)
			homa_buffer_iter(sink->buffer, ITER_DEST, offset_of_payload(skb), &iter);
		offset = offset_of_payload(skb) + skb->len;
		if (iov_iter_single_seg_count(&iter) >= skb->len &&
		    copy_quickly(skb, address_of(sink->buffer, &iter)))
			iov_iter_advance(&iter, skb->len);
		else if (skb_copy_datagram_iter(skb, 0, &iter, skb->len))
			return -EFAULT;
	}
	return 0;
}

int homa_sink_copy(struct homa_sink *sink, struct homa_copy *copy, u64 view)
{
	int err;

	lockdep_assert_not_held(sink->lock);
	err = sink->buffer ? copy_to_buffer(sink, copy) : copy_to_pool(sink, copy, view);
	local_bh_disable();
	free_packets(sink, &copy->queue, copy->truesize);
	local_bh_enable();
	return err;
}

/* Call this with the last reference, since until then a reader may be copying. */
void homa_sink_free(struct homa_sink *sink)
{
	if (unlikely(sink->gathered))
		free_gathered(sink);
	if (unlikely(sink->buffer)) {
		kfree(sink->buffer);
		sink->buffer = NULL;
	}
	homa_space_free(&sink->space);
}
