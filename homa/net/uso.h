/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* UDP segmentation offload: a batch of plain datagrams, each with its Homa header in place.
 * NICs can cut such a batch, and BPF programs can encapsulate it.
 */
#ifndef _HOMA_NET_USO_H
#define _HOMA_NET_USO_H

#include "../msg/source.h"
#include "flow.h"

/* Each packet but the first takes a fragment for its header, and at least one more. */
#define HOMA_USO_PACKETS	((MAX_SKB_FRAGS + 1) / 2)

bool homa_uso_suits(const struct dst_entry *dst, const struct homa_flow *flow);
bool homa_uso_keeps_ticket(const struct net_device *dev);
u32 homa_uso_fill(struct sk_buff *skb, struct homa_cursor *cursor, u32 length, u32 mss);

#endif /* _HOMA_NET_USO_H */
