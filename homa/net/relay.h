/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The hook at which a host that routes for a container gives each burst its ticket again. */
#ifndef _HOMA_NET_RELAY_H
#define _HOMA_NET_RELAY_H

#include "../base/namespace.h"

void homa_relay_want(struct homa_net *hn);
void homa_relay_init(struct homa_net *hn);
void homa_relay_exit(struct homa_net *hn);

#endif /* _HOMA_NET_RELAY_H */
