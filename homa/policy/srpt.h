/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A queue that serves the shortest first, and the oldest now and then. */
#ifndef _HOMA_SRPT_H
#define _HOMA_SRPT_H

#include <linux/rbtree.h>

/* The oldest message gets one byte in this many. */
#define HOMA_OLDEST_SHARE	20

/* What is ranked by more than its size has that above these bits. */
#define HOMA_DEFERENCE_SHIFT	56

/* The owner sets @birth and @remaining, but not while the node is queued. */
struct homa_srpt_node {
	struct rb_node by_size;
	struct rb_node by_age;
	u64 birth;
	u64 remaining;
	bool queued;
};

/* All zeros is an empty queue. */
struct homa_srpt {
	struct rb_root_cached by_size;
	struct rb_root_cached by_age;
	u32 oldest_waits;	/* bytes for others before its next turn */
};

void homa_srpt_add(struct homa_srpt *queue, struct homa_srpt_node *node);
void homa_srpt_remove(struct homa_srpt *queue, struct homa_srpt_node *node);
struct homa_srpt_node *homa_srpt_shortest(const struct homa_srpt *queue);
struct homa_srpt_node *homa_srpt_oldest(const struct homa_srpt *queue);
struct homa_srpt_node *homa_srpt_longer(const struct homa_srpt_node *node);
struct homa_srpt_node *homa_srpt_next(const struct homa_srpt *queue);
void homa_srpt_served(struct homa_srpt *queue,
		      const struct homa_srpt_node *node, u32 bytes);

#endif /* _HOMA_SRPT_H */
