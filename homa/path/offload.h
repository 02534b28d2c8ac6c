/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Batches: one skb with one header, standing for consecutive DATA packets. */
#ifndef _HOMA_OFFLOAD_H
#define _HOMA_OFFLOAD_H

#include <linux/hash.h>
#include <linux/skbuff.h>

/* The same in both directions, and never 0. */
static inline u32 homa_rpc_hash(u64 id)
{
	return hash_64(id | 1, 32) ?: 1;
}

int homa_offload_start(void);
void homa_offload_stop(void);

void homa_make_batch(struct sk_buff *skb, unsigned int offset, u32 mss,
		     u32 count);
u32 homa_segment_size(const struct sk_buff *skb);
void homa_defer_checksum(struct sk_buff *skb, const void *ip_header,
			 unsigned int offset, u8 protocol);

struct sk_buff *homa_udp_gro_receive(struct sock *sk, struct list_head *head,
				     struct sk_buff *skb);
int homa_udp_gro_complete(struct sock *sk, struct sk_buff *skb, int offset);

#endif /* _HOMA_OFFLOAD_H */
