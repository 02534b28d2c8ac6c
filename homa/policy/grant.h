/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The receiver's scheduler: which messages may send how much, at what priority. */
#ifndef _HOMA_GRANT_H
#define _HOMA_GRANT_H

#include <linux/atomic.h>
#include <linux/rbtree.h>

#include "window.h"

#define HOMA_MAX_GRANTS		8

/* The messages of one tenant that have yet to be granted in full. All zeros is empty. */
struct homa_ranking {
	struct rb_root by_sender;
	struct rb_root_cached by_rank;
	struct rb_root_cached by_age;
	struct rb_root_cached shaped;	/* those that have room for a grant, by age */
	u32 outstanding;
	u32 since_oldest;	/* bytes granted since the oldest had a turn */
};

/* The owner may change @ranking, @deference and @shaped while the node is not @active. */
struct homa_grant_node {
	struct homa_ranking *ranking;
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
	u8 deference;		/* the lowest goes first, whatever its size */
	bool shaped;		/* see grant.c */
	bool active;
};

/* What all the rankings of a link share. All zeros is an empty scheduler. */
struct homa_grants {
	u32 num_active;
	u32 outstanding;
	u32 pipe;		/* from the latest window */

	/* The owner sets these. */
	u32 max_outstanding;		/* 0: follow the windows */
	u8 top_priority;
	bool ignore_size;
};

struct homa_grant {
	struct homa_grant_node *node;
	u64 offset;
	u32 bytes;		/* that this adds */
	u8 priority;
};

static inline bool homa_ranking_wants(const struct homa_ranking *ranking)
{
	return rb_first_cached(&ranking->by_age) || rb_first_cached(&ranking->shaped);
}

void homa_grant_init(struct homa_grant_node *node, struct homa_ranking *ranking, atomic_t *sender,
		     u64 length, u32 unsched, u64 birth);
void homa_grant_update(struct homa_grants *grants, struct homa_grant_node *node,
		       u64 received, struct homa_window window);
void homa_grant_remove(struct homa_grants *grants, struct homa_grant_node *node);
bool homa_grant_next(struct homa_grants *grants, struct homa_ranking *ranking, u32 unused,
		     struct homa_grant *grant);
unsigned int homa_grant_plan(struct homa_grants *grants, struct homa_ranking *ranking,
			     struct homa_grant plan[HOMA_MAX_GRANTS]);

#endif /* _HOMA_GRANT_H */
