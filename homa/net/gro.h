/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Merges arriving DATA packets into batches, and registers our offloads with IP. */
#ifndef _HOMA_NET_GRO_H
#define _HOMA_NET_GRO_H

#include <linux/skbuff.h>

int homa_offload_start(void);
void homa_offload_stop(void);
struct sk_buff *homa_udp_gro_receive(struct sock *sk, struct list_head *head,
				     struct sk_buff *skb);
int homa_udp_gro_complete(struct sock *sk, struct sk_buff *skb, int offset);

#endif /* _HOMA_NET_GRO_H */
