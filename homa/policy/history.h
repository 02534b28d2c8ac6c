/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The set of request ids that a server has taken from one client. */
#ifndef _HOMA_HISTORY_H
#define _HOMA_HISTORY_H

#include <linux/list.h>
#include <linux/rbtree.h>

struct homa_history {
	struct rb_root streams;
	struct list_head by_use;	/* least recent first */
	u64 since;			/* nothing taken later is forgotten */
	u32 size;			/* streams and their gaps */
};

void homa_history_init(struct homa_history *history, u64 since);
void homa_history_clear(struct homa_history *history);
int homa_history_take(struct homa_history *history, u64 id, u32 max_size,
		      u64 now);
bool homa_history_has(const struct homa_history *history, u64 id);

#endif /* _HOMA_HISTORY_H */
