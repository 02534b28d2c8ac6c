// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The wire's rate, and the rings' counters. */
#include "nic.h"

static const char *const counter_names[] = {
	"tx_frames", "tx_bytes", "tx_stops", "tx_interrupts",
	"rx_frames", "rx_drops", "rx_interrupts", "tx_udp_batches",
};

static void nic_get_ethtool_stats(struct net_device *dev, struct ethtool_stats *stats, u64 *data)
{
	const struct nic *nic = netdev_priv(dev);

	for (int i = 0; i < NIC_QUEUES; i++) {
		*data++ = READ_ONCE(nic->tx[i].frames);
		*data++ = READ_ONCE(nic->tx[i].bytes);
		*data++ = READ_ONCE(nic->tx[i].stops);
		*data++ = READ_ONCE(nic->tx[i].vector.interrupts);
		*data++ = READ_ONCE(nic->rx[i].frames);
		*data++ = READ_ONCE(nic->rx[i].drops);
		*data++ = READ_ONCE(nic->rx[i].vector.interrupts);
		*data++ = READ_ONCE(nic->tx[i].udp_batches);
	}
}

static int nic_get_sset_count(struct net_device *dev, int set)
{
	return set == ETH_SS_STATS ? NIC_QUEUES * ARRAY_SIZE(counter_names) : -EOPNOTSUPP;
}

static void nic_get_strings(struct net_device *dev, u32 set, u8 *data)
{
	for (int i = 0; i < NIC_QUEUES; i++)
		for (int j = 0; j < ARRAY_SIZE(counter_names); j++)
			ethtool_sprintf(&data, "queue%d_%s", i, counter_names[j]);
}

static int nic_get_link_ksettings(struct net_device *dev, struct ethtool_link_ksettings *link)
{
	const struct nic *nic = netdev_priv(dev);

	link->base.speed = nic->mbps ?: SPEED_UNKNOWN;
	link->base.duplex = DUPLEX_FULL;
	link->base.port = PORT_OTHER;
	return 0;
}

static int nic_set_link_ksettings(struct net_device *dev,
				  const struct ethtool_link_ksettings *link)
{
	struct nic *nic = netdev_priv(dev);

	if (!ethtool_validate_speed(link->base.speed))
		return -EINVAL;
	spin_lock_bh(&nic->tx_lock);
	nic->mbps = link->base.speed == SPEED_UNKNOWN ? 0 : link->base.speed;
	nic->wire_remainder = 0;
	spin_unlock_bh(&nic->tx_lock);
	return 0;
}

const struct ethtool_ops nic_ethtool_ops = {
	.get_link		= ethtool_op_get_link,
	.get_link_ksettings	= nic_get_link_ksettings,
	.set_link_ksettings	= nic_set_link_ksettings,
	.get_sset_count		= nic_get_sset_count,
	.get_strings		= nic_get_strings,
	.get_ethtool_stats	= nic_get_ethtool_stats,
};
