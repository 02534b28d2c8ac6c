/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The bytes of an outgoing message, in pages that its skbs share. */
#ifndef _HOMA_MESSAGE_H
#define _HOMA_MESSAGE_H

#include <linux/bvec.h>
#include <linux/skbuff.h>

/* Never changes once it is filled, so it is read without a lock. */
struct homa_message {
	u32 length;
	u32 count;
	struct bio_vec *many;		/* used if @few might not do */
	struct bio_vec few[2];
};

int homa_message_fill(struct homa_message *message, struct sock *sk,
		      struct iov_iter *from, u32 length);
void homa_message_free(struct homa_message *message);
void homa_message_copy(const struct homa_message *message, u32 offset,
		       u32 length, struct sk_buff *skb);
void homa_message_attach(const struct homa_message *message, u32 offset,
			 u32 length, struct sk_buff *skb);

#endif /* _HOMA_MESSAGE_H */
