/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The bytes of an outgoing message, in pages that its skbs share. */
#ifndef _HOMA_SOURCE_H
#define _HOMA_SOURCE_H

#include <linux/bvec.h>
#include <linux/skbuff.h>

/* A source never changes once it is filled, so it is read without a lock. */
struct homa_source {
	u32 length;
	u32 count;
	struct bio_vec *many;		/* used if @few might not do */
	struct bio_vec few[2];
};

int homa_source_fill(struct homa_source *source, struct sock *sk,
		     struct iov_iter *from, u32 length);
void homa_source_free(struct homa_source *source);
void homa_source_copy(const struct homa_source *source, u32 offset,
		      u32 length, struct sk_buff *skb);
void homa_source_attach(const struct homa_source *source, u32 offset,
			u32 length, struct sk_buff *skb);

#endif /* _HOMA_SOURCE_H */
