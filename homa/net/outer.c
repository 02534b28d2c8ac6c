// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/inetdevice.h>
#include <net/addrconf.h>
#include <net/rtnetlink.h>

#include "outer.h"
#include "relay.h"
#include "route.h"

/* Returns NULL if @addr is local or has no route. */
struct net_device *homa_device_toward(struct net *net, const struct in6_addr *addr)
{
	struct homa_flow flow = { .daddr = *addr };
	struct net_device *dev;
	struct dst_entry *dst;

	dst = homa_route_find(net, NULL, &flow, 0, &flow.saddr);
	if (IS_ERR(dst))
		return NULL;
	dev = READ_ONCE(dst->dev);
	dst_release(dst);
	return dev->flags & IFF_LOOPBACK ? NULL : dev;
}

static struct net_device *peer_of(struct net_device *dev)
{
	return dev->netdev_ops->ndo_get_peer_dev ? dev->netdev_ops->ndo_get_peer_dev(dev) : NULL;
}

/* Returns the older namespace that has the device's peer or its lower device, if any. */
static struct net *host_of(struct net_device *dev)
{
	const struct rtnl_link_ops *ops = dev->rtnl_link_ops;
	struct net_device *peer = peer_of(dev);
	struct net *net = peer ? dev_net(peer) : NULL;

	/* A veth would want RTNL for this. */
	if (!dev->netdev_ops->ndo_get_peer_dev && ops && ops->get_link_net)
		net = ops->get_link_net(dev);
	return net && homa_net(net)->serial < homa_net(dev_net(dev))->serial ? net : NULL;
}

static bool is_gateway(struct net_device *bridge, const struct in6_addr *addr)
{
	struct in_device *in_dev = __in_dev_get_rcu(bridge);

#if IS_ENABLED(CONFIG_IPV6)
	if (!ipv6_addr_v4mapped(addr)) {
		const struct inet6_dev *idev = __in6_dev_get(bridge);

		return idev && READ_ONCE(idev->cnf.forwarding) &&
		       !READ_ONCE(idev->cnf.disable_ipv6);
	}
#endif
	return in_dev && IN_DEV_FORWARD(in_dev) && rcu_access_pointer(in_dev->ifa_list);
}

/* A bridge stands for its ports, as it does for the host's own sockets. */
static struct net_device *leave_guest(struct net_device *dev, struct net *host,
				      const struct in6_addr *addr)
{
	struct net_device *peer = peer_of(dev), *next;

	next = peer ? netdev_master_upper_dev_get_rcu(peer) :
		      dev_get_by_index_rcu(host, dev_get_iflink(dev));
	if (next && (!peer || !is_gateway(next, addr)))
		return next;
	next = homa_device_toward(host, addr);
	if (next && peer)
		homa_relay_want(homa_net(host));
	return next == peer ? NULL : next;
}

/* A guest can put devices of its own in front of its way out, or even move that elsewhere. */
static struct net_device *hidden_way_out(struct net *net, const struct in6_addr *addr)
{
	struct net_device *dev, *found = NULL;

	for_each_netdev_rcu(net, dev) {
		if (dev->dev.parent)
			return NULL;
		if (!found && host_of(dev))
			found = dev;
	}
	if (found)
		return leave_guest(found, host_of(found) ?: &init_net, addr);
	return net->user_ns == &init_user_ns ? NULL : homa_device_toward(&init_net, addr);
}

/* Returns the outermost device that packets from @dev to @addr leave by. With @strict, their
 * sender is not trusted to show the way.
 */
struct net_device *homa_outer_device(struct net_device *dev, const struct in6_addr *addr,
				     bool strict)
{
	while (!net_eq(dev_net(dev), &init_net) && !(dev->flags & IFF_LOOPBACK)) {
		struct net *host = host_of(dev);
		struct net_device *next = NULL;

		if (host)
			next = leave_guest(dev, host, addr);
		else if (strict)
			next = hidden_way_out(dev_net(dev), addr);
		/* A device may be changing namespaces, and this must still end. */
		if (!next || homa_net(dev_net(next))->serial >= homa_net(dev_net(dev))->serial)
			break;
		dev = next;
	}
	return dev;
}
