// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <net/sch_generic.h>

#include "qdisc.h"

/* Filters send packets to its children, each of which may have a rate of its own. */
static bool has_classes(const struct Qdisc *qdisc)
{
	const struct Qdisc_class_ops *ops = qdisc ? qdisc->ops->cl_ops : NULL;

	return ops && ops->tcf_block && ops->graft;
}

static int check_qdiscs(struct net_device *dev, struct netdev_nested_priv *unused)
{
#ifdef CONFIG_NET_SCHED
	struct Qdisc *qdisc;
	int bucket;

	/* This has all but the root. */
	hash_for_each_rcu(dev->qdisc_hash, bucket, qdisc, hash)
		if (has_classes(qdisc))
			return true;
#endif
	return has_classes(rcu_dereference(dev->qdisc));
}

/* Whether the device or one below it may hold back some flows and not others. This needs RCU. */
noinline bool homa_device_has_classes(struct net_device *dev)
{
	return check_qdiscs(dev, NULL) || netdev_walk_all_lower_dev_rcu(dev, check_qdiscs, NULL);
}

/* This needs RCU too. */
bool homa_device_has_queue(struct net_device *dev)
{
	return rcu_dereference(netdev_get_tx_queue(dev, 0)->qdisc)->enqueue;
}
