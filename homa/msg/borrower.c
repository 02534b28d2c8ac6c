// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "borrower.h"
#include "buffer.h"

void homa_borrowers_init(struct homa_borrowers *all, spinlock_t *lock)
{
	mutex_init(&all->mutex);
	xa_init(&all->records);
	all->lock = lock;
}

/* Returns the calling process's record, or NULL. */
noinline struct homa_borrower *homa_borrower_find(struct homa_borrowers *all)
{
	struct homa_borrower *borrower;

	rcu_read_lock();
	borrower = xa_load(&all->records, current->tgid);
	if (borrower && borrower->process != task_tgid(current))
		borrower = NULL;
	rcu_read_unlock();
	return borrower;
}

static bool is_dead(const struct homa_borrower *borrower)
{
	bool dead;

	rcu_read_lock();
	dead = !homa_living_leader(borrower->process);
	rcu_read_unlock();
	return dead;
}

static void count_piece(struct homa_borrower *borrower, struct homa_pool *pool, u32 index,
			int change)
{
	borrower->total += change;
	borrower->pieces[index] += change;
	pool->bpages[index].borrowed += change;
}

static bool reclaim(struct homa_borrowers *all, struct homa_borrower *borrower,
		    struct homa_pool *pool)
{
	u32 index;

	lockdep_assert_held(all->lock);
	if (!borrower->total || all->handed_over)
		return false;
	for (index = 0; borrower->total; index++) {
		while (borrower->pieces[index]) {
			count_piece(borrower, pool, index, -1);
			homa_pool_take_back(pool, index << HOMA_BPAGE_SHIFT);
			pool->bpages[index].reclaimed += pool->bpages[index].reclaimed < U16_MAX;
		}
	}
	return true;
}

/* Look for dead workers, at most ten times a second. Returns true if space came back. */
noinline bool homa_borrowers_reclaim(struct homa_borrowers *all, struct homa_pool *pool)
{
	struct homa_borrower *borrower;
	unsigned long tgid;
	bool freed = false;

	lockdep_assert_held(all->lock);
	if (likely(!READ_ONCE(all->count)) ||
	    time_in_range_open(jiffies, all->last_reclaim, all->last_reclaim + HZ / 10))
		return false;
	all->last_reclaim = jiffies;
	rcu_read_lock();
	xa_for_each(&all->records, tgid, borrower)
		if (borrower->total && is_dead(borrower))
			freed |= reclaim(all, borrower, pool);
	rcu_read_unlock();
	return freed;
}

static void borrower_free_rcu(struct rcu_head *rcu)
{
	struct homa_borrower *borrower = container_of(rcu, struct homa_borrower, rcu);

	put_pid(borrower->process);
	kvfree(borrower);
}

static void forget(struct homa_borrowers *all, unsigned long tgid)
{
	struct homa_borrower *borrower = xa_erase(&all->records, tgid);

	WRITE_ONCE(all->count, all->count - 1);
	call_rcu(&borrower->rcu, borrower_free_rcu);
}

/* Add a record for the calling process, which has none. Returns NULL if memory is short. */
noinline struct homa_borrower *homa_borrower_add(struct homa_borrowers *all, struct homa_pool *pool)
{
	struct homa_borrower *borrower;
	unsigned long tgid;

	lockdep_assert_held(&all->mutex);
	xa_for_each(&all->records, tgid, borrower) {
		if (tgid == current->tgid || is_dead(borrower)) {
			spin_lock_bh(all->lock);
			reclaim(all, borrower, pool);
			spin_unlock_bh(all->lock);
			forget(all, tgid);
		}
		cond_resched();
	}
	borrower = kvzalloc(struct_size(borrower, pieces, pool->num_bpages), GFP_KERNEL_ACCOUNT);
	if (!borrower)
		return NULL;
	borrower->process = get_pid(task_tgid(current));
	if (xa_insert(&all->records, current->tgid, borrower, GFP_KERNEL_ACCOUNT)) {
		borrower_free_rcu(&borrower->rcu);
		return NULL;
	}
	WRITE_ONCE(all->count, all->count + 1);
	return borrower;
}

/* No process has the socket any more, so this needs no mutex. */
void homa_borrowers_free(struct homa_borrowers *all)
{
	struct homa_borrower *borrower;
	unsigned long tgid;

	xa_for_each(&all->records, tgid, borrower)
		forget(all, tgid);
}

noinline void homa_borrower_lend(struct homa_borrowers *all, struct homa_borrower *borrower,
				 struct homa_pool *pool, u32 offset)
{
	lockdep_assert_held(all->lock);
	if (borrower->pieces[offset >> HOMA_BPAGE_SHIFT] < U16_MAX)
		count_piece(borrower, pool, offset >> HOMA_BPAGE_SHIFT, 1);
}

/* This stands in for homa_pool_take_back() once a worker has read from the socket. */
noinline bool homa_borrowers_take_back(struct homa_borrowers *all, struct homa_pool *pool,
				       u32 offset, bool is_worker)
{
	struct homa_borrower *borrower = homa_borrower_find(all);
	u32 index = offset >> HOMA_BPAGE_SHIFT;
	struct homa_bpage *bpage;

	lockdep_assert_held(all->lock);
	if (index >= pool->num_bpages)
		return false;
	bpage = &pool->bpages[index];
	if (borrower && borrower->pieces[index]) {
		count_piece(borrower, pool, index, -1);
	} else if (is_worker || bpage->lent <= bpage->borrowed) {
		/* The piece was lent to another process. */
		if (bpage->reclaimed) {
			bpage->reclaimed--;
			return true;
		}
		all->handed_over |= bpage->lent && bpage->borrowed;
	}
	return homa_pool_take_back(pool, offset);
}
