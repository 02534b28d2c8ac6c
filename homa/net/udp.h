/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The socket that receives Homa inside UDP. */
#ifndef _HOMA_NET_UDP_H
#define _HOMA_NET_UDP_H

#include <net/udp_tunnel.h>

#include "../base/namespace.h"

void homa_udp_load(struct net *net);
int homa_udp_listen(struct homa_net *hn, u16 port, struct udp_tunnel_sock_cfg *hooks);

#endif /* _HOMA_NET_UDP_H */
