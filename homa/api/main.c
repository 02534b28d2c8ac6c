// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Starts the parts of the module, and stops them in the opposite order. */
#include <linux/module.h>
#include <linux/netdevice.h>
#include <net/genetlink.h>

#include "../base/hash.h"
#include "../net/gro.h"
#include "../net/relay.h"
#include "../rpc/events.h"
#include "../rpc/store.h"
#include "../rpc/table.h"
#include "../rpc/transmit.h"
#include "api.h"

/* From now on, a namespace that we hear of is a new one. */
static bool homa_nets_known;

static int __net_init homa_net_init(struct net *net)
{
	struct homa_net *hn = homa_net(net);
	int err;

	hn->net = net;
	homa_net_trace_lineage(hn, READ_ONCE(homa_nets_known));
	homa_relay_init(hn);
	xa_init_flags(&hn->ports, XA_FLAGS_ALLOC);
	mutex_init(&hn->ports_lock);
	err = homa_metrics_init(hn);
	if (err)
		return err;
	err = homa_rpcs_init(hn);
	if (err)
		goto exit_metrics;
	err = homa_peers_init(hn);
	if (err)
		goto exit_rpcs;
	err = homa_sysctl_init(hn);
	if (err)
		goto exit_peers;
	return 0;

exit_peers:
	homa_peers_exit(hn);
exit_rpcs:
	homa_rpcs_exit(hn);
exit_metrics:
	homa_metrics_exit(hn);
	return err;
}

/* A grace period separates this from homa_net_exit(). */
static void __net_exit homa_net_pre_exit(struct net *net)
{
	homa_sysctl_exit(homa_net(net));
	homa_input_set_udp_port(homa_net(net), 0);
}

static void __net_exit homa_net_exit(struct net *net)
{
	struct homa_net *hn = homa_net(net);

	homa_relay_exit(hn);
	homa_peers_exit(hn);
	homa_rpcs_exit(hn);
	homa_metrics_exit(hn);
	xa_destroy(&hn->ports);
}

static struct pernet_operations homa_net_ops = {
	.init = homa_net_init,
	.pre_exit = homa_net_pre_exit,
	.exit = homa_net_exit,
	.id = &homa_net_id,
	.size = sizeof(struct homa_net),
};

static int homa_nets_start(void)
{
	int err = register_pernet_subsys(&homa_net_ops);

	WRITE_ONCE(homa_nets_known, true);
	return err;
}

static void homa_nets_stop(void)
{
	unregister_pernet_subsys(&homa_net_ops);
	rcu_barrier();
}

/* Adding or removing the notifier replays these events for the devices that exist. */
static int homa_device_event(struct notifier_block *block, unsigned long event,
			     void *info)
{
	struct net_device *dev = netdev_notifier_info_to_dev(info);

	if (event == NETDEV_REGISTER)
		homa_link_add(dev, homa_transmit_work, homa_grant_work);
	/* The kernel repeats this event while a device lingers, when another may have its index. */
	if (event == NETDEV_UNREGISTER && dev->reg_state != NETREG_UNREGISTERED)
		homa_link_remove(dev);
	return NOTIFY_DONE;
}

static struct notifier_block homa_device_notifier = {
	.notifier_call = homa_device_event,
};

static int homa_devices_start(void)
{
	return register_netdevice_notifier(&homa_device_notifier);
}

static void homa_devices_stop(void)
{
	unregister_netdevice_notifier(&homa_device_notifier);
}

static const struct {
	int (*start)(void);
	void (*stop)(void);
} homa_parts[] = {
	{ homa_peer_cache_init, homa_peer_cache_exit },
	{ homa_store_start, homa_store_stop },
	{ homa_policy_start, homa_policy_stop },
	{ homa_links_start, homa_links_stop },
	{ homa_nets_start, homa_nets_stop },
	{ homa_devices_start, homa_devices_stop },
	{ homa_diag_start, homa_diag_stop },
	{ homa_offload_start, homa_offload_stop },
	{ homa_input_start, homa_input_stop },
	/* Sockets come last, because nothing else may be stopped while there is one. */
	{ homa_sockets_start, homa_sockets_stop },
};

static void homa_stop(size_t started)
{
	while (started--)
		homa_parts[started].stop();
}

static int __init homa_init(void)
{
	size_t i;
	int err;

	get_random_bytes(homa_hash_secret, sizeof(homa_hash_secret));
	for (i = 0; i < ARRAY_SIZE(homa_parts); i++) {
		err = homa_parts[i].start();
		if (err) {
			homa_stop(i);
			return err;
		}
	}
	return 0;
}

static void __exit homa_exit(void)
{
	homa_stop(ARRAY_SIZE(homa_parts));
}

module_init(homa_init);
module_exit(homa_exit);

MODULE_DESCRIPTION("The Homa transport protocol");
MODULE_LICENSE("Dual BSD/GPL");
MODULE_VERSION("1.0.0");
MODULE_ALIAS_GENL_FAMILY(HOMA_GENL_NAME);
/* The last number is SOCK_DGRAM, which as an enum cannot be made a string. */
MODULE_ALIAS_NET_PF_PROTO_TYPE(PF_INET, IPPROTO_HOMA, 2);
MODULE_ALIAS_NET_PF_PROTO_TYPE(PF_INET6, IPPROTO_HOMA, 2);
