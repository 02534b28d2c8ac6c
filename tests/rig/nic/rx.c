// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The receive rings. As in most drivers, frames land in recycled half pages, and skbs are
 * built around those.
 */
#include <linux/if_vlan.h>
#include <net/page_pool/helpers.h>

#include "nic.h"

#define NIC_BUFFER_SIZE		(PAGE_SIZE / 2)
#define NIC_FIRST_BUFFER_BYTES	(SKB_WITH_OVERHEAD(NIC_BUFFER_SIZE) - NET_SKB_PAD)

/* In the control block of a frame in a ring. */
struct nic_rx_cb {
	u64 due;
};

static struct nic_rx_cb *nic_rx_cb(struct sk_buff *frame)
{
	return (struct nic_rx_cb *)frame->cb;
}

/* The caller holds the ring's lock, and the ring is not empty. */
static void request_interrupt(struct nic_rx_ring *ring)
{
	nic_vector_arm(&ring->vector, max(READ_ONCE(ring->vector.fired_at) + NIC_RX_INTERRUPT_NS,
					  nic_rx_cb(skb_peek(&ring->arrived))->due));
}

/* frame->data is at the Ethernet header. A frame that is @due later, not 0, is still on its
 * way, and so always finds room.
 */
void nic_rx_arrive(struct nic *nic, struct sk_buff *frame, u64 due)
{
	struct nic_rx_ring *ring;
	bool full;

	if (!READ_ONCE(nic->receiving)) {
		kfree_skb(frame);
		return;
	}
	nic_frame_hash(frame);
	nic_rx_cb(frame)->due = due;
	ring = &nic->rx[frame->hash % NIC_QUEUES];
	spin_lock(&ring->arrived.lock);
	full = !due && skb_queue_len(&ring->arrived) >= NIC_RING_SIZE;
	if (full) {
		ring->drops++;
	} else {
		ring->frames++;
		__skb_queue_tail(&ring->arrived, frame);
		if (!ring->vector.armed)
			request_interrupt(ring);
	}
	spin_unlock(&ring->arrived.lock);
	if (full) {
		dev_core_stats_rx_dropped_inc(nic->dev);
		kfree_skb_reason(frame, SKB_DROP_REASON_FULL_RING);
	}
}

/* Takes every frame that the cable receives. */
rx_handler_result_t nic_rx_frame(struct sk_buff **pskb)
{
	struct nic *nic = rcu_dereference((*pskb)->dev->rx_handler_data);
	struct sk_buff *frame = skb_share_check(*pskb, GFP_ATOMIC);

	/* A sender with no NIC of its own may have left the checksum undone. */
	if (!frame || (frame->ip_summed == CHECKSUM_PARTIAL && skb_checksum_help(frame))) {
		kfree_skb(frame);
		return RX_HANDLER_CONSUMED;
	}
	skb_orphan(frame);
	skb_push(frame, ETH_HLEN);
	nic_rx_arrive(nic, frame, 0);
	return RX_HANDLER_CONSUMED;
}

static struct sk_buff *next_frame(struct nic_rx_ring *ring)
{
	struct sk_buff *frame;

	nic_hardware_begin();
	spin_lock(&ring->arrived.lock);
	frame = skb_peek(&ring->arrived);
	if (frame && nic_rx_cb(frame)->due && nic_rx_cb(frame)->due > ktime_get_ns())
		frame = NULL;
	if (frame)
		__skb_unlink(frame, &ring->arrived);
	spin_unlock(&ring->arrived.lock);
	nic_hardware_end();
	return frame;
}

/* What does not fit the first buffer takes whole pages. */
static struct sk_buff *build_empty(struct nic_rx_ring *ring, unsigned int length)
{
	struct sk_buff *skb;
	unsigned int offset;
	struct page *page;

	page = page_pool_dev_alloc_frag(ring->buffers, &offset, NIC_BUFFER_SIZE);
	if (!page)
		return NULL;
	skb = napi_build_skb(page_address(page) + offset, NIC_BUFFER_SIZE);
	if (!skb) {
		page_pool_recycle_direct(ring->buffers, page);
		return NULL;
	}
	skb_mark_for_recycle(skb);
	skb_reserve(skb, NET_SKB_PAD);
	__skb_put(skb, min_t(unsigned int, length, NIC_FIRST_BUFFER_BYTES));
	for (int i = 0; skb->len < length; i++) {
		page = i < MAX_SKB_FRAGS ? page_pool_dev_alloc_pages(ring->buffers) : NULL;
		if (!page) {
			kfree_skb(skb);
			return NULL;
		}
		skb_add_rx_frag(skb, i, page, 0, min_t(unsigned int, length - skb->len, PAGE_SIZE),
				PAGE_SIZE);
	}
	return skb;
}

/* The bytes, and what a descriptor would say of them. */
static void write_frame(const struct sk_buff *frame, struct sk_buff *skb, bool check)
{
	unsigned int offset = skb_headlen(skb);

	skb_copy_bits(frame, 0, skb->data, offset);
	for (int i = 0; i < skb_shinfo(skb)->nr_frags; i++) {
		const skb_frag_t *frag = &skb_shinfo(skb)->frags[i];

		skb_copy_bits(frame, offset, skb_frag_address(frag), skb_frag_size(frag));
		offset += skb_frag_size(frag);
	}
	skb_copy_hash(skb, frame);
	__vlan_hwaccel_copy_tag(skb, frame);
	if (check)
		nic_frame_check(frame, skb);
}

static void receive(struct nic_rx_ring *ring, struct sk_buff *frame)
{
	struct sk_buff *skb = build_empty(ring, frame->len);
	struct net_device *dev = ring->vector.napi.dev;
	struct nic *nic = netdev_priv(dev);

	nic_hardware_begin();
	if (skb)
		write_frame(frame, skb, dev->features & NETIF_F_RXCSUM);
	consume_skb(frame);
	nic_hardware_end();
	if (!skb) {
		dev_core_stats_rx_dropped_inc(dev);
		return;
	}
	dev_sw_netstats_rx_add(dev, skb->len);
	skb_record_rx_queue(skb, ring - nic->rx);
	skb->protocol = eth_type_trans(skb, dev);
	napi_gro_receive(&ring->vector.napi, skb);
}

static int nic_rx_poll(struct napi_struct *napi, int budget)
{
	struct nic_rx_ring *ring = container_of(napi, struct nic_rx_ring, vector.napi);
	struct sk_buff *frame;
	int done;

	for (done = 0; done < budget && (frame = next_frame(ring)); done++)
		receive(ring, frame);
	if (done == budget || !napi_complete_done(napi, done))
		return done;

	nic_hardware_begin();
	spin_lock(&ring->arrived.lock);
	if (skb_queue_empty(&ring->arrived))
		ring->vector.armed = false;
	else
		request_interrupt(ring);
	spin_unlock(&ring->arrived.lock);
	nic_hardware_end();
	return done;
}

void nic_rx_init(struct nic *nic)
{
	for (int i = 0; i < NIC_QUEUES; i++) {
		struct nic_rx_ring *ring = &nic->rx[i];

		skb_queue_head_init(&ring->arrived);
		nic_vector_init(&ring->vector);
		netif_napi_add(nic->dev, &ring->vector.napi, nic_rx_poll);
	}
}

int nic_rx_start(struct nic *nic)
{
	struct page_pool_params params = { .pool_size = NIC_RING_SIZE, .nid = NUMA_NO_NODE };
	struct page_pool *pool;

	for (int i = 0; i < NIC_QUEUES; i++) {
		params.napi = &nic->rx[i].vector.napi;
		pool = page_pool_create(&params);
		if (IS_ERR(pool)) {
			while (i--)
				page_pool_destroy(nic->rx[i].buffers);
			return PTR_ERR(pool);
		}
		nic->rx[i].buffers = pool;
	}
	return 0;
}

/* No call of nic_rx_arrive() may still believe that the NIC is receiving. */
void nic_rx_stop(struct nic *nic)
{
	for (int i = 0; i < NIC_QUEUES; i++) {
		nic_vector_stop(&nic->rx[i].vector);
		skb_queue_purge(&nic->rx[i].arrived);
		page_pool_destroy(nic->rx[i].buffers);
	}
}
