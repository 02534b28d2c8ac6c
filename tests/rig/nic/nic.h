/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A model of a multiqueue NIC, for tests. Another Ethernet device is its cable:
 *
 *	ip link add eth0 link cable0 type modelnic
 *	ethtool -s eth0 speed 25000	# Mbit/s; 0, the default, for no limit
 *	ethtool -S eth0			# counters for each ring
 *
 * Two NICs on the ends of one veth are back to back. Their frames skip the cable and wait in
 * the receive ring for their time of arrival, so that the only timers are the interrupts.
 */
#ifndef NIC_H
#define NIC_H

#include <linux/etherdevice.h>
#include <linux/ethtool.h>
#include <linux/hrtimer.h>
#include <linux/smp.h>

#include "hardware.h"

#define NIC_QUEUES		4
#define NIC_RING_SIZE		1024	/* skbs */
#define NIC_COMPLETION_NS	(32 * NSEC_PER_USEC)
#define NIC_STALL_NS		(300 * NSEC_PER_USEC)
#define NIC_STALL_PERIOD_NS	(10 * NSEC_PER_MSEC)
#define NIC_RX_INTERRUPT_NS	(8 * NSEC_PER_USEC)
#define NIC_BACK_TO_BACK_NS	(4 * NSEC_PER_USEC)

/* A ring's interrupt. The ring's lock guards @armed, which is set from the request for an
 * interrupt until a poll finds nothing more to wait for.
 */
struct nic_vector {
	struct napi_struct napi;
	struct hrtimer timer;
	call_single_data_t call;
	int cpu;
	bool armed;
	u64 fired_at;
	unsigned long interrupts;
};

/* An skb moves from @waiting to @sent, and is freed when its completion is reported. */
struct nic_tx_ring {
	struct nic_vector vector;
	struct netdev_queue *txq;
	struct sk_buff_head waiting, sent;
	unsigned int segment;		/* the next of the first waiting skb */
	unsigned long frames, bytes;
	unsigned long stops;		/* times that it was full */
	unsigned long udp_batches;	/* skbs of type SKB_GSO_UDP_L4 */
};

/* The lock of @arrived guards the whole ring. */
struct nic_rx_ring {
	struct nic_vector vector;
	struct sk_buff_head arrived;
	struct page_pool *buffers;	/* while the NIC is open */
	unsigned long frames, drops;
};

/* Times are those of ktime_get_ns(). The link to @cable holds it for the NIC's life. */
struct nic {
	struct net_device *dev, *cable;
	u64 opened_at;
	bool receiving;			/* read under RCU */
	struct nic_rx_ring rx[NIC_QUEUES];

	spinlock_t tx_lock;		/* guards all that follows; BH must be off */
	struct nic_tx_ring tx[NIC_QUEUES];
	u32 mbps;
	bool backlogged;		/* frames are waiting for @wire_timer */
	unsigned int turn;		/* the ring that the wire tries first */
	u64 wire_free_at;
	u32 wire_remainder;		/* of that time, in units of 1/@mbps ns */
	struct hrtimer wire_timer;
};

/* vector.c */
void nic_vector_init(struct nic_vector *vector);
void nic_vector_arm(struct nic_vector *vector, u64 due);
void nic_vector_stop(struct nic_vector *vector);

/* frame.c */
struct sk_buff *nic_frame_build(const struct sk_buff *skb, unsigned int segment, bool *last);
void nic_frame_hash(struct sk_buff *frame);
void nic_frame_check(const struct sk_buff *frame, struct sk_buff *skb);

/* tx.c */
void nic_tx_init(struct nic *nic);
void nic_tx_stop(struct nic *nic);
netdev_tx_t nic_start_xmit(struct sk_buff *skb, struct net_device *dev);

/* rx.c */
void nic_rx_init(struct nic *nic);
int nic_rx_start(struct nic *nic);
void nic_rx_stop(struct nic *nic);
void nic_rx_arrive(struct nic *nic, struct sk_buff *frame, u64 due);
rx_handler_result_t nic_rx_frame(struct sk_buff **pskb);

/* ethtool.c */
extern const struct ethtool_ops nic_ethtool_ops;

#endif /* NIC_H */
