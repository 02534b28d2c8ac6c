/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A batch is one skb with one header, which stands for consecutive DATA packets. */
#ifndef _HOMA_NET_GSO_H
#define _HOMA_NET_GSO_H

#include "flow.h"

#define HOMA_DATA_HLEN sizeof(struct homa_data_hdr)

/* The most for homa_alloc_head() */
#define HOMA_MAX_LEAN_HEAD 1024

static inline bool homa_is_native(const struct homa_data_hdr *h)
{
	return h->common.flags & HOMA_FLAG_CHECKSUM;
}

struct sk_buff *homa_alloc_head(unsigned int size);
void homa_make_batch(struct sk_buff *skb, unsigned int offset, u32 mss, u32 count);
u32 homa_segment_size(const struct sk_buff *skb);
void homa_defer_checksum(struct sk_buff *skb, const void *ip_header,
			 unsigned int offset, u8 protocol);
struct sk_buff *homa_gso_segment(struct sk_buff *skb, netdev_features_t features);

#endif /* _HOMA_NET_GSO_H */
