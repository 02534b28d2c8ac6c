// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The receive rings. Checksums are left to the stack, which so notices any wrong one. */
#include "nic.h"

/* The caller holds the ring's lock. */
static void request_interrupt(struct nic_rx_ring *ring)
{
	nic_vector_arm(&ring->vector, READ_ONCE(ring->vector.fired_at) + NIC_RX_INTERRUPT_NS);
}

static void enqueue(struct nic *nic, struct sk_buff *frame)
{
	unsigned int queue = frame->hash % NIC_QUEUES;
	struct nic_rx_ring *ring = &nic->rx[queue];
	bool full;

	skb_record_rx_queue(frame, queue);
	spin_lock(&ring->arrived.lock);
	full = skb_queue_len(&ring->arrived) == NIC_RING_SIZE;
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

	/* GRO takes frames apart, so they must be ours alone. */
	if (!frame || !READ_ONCE(nic->receiving) || skb_unclone(frame, GFP_ATOMIC)) {
		kfree_skb(frame);
		return RX_HANDLER_CONSUMED;
	}
	skb_orphan(frame);
	skb_push(frame, ETH_HLEN);
	nic_frame_hash(frame);
	frame->pkt_type = PACKET_HOST;
	frame->protocol = eth_type_trans(frame, nic->dev);
	enqueue(nic, frame);
	return RX_HANDLER_CONSUMED;
}

static int nic_rx_poll(struct napi_struct *napi, int budget)
{
	struct nic_rx_ring *ring = container_of(napi, struct nic_rx_ring, vector.napi);
	struct sk_buff *frame;
	int done;

	for (done = 0; done < budget && (frame = skb_dequeue(&ring->arrived)); done++) {
		dev_sw_netstats_rx_add(napi->dev, frame->len + ETH_HLEN);
		napi_gro_receive(napi, frame);
	}
	if (done == budget || !napi_complete_done(napi, done))
		return done;

	spin_lock(&ring->arrived.lock);
	if (skb_queue_empty(&ring->arrived))
		ring->vector.armed = false;
	else
		request_interrupt(ring);
	spin_unlock(&ring->arrived.lock);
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

/* No call of nic_rx_frame() may still believe that the NIC is receiving. */
void nic_rx_stop(struct nic *nic)
{
	for (int i = 0; i < NIC_QUEUES; i++) {
		nic_vector_stop(&nic->rx[i].vector);
		skb_queue_purge(&nic->rx[i].arrived);
	}
}
