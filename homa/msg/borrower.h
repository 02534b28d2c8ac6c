/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The pool space that forked workers hold in their copies of a private pool. A worker
 * that exits or is killed gives none back, and the socket outlives it. So we reclaim its
 * space when a message waits for some, or when a new worker first reads.
 *
 * A worker may have left a message for another process to release, and no piece may come
 * back twice. If that release comes after we reclaimed the piece, we ignore it. If it
 * comes before, we can no longer tell who holds what, and stop reclaiming.
 */
#ifndef _HOMA_MSG_BORROWER_H
#define _HOMA_MSG_BORROWER_H

#include <linux/mutex.h>
#include <linux/xarray.h>

#include "../policy/pool.h"

/* A record lasts until its process is dead, so that process needs no reference to it. */
struct homa_borrower {
	struct rcu_head rcu;
	struct pid *process;
	u32 total;
	u16 pieces[];			/* in each bpage */
};

struct homa_borrowers {
	struct mutex mutex;		/* for writing the next 2 */
	struct xarray records;		/* by process id */
	u32 count;

	spinlock_t *lock;		/* the socket's; for the rest, and all pieces */
	bool handed_over;
	unsigned long last_reclaim;
};

void homa_borrowers_init(struct homa_borrowers *all, spinlock_t *lock);
void homa_borrowers_free(struct homa_borrowers *all);
struct homa_borrower *homa_borrower_find(struct homa_borrowers *all);
struct homa_borrower *homa_borrower_add(struct homa_borrowers *all, struct homa_pool *pool);
bool homa_borrowers_reclaim(struct homa_borrowers *all, struct homa_pool *pool);
void homa_borrower_lend(struct homa_borrowers *all, struct homa_borrower *borrower,
			struct homa_pool *pool, u32 offset);
bool homa_borrowers_take_back(struct homa_borrowers *all, struct homa_pool *pool, u32 offset,
			      bool is_worker);

#endif /* _HOMA_MSG_BORROWER_H */
