// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/sched/signal.h>

#include "borrower.h"

/* The calling process's record, or NULL. */
struct homa_borrower *homa_borrower_find(struct homa_sock *hsk)
{
	struct homa_borrower *borrower;

	rcu_read_lock();
	borrower = xa_load(&hsk->borrowers, current->tgid);
	if (borrower && borrower->process != task_tgid(current))
		borrower = NULL;
	rcu_read_unlock();
	return borrower;
}

static bool is_dead(const struct homa_borrower *borrower)
{
	struct task_struct *leader;
	bool dead;

	rcu_read_lock();
	leader = pid_task(borrower->process, PIDTYPE_TGID);
	dead = !leader || (READ_ONCE(leader->exit_state) && thread_group_empty(leader));
	rcu_read_unlock();
	return dead;
}

static void count_piece(struct homa_sock *hsk, struct homa_borrower *borrower, u32 index,
			int change)
{
	borrower->total += change;
	borrower->pieces[index] += change;
	hsk->pool->bpages[index].borrowed += change;
}

/* Under the socket's lock. Returns true if any space came back. */
static bool reclaim(struct homa_sock *hsk, struct homa_borrower *borrower)
{
	struct homa_pool *pool = hsk->pool;
	u32 index;

	if (!borrower->total || hsk->handed_over)
		return false;
	for (index = 0; borrower->total; index++) {
		while (borrower->pieces[index]) {
			count_piece(hsk, borrower, index, -1);
			homa_pool_take_back(pool, index << HOMA_BPAGE_SHIFT);
			pool->bpages[index].reclaimed += pool->bpages[index].reclaimed < U16_MAX;
		}
	}
	return true;
}

/* Returns true if any space came back. */
bool homa_borrowers_reclaim(struct homa_sock *hsk)
{
	struct homa_borrower *borrower;
	unsigned long tgid;
	bool freed = false;

	if (likely(!READ_ONCE(hsk->num_borrowers)) ||
	    time_in_range_open(jiffies, hsk->last_reclaim, hsk->last_reclaim + HZ / 10))
		return false;
	hsk->last_reclaim = jiffies;
	rcu_read_lock();
	xa_for_each(&hsk->borrowers, tgid, borrower)
		if (borrower->total && is_dead(borrower))
			freed |= reclaim(hsk, borrower);
	rcu_read_unlock();
	return freed;
}

static void borrower_free_rcu(struct rcu_head *rcu)
{
	struct homa_borrower *borrower = container_of(rcu, struct homa_borrower, rcu);

	put_pid(borrower->process);
	kvfree(borrower);
}

static void forget(struct homa_sock *hsk, unsigned long tgid)
{
	struct homa_borrower *borrower = xa_erase(&hsk->borrowers, tgid);

	WRITE_ONCE(hsk->num_borrowers, hsk->num_borrowers - 1);
	call_rcu(&borrower->rcu, borrower_free_rcu);
}

/* Under name_lock, for a process that has no record. NULL if memory is short. */
struct homa_borrower *homa_borrower_add(struct homa_sock *hsk)
{
	struct homa_borrower *borrower;
	unsigned long tgid;

	xa_for_each(&hsk->borrowers, tgid, borrower) {
		if (tgid == current->tgid || is_dead(borrower)) {
			spin_lock_bh(&hsk->lock);
			reclaim(hsk, borrower);
			spin_unlock_bh(&hsk->lock);
			forget(hsk, tgid);
		}
		cond_resched();
	}
	borrower = kvzalloc(struct_size(borrower, pieces, hsk->pool->num_bpages),
			    GFP_KERNEL_ACCOUNT);
	if (!borrower)
		return NULL;
	borrower->process = get_pid(task_tgid(current));
	if (xa_insert(&hsk->borrowers, current->tgid, borrower, GFP_KERNEL_ACCOUNT)) {
		borrower_free_rcu(&borrower->rcu);
		return NULL;
	}
	WRITE_ONCE(hsk->num_borrowers, hsk->num_borrowers + 1);
	WRITE_ONCE(hsk->had_borrowers, true);
	return borrower;
}

/* When no process has the socket any more. */
void homa_borrowers_free(struct homa_sock *hsk)
{
	struct homa_borrower *borrower;
	unsigned long tgid;

	xa_for_each(&hsk->borrowers, tgid, borrower)
		forget(hsk, tgid);
}

void homa_borrower_lend(struct homa_sock *hsk, struct homa_borrower *borrower, u32 offset)
{
	if (borrower->pieces[offset >> HOMA_BPAGE_SHIFT] < U16_MAX)
		count_piece(hsk, borrower, offset >> HOMA_BPAGE_SHIFT, 1);
}

/* As homa_pool_take_back(), for a socket that has borrowers. */
bool homa_borrower_take_back(struct homa_sock *hsk, u32 offset)
{
	struct homa_borrower *borrower = homa_borrower_find(hsk);
	u32 index = offset >> HOMA_BPAGE_SHIFT;
	struct homa_bpage *bpage;

	if (index >= hsk->pool->num_bpages)
		return false;
	bpage = &hsk->pool->bpages[index];
	if (borrower && borrower->pieces[index]) {
		count_piece(hsk, borrower, index, -1);
	} else if (homa_mapping_is_copy(&hsk->mapping) || bpage->lent <= bpage->borrowed) {
		/* It is not the caller's own. */
		if (bpage->reclaimed) {
			bpage->reclaimed--;
			return true;
		}
		hsk->handed_over |= bpage->lent && bpage->borrowed;
	}
	return homa_pool_take_back(hsk->pool, offset);
}
