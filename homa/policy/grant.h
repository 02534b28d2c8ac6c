/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The receiver's scheduler: which messages may send how much, at what priority. */
#ifndef _HOMA_GRANT_H
#define _HOMA_GRANT_H

#include <linux/atomic.h>
#include <linux/rbtree.h>

#include "window.h"

#define HOMA_MAX_GRANTS		8

struct homa_grant_node {
	struct rb_node by_sender;
	struct rb_node by_rank;	/* empty unless this is its sender's best */
	struct rb_node by_age;
	atomic_t *sender;	/* @outstanding, summed over the sender's messages */
	struct homa_window window;
	u64 birth;
	u64 length;
	u64 received;
	u64 granted;
	u64 rank;		/* the sort key: bytes left, roughly */
	u32 unsched;
	u32 outstanding;		/* scheduled bytes that have not arrived */
	bool active;
};

/* All zeros is an empty scheduler. */
struct homa_grants {
	struct rb_root by_sender;
	struct rb_root_cached by_rank;
	struct rb_root_cached by_age;
	u32 num_active;
	u32 outstanding;
	u32 pipe;		/* from the latest window */
	u32 since_oldest;	/* bytes granted since the oldest had a turn */

	/* The owner sets these. */
	u32 max_outstanding;		/* 0: follow the windows */
	u8 top_priority;
	bool ignore_size;
};

struct homa_grant {
	struct homa_grant_node *node;
	u64 offset;
	u8 priority;
};

void homa_grant_init(struct homa_grant_node *node, atomic_t *sender, u64 length,
		     u32 unsched, u64 birth);
void homa_grant_update(struct homa_grants *grants, struct homa_grant_node *node,
		       u64 received, struct homa_window window);
void homa_grant_remove(struct homa_grants *grants, struct homa_grant_node *node);
unsigned int homa_grant_plan(struct homa_grants *grants,
			     struct homa_grant plan[HOMA_MAX_GRANTS]);

#endif /* _HOMA_GRANT_H */
