/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Which device carries a container's packets off the host. A namespace is taken to be a guest
 * of any older one to which its devices lead. Callers hold RCU.
 */
#ifndef _HOMA_NET_OUTER_H
#define _HOMA_NET_OUTER_H

#include "flow.h"

struct net_device *homa_device_toward(struct net *net, const struct in6_addr *addr);
struct net_device *homa_outer_device(struct net_device *dev, const struct in6_addr *addr,
				     bool strict);

#endif /* _HOMA_NET_OUTER_H */
