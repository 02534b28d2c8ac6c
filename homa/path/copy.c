// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Moves a message from its packets to the pool, in the reader's address space.
 *
 * After a fork each process has its own copy of a private pool, and any of them may
 * read next. So a message goes there only when it is whole. If its packets must be
 * drained before that, it is gathered in the kernel.
 */
#include "../object/buffers.h"
#include "socket.h"
#include "timer.h"

static void __user *place_of(const struct homa_rpc *rpc, u32 offset)
{
	return rpc->hsk->pool->start + rpc->rx.bpages[offset / HOMA_BPAGE_SIZE] +
	       offset % HOMA_BPAGE_SIZE;
}

static int copy_packet(struct homa_rpc *rpc, struct sk_buff *skb)
{
	u32 done, part, offset = HOMA_SKB_CB(skb)->offset;
	struct iov_iter iter;
	void __user *to;
	int err;

	if (unlikely(rpc->rx.gathered))
		return skb_copy_bits(skb, 0, rpc->rx.gathered + offset, skb->len);
	for (done = 0; done < skb->len; done += part, offset += part) {
		part = min(skb->len - done, HOMA_BPAGE_SIZE - offset % HOMA_BPAGE_SIZE);
		to = place_of(rpc, offset);
		if (skb_is_nonlinear(skb)) {
			iov_iter_ubuf(&iter, ITER_DEST, to, part);
			err = skb_copy_datagram_iter(skb, done, &iter, part);
		} else {
			err = copy_to_user(to, skb->data + done, part) ? -EFAULT : 0;
		}
		if (err)
			return err;
	}
	return 0;
}

static int copy_gathered(struct homa_rpc *rpc)
{
	struct homa_rx *rx = &rpc->rx;
	u32 offset;

	for (offset = 0; offset < rx->length; offset += HOMA_BPAGE_SIZE)
		if (copy_to_user(place_of(rpc, offset), rx->gathered + offset,
				 min_t(u32, rx->length - offset, HOMA_BPAGE_SIZE)))
			return -EFAULT;
	homa_buffers_free_gathered(rpc);
	return 0;
}

/* Part of the message went to another copy of the pool: the owner's before any child
 * had read, or one that had no memory to gather it. Its sender still has it all, and
 * will be asked for it as for any lost bytes.
 */
static void start_again(struct homa_rpc *rpc)
{
	struct homa_rx *rx = &rpc->rx;

	homa_rpc_free_packets(rpc->hsk, &rx->queue, rx->queued_truesize);
	rx->queued_truesize = 0;
	homa_ranges_fill_all(&rx->ranges);
	rx->ranges.end = 0;
	rx->received = 0;
	rx->begun = false;
	rx->restarted = true;
	rpc->heard = ktime_get_ns();
	homa_timer_probe_now(rpc);
}

/* With the RPC locked. A message's first pause is no reason to drain it yet. */
static bool should_copy(const struct homa_rx *rx, bool forked)
{
	if (rx->copying || rx->stalled || !rx->queued_truesize)
		return false;
	return !forked || rx->resumed || homa_rx_complete(rx);
}

/* Copy what has arrived, unless another reader is doing so. Any result but 0
 * leaves rx.copying set, for the caller to clear.
 */
int homa_copy_queue(struct homa_rpc *rpc, u64 view)
{
	bool forked = READ_ONCE(rpc->hsk->mapping.forked), whole;
	struct homa_rx *rx = &rpc->rx;
	struct sk_buff_head queue;
	struct sk_buff *skb;
	u32 truesize = 0;
	int err = 0;

	__skb_queue_head_init(&queue);
	spin_lock_bh(&rpc->lock);
	WRITE_ONCE(rpc->attention, false);
	if (!rx->copying && rx->queued_truesize && unlikely(rx->begun && rx->view != view))
		start_again(rpc);
	whole = homa_rx_complete(rx);
	if (should_copy(rx, forked)) {
		skb_queue_splice_init(&rx->queue, &queue);
		swap(truesize, rx->queued_truesize);
		rx->copying = true;
	}
	spin_unlock_bh(&rpc->lock);
	if (!truesize)
		return 0;

	/* Without memory to gather it in, we risk having to start again, once. */
	if (unlikely(forked) && !whole && !rx->begun && !rx->gathered) {
		rx->gathered = homa_buffers_alloc_gathered(rpc);
		if (!rx->gathered && rx->restarted)
			err = -ENOMEM;
	}
	rx->begun = !rx->gathered;
	rx->view = view;
	skb_queue_walk(&queue, skb)
		err = err ?: copy_packet(rpc, skb);
	if (unlikely(rx->gathered) && whole && !err)
		err = copy_gathered(rpc);
	local_bh_disable();
	homa_rpc_free_packets(rpc->hsk, &queue, truesize);
	local_bh_enable();
	return err ?: 1;
}
