// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The link type, and a NIC's life. It ends with its cable's. */
#include <linux/if_arp.h>
#include <linux/module.h>
#include <net/rtnetlink.h>

#include "nic.h"

#define NIC_OFFLOADS	(NETIF_F_SG | NETIF_F_HW_CSUM | NETIF_F_TSO | NETIF_F_TSO6 | \
			 NETIF_F_TSO_ECN | NETIF_F_GSO_UDP_L4)

/* Deal out CPUs to queues, or queues to CPUs, whichever there are more of. */
static int set_affinity(struct nic *nic, int queue)
{
	unsigned int hands = min_t(unsigned int, num_online_cpus(), NIC_QUEUES), n = 0;
	cpumask_var_t cpus;
	int cpu, err;

	if (!zalloc_cpumask_var(&cpus, GFP_KERNEL))
		return -ENOMEM;
	for_each_online_cpu(cpu)
		if (n++ % hands == queue % hands)
			cpumask_set_cpu(cpu, cpus);
	nic->tx[queue].vector.cpu = cpumask_first(cpus);
	nic->rx[queue].vector.cpu = cpumask_first(cpus);
	err = netif_set_xps_queue(nic->dev, cpus, queue);
	free_cpumask_var(cpus);
	return err;
}

static int nic_open(struct net_device *dev)
{
	struct nic *nic = netdev_priv(dev);
	int err;

	for (int i = 0; i < NIC_QUEUES; i++) {
		err = set_affinity(nic, i);
		if (err)
			return err;
	}
	err = nic_rx_start(nic);
	if (err)
		return err;
	for (int i = 0; i < NIC_QUEUES; i++) {
		napi_enable(&nic->tx[i].vector.napi);
		napi_enable(&nic->rx[i].vector.napi);
	}
	nic->opened_at = ktime_get_ns();
	WRITE_ONCE(nic->receiving, true);
	netif_tx_start_all_queues(dev);
	return 0;
}

static int nic_stop(struct net_device *dev)
{
	struct nic *nic = netdev_priv(dev);

	WRITE_ONCE(nic->receiving, false);
	synchronize_net();
	nic_rx_stop(nic);
	nic_tx_stop(nic);
	return 0;
}

static int nic_dev_init(struct net_device *dev)
{
	struct nic *nic = netdev_priv(dev);

	netdev_lockdep_set_classes(dev);
	nic->dev = dev;
	nic_tx_init(nic);
	nic_rx_init(nic);
	return 0;
}

static const struct net_device_ops nic_netdev_ops = {
	.ndo_init		= nic_dev_init,
	.ndo_open		= nic_open,
	.ndo_stop		= nic_stop,
	.ndo_start_xmit		= nic_start_xmit,
	.ndo_set_mac_address	= eth_mac_addr,
	.ndo_validate_addr	= eth_validate_addr,
};

static void nic_setup(struct net_device *dev)
{
	ether_setup(dev);
	dev->netdev_ops = &nic_netdev_ops;
	dev->ethtool_ops = &nic_ethtool_ops;
	dev->needs_free_netdev = true;
	dev->pcpu_stat_type = NETDEV_PCPU_STAT_TSTATS;
	dev->priv_flags &= ~IFF_TX_SKB_SHARING;
	dev->max_mtu = ETH_MAX_MTU;
	dev->hw_features = NIC_OFFLOADS | NETIF_F_RXCSUM;
	dev->vlan_features = NIC_OFFLOADS;
	dev->features = dev->hw_features | NETIF_F_RXHASH | NETIF_F_HIGHDMA;
}

static int nic_newlink(struct net *net, struct net_device *dev, struct nlattr *tb[],
		       struct nlattr *data[], struct netlink_ext_ack *extack)
{
	struct nic *nic = netdev_priv(dev);
	int err;

	if (tb[IFLA_LINK])
		nic->cable = __dev_get_by_index(net, nla_get_u32(tb[IFLA_LINK]));
	if (!nic->cable || nic->cable->type != ARPHRD_ETHER) {
		NL_SET_ERR_MSG(extack, "The link must be an Ethernet device");
		return -EINVAL;
	}
	if (dev->num_tx_queues != NIC_QUEUES || dev->num_rx_queues != NIC_QUEUES) {
		NL_SET_ERR_MSG(extack, "The number of queues is fixed");
		return -EINVAL;
	}
	if (!tb[IFLA_ADDRESS])
		eth_hw_addr_inherit(dev, nic->cable);
	if (!tb[IFLA_MTU])
		dev->mtu = nic->cable->mtu;

	err = register_netdevice(dev);
	if (err)
		return err;
	err = netdev_rx_handler_register(nic->cable, nic_rx_frame, nic);
	if (err)
		goto unregister;
	err = netdev_upper_dev_link(nic->cable, dev, extack);
	if (err)
		goto release_cable;
	return 0;

release_cable:
	netdev_rx_handler_unregister(nic->cable);
unregister:
	unregister_netdevice(dev);
	return err;
}

/* RTNL keeps the cable from being freed until the NIC has been closed too. */
static void nic_dellink(struct net_device *dev, struct list_head *head)
{
	struct nic *nic = netdev_priv(dev);

	netdev_upper_dev_unlink(nic->cable, dev);
	netdev_rx_handler_unregister(nic->cable);
	unregister_netdevice_queue(dev, head);
}

static unsigned int nic_num_queues(void)
{
	return NIC_QUEUES;
}

static struct rtnl_link_ops nic_link_ops __read_mostly = {
	.kind			= KBUILD_MODNAME,
	.priv_size		= sizeof(struct nic),
	.setup			= nic_setup,
	.newlink		= nic_newlink,
	.dellink		= nic_dellink,
	.get_num_tx_queues	= nic_num_queues,
	.get_num_rx_queues	= nic_num_queues,
};

static int nic_cable_event(struct notifier_block *block, unsigned long event, void *info)
{
	struct net_device *cable = netdev_notifier_info_to_dev(info);
	struct nic *nic;

	if (event != NETDEV_UNREGISTER || rcu_access_pointer(cable->rx_handler) != nic_rx_frame)
		return NOTIFY_DONE;
	nic = rtnl_dereference(cable->rx_handler_data);
	nic_dellink(nic->dev, NULL);
	return NOTIFY_OK;
}

static struct notifier_block nic_notifier = {
	.notifier_call = nic_cable_event,
};

static int __init nic_init(void)
{
	int err = register_netdevice_notifier(&nic_notifier);

	if (err)
		return err;
	err = rtnl_link_register(&nic_link_ops);
	if (err)
		unregister_netdevice_notifier(&nic_notifier);
	return err;
}

static void __exit nic_exit(void)
{
	rtnl_link_unregister(&nic_link_ops);
	unregister_netdevice_notifier(&nic_notifier);
}

module_init(nic_init);
module_exit(nic_exit);
MODULE_DESCRIPTION("A model of a multiqueue NIC, for tests");
MODULE_LICENSE("Dual BSD/GPL");
