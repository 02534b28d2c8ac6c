/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What we need to know of a device's qdiscs. */
#ifndef _HOMA_NET_QDISC_H
#define _HOMA_NET_QDISC_H

#include <linux/netdevice.h>

bool homa_device_has_queue(struct net_device *dev);
bool homa_device_has_classes(struct net_device *dev);

#endif /* _HOMA_NET_QDISC_H */
