// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The transmit rings, the wire that they share, and their completions. */
#include "nic.h"

/* In the control block of an skb on a ring's @sent list. */
struct nic_tx_cb {
	u64 report_at;
};

static struct nic_tx_cb *nic_tx_cb(struct sk_buff *skb)
{
	return (struct nic_tx_cb *)skb->cb;
}

static bool ring_is_full(const struct nic_tx_ring *ring)
{
	return skb_queue_len(&ring->waiting) + skb_queue_len(&ring->sent) >= NIC_RING_SIZE;
}

/* The first tick from @done on, or the end of the stall that hides it. Both count from the
 * NIC's opening, so that hosts do not stall in step.
 */
static u64 report_time(const struct nic *nic, u64 done)
{
	u64 tick = roundup(done - nic->opened_at, NIC_COMPLETION_NS);
	u64 period_end = roundup(tick, NIC_STALL_PERIOD_NS);

	return nic->opened_at + (period_end - tick < NIC_STALL_NS ? period_end : tick);
}

/* Like a tbf, this charges nothing for the preamble, the FCS or the gap. */
static void occupy_wire(struct nic *nic, unsigned int bytes)
{
	u32 time = bytes * BITS_PER_BYTE * NSEC_PER_USEC + nic->wire_remainder;

	if (!nic->mbps)
		return;
	nic->wire_free_at += time / nic->mbps;
	nic->wire_remainder = time % nic->mbps;
}

/* Returns the NIC that this one is back to back with, if any. */
static struct nic *far_end(const struct nic *nic)
{
	const struct net_device_ops *ops = nic->cable->netdev_ops;
	struct net_device *end = ops->ndo_get_peer_dev ? ops->ndo_get_peer_dev(nic->cable) : NULL;

	if (!end || rcu_access_pointer(end->rx_handler) != nic_rx_frame)
		return NULL;
	return rcu_dereference(end->rx_handler_data);
}

/* A frame reaches the cable as its time on the wire begins, and is done when that ends. */
static void send_frame(struct nic *nic, struct nic_tx_ring *ring, struct nic *far)
{
	struct sk_buff *skb = skb_peek(&ring->waiting), *frame;
	bool last;

	frame = nic_frame_build(skb, ring->segment++, &last);
	if (frame) {
		ring->frames++;
		ring->bytes += frame->len;
		dev_sw_netstats_tx_add(nic->dev, 1, frame->len);
		occupy_wire(nic, frame->len);
		frame->dev = nic->cable;
		if (far)
			nic_rx_arrive(far, frame, nic->wire_free_at + NIC_BACK_TO_BACK_NS);
		else
			dev_queue_xmit(frame);
	} else {
		dev_core_stats_tx_dropped_inc(nic->dev);
	}
	if (!last)
		return;
	ring->segment = 0;
	ring->udp_batches += skb_is_gso(skb) && skb_shinfo(skb)->gso_type & SKB_GSO_UDP_L4;
	__skb_unlink(skb, &ring->waiting);
	__skb_queue_tail(&ring->sent, skb);
	nic_tx_cb(skb)->report_at = report_time(nic, nic->wire_free_at);
	if (!ring->vector.armed)
		nic_vector_arm(&ring->vector, nic_tx_cb(skb)->report_at);
}

static struct nic_tx_ring *next_ring(struct nic *nic)
{
	for (int i = 0; i < NIC_QUEUES; i++) {
		struct nic_tx_ring *ring = &nic->tx[(nic->turn + i) % NIC_QUEUES];

		if (!skb_queue_empty(&ring->waiting))
			return ring;
	}
	return NULL;
}

/* An idle wire saves up no time, but a backlogged one makes up for a late timer. */
static void run_wire(struct nic *nic)
{
	u64 now = ktime_get_ns();
	struct nic_tx_ring *ring;
	struct nic *far;

	if (!nic->backlogged && nic->wire_free_at < now) {
		nic->wire_free_at = now;
		nic->wire_remainder = 0;
	}
	rcu_read_lock();
	far = far_end(nic);
	while ((ring = next_ring(nic)) && (far || nic->wire_free_at <= now)) {
		nic->turn = ring - nic->tx + 1;
		send_frame(nic, ring, far);
	}
	rcu_read_unlock();
	nic->backlogged = ring;
	if (ring)
		hrtimer_start(&nic->wire_timer, nic->wire_free_at, HRTIMER_MODE_ABS_SOFT);
}

static enum hrtimer_restart nic_wire_timer(struct hrtimer *timer)
{
	struct nic *nic = container_of(timer, struct nic, wire_timer);

	spin_lock(&nic->tx_lock);
	run_wire(nic);
	spin_unlock(&nic->tx_lock);
	return HRTIMER_NORESTART;
}

netdev_tx_t nic_start_xmit(struct sk_buff *skb, struct net_device *dev)
{
	struct nic *nic = netdev_priv(dev);
	struct nic_tx_ring *ring = &nic->tx[skb_get_queue_mapping(skb)];

	skb_tx_timestamp(skb);
	spin_lock(&nic->tx_lock);

	/* What the wire has to make up for is not owed to this skb. */
	if (nic->backlogged && nic->wire_free_at <= ktime_get_ns())
		run_wire(nic);
	__skb_queue_tail(&ring->waiting, skb);
	if (ring_is_full(ring)) {
		netif_tx_stop_queue(ring->txq);
		ring->stops++;
	}
	if (__netdev_tx_sent_queue(ring->txq, skb->len, netdev_xmit_more()) && !nic->backlogged) {
		nic_hardware_begin();
		run_wire(nic);
		nic_hardware_end();
	}
	spin_unlock(&nic->tx_lock);
	return NETDEV_TX_OK;
}

static void take_reported(struct nic *nic, struct nic_tx_ring *ring, struct sk_buff_head *list)
{
	u64 now = ktime_get_ns();
	struct sk_buff *skb;

	spin_lock(&nic->tx_lock);
	while ((skb = skb_peek(&ring->sent)) && nic_tx_cb(skb)->report_at <= now)
		__skb_queue_tail(list, __skb_dequeue(&ring->sent));
	spin_unlock(&nic->tx_lock);
}

static int nic_tx_poll(struct napi_struct *napi, int budget)
{
	struct nic_tx_ring *ring = container_of(napi, struct nic_tx_ring, vector.napi);
	struct nic *nic = netdev_priv(napi->dev);
	unsigned int count = 0, bytes = 0;
	struct sk_buff_head reported;
	struct sk_buff *skb;
	bool complete;

	/* A destructor may transmit, so none runs under the lock. */
	__skb_queue_head_init(&reported);
	take_reported(nic, ring, &reported);
	while ((skb = __skb_dequeue(&reported))) {
		count++;
		bytes += skb->len;
		napi_consume_skb(skb, budget);
	}
	netdev_tx_completed_queue(ring->txq, count, bytes);
	complete = budget && napi_complete(napi);

	spin_lock(&nic->tx_lock);
	if (!ring_is_full(ring))
		netif_tx_wake_queue(ring->txq);
	nic_hardware_begin();
	if (complete && skb_queue_empty(&ring->sent))
		ring->vector.armed = false;
	else if (complete)
		nic_vector_arm(&ring->vector, nic_tx_cb(skb_peek(&ring->sent))->report_at);
	nic_hardware_end();
	spin_unlock(&nic->tx_lock);
	return 0;
}

void nic_tx_init(struct nic *nic)
{
	spin_lock_init(&nic->tx_lock);
	hrtimer_init(&nic->wire_timer, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_SOFT);
	nic->wire_timer.function = nic_wire_timer;
	for (int i = 0; i < NIC_QUEUES; i++) {
		struct nic_tx_ring *ring = &nic->tx[i];

		ring->txq = netdev_get_tx_queue(nic->dev, i);
		__skb_queue_head_init(&ring->waiting);
		__skb_queue_head_init(&ring->sent);
		nic_vector_init(&ring->vector);
		netif_napi_add_tx(nic->dev, &ring->vector.napi, nic_tx_poll);
	}
}

/* The stack must have stopped transmitting. */
void nic_tx_stop(struct nic *nic)
{
	hrtimer_cancel(&nic->wire_timer);
	nic->backlogged = false;
	for (int i = 0; i < NIC_QUEUES; i++) {
		struct nic_tx_ring *ring = &nic->tx[i];

		nic_vector_stop(&ring->vector);
		__skb_queue_purge(&ring->waiting);
		__skb_queue_purge(&ring->sent);
		ring->segment = 0;
		netdev_tx_reset_queue(ring->txq);
	}
}
