// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "alarm.h"
#include "buffers.h"

/* Waiters to pass over because their peer has its share. Those further back
 * try for themselves when their alarm goes off.
 */
#define HOMA_MAX_SKIPPED	8

static struct homa_share *share_of(struct homa_rpc *rpc)
{
	return &rpc->hsk->shares[rpc->peer->serial];
}

/* Clients decide how much of the pool is touched, in every process's copy of it, and
 * that memory is the cgroup's. So unread messages get only what the cgroup can afford.
 */
static u64 room_for_unread(const struct homa_sock *hsk)
{
	u64 limit = homa_account_limit(hsk->account, HOMA_UNREAD) /
		    (READ_ONCE(hsk->num_borrowers) + 1);

	limit = max_t(u64, limit, 2 * HOMA_MAX_MESSAGE_LENGTH);
	return limit - min(limit, hsk->undelivered);
}

static bool can_afford(const struct homa_rpc *rpc)
{
	return rpc->hsk->undelivered <= HOMA_MAX_MESSAGE_LENGTH || rpc->private ||
	       rpc->rx.length <= room_for_unread(rpc->hsk);
}

/* A peer that starts messages and never finishes them gets half the pool. Both
 * counts are at least what it has, and one is too high only if it shares a record.
 * The thread that waits for a private response resumes no other message, so that
 * one must not depend on them.
 */
static bool within_share(struct homa_rpc *rpc)
{
	u32 arriving;

	if (rpc->rx.one_packet || rpc->private)
		return true;
	arriving = min_t(u32, share_of(rpc)->arriving, atomic_read(&rpc->peer->arriving));
	return !arriving ||
	       arriving <= min(homa_pool_room(rpc->hsk->pool), room_for_unread(rpc->hsk));
}

static void add_arriving(struct homa_rpc *rpc, int bytes)
{
	rpc->rx.arriving += bytes;
	share_of(rpc)->arriving += bytes;
	atomic_add(bytes, &rpc->peer->arriving);
}

static struct homa_rpc *waiter_of(struct homa_srpt_node *node)
{
	return node ? container_of(node, struct homa_rpc, rx.waiter) : NULL;
}

static struct homa_rpc *oldest_waiter(struct homa_sock *hsk)
{
	return waiter_of(homa_srpt_oldest(&hsk->stalled));
}

static void start_waiting(struct homa_rpc *rpc, u64 since)
{
	rpc->rx.waiter.birth = since;
	rpc->rx.waiter.remaining = rpc->rx.length;
	homa_srpt_add(&rpc->hsk->stalled, &rpc->rx.waiter);
	WRITE_ONCE(rpc->hsk->num_stalled, rpc->hsk->num_stalled + 1);
}

static void stop_waiting(struct homa_rpc *rpc)
{
	struct homa_sock *hsk = rpc->hsk;

	if (!rpc->rx.waiter.queued)
		return;
	if (rpc == oldest_waiter(hsk))
		homa_turn_pass(&hsk->turn);
	homa_srpt_remove(&hsk->stalled, &rpc->rx.waiter);
	WRITE_ONCE(hsk->num_stalled, hsk->num_stalled - 1);
}

/* In its turn, a message whose peer is over its share holds back only that peer. Nor
 * does it hold back a private response if the same thread may be its only reader.
 */
static bool may_place(struct homa_rpc *rpc)
{
	struct homa_rpc *oldest;

	if (!within_share(rpc))
		return false;
	if (likely(!rpc->hsk->turn.gained))
		return true;
	oldest = oldest_waiter(rpc->hsk);
	if (rpc == oldest || (rpc->private && !oldest->private))
		return true;
	return rpc->peer != oldest->peer && !within_share(oldest);
}

static void unplace(struct homa_rpc *rpc)
{
	if (!rpc->private)
		rpc->hsk->undelivered -= rpc->rx.length;
	rpc->rx.placed = false;
}

static bool place(struct homa_rpc *rpc)
{
	struct homa_sock *hsk = rpc->hsk;
	struct homa_rx *rx = &rpc->rx;

	if (!hsk->pool || !can_afford(rpc) || !homa_pool_alloc(hsk->pool, rx->length, rx->bpages))
		return false;
	if (!rpc->private)
		hsk->undelivered += rx->length;
	if (hsk->num_stalled)
		hsk->turn.overtaken += rx->length;
	stop_waiting(rpc);
	rx->placed = true;
	if (!rx->one_packet)
		add_arriving(rpc, rx->length);
	return true;
}

/* @freed says that space has just come back. */
static void serve_oldest(struct homa_sock *hsk, bool freed)
{
	struct homa_rpc *rpc = oldest_waiter(hsk);
	struct homa_turn *turn = &hsk->turn;
	bool entitled = within_share(rpc);
	u64 now = ktime_get_ns();

	if (!turn->gained && !homa_turn_is_due(turn, rpc->rx.length, now))
		return;
	if (entitled && place(rpc)) {
		__homa_alarm_set(rpc, 0);
		return;
	}
	if (!turn->gained || (freed && entitled))
		turn->gained = now;
	if (!homa_turn_is_stuck(turn, !list_empty(&hsk->ready), now)) {
		__homa_alarm_set(rpc, now + HOMA_TURN_IDLE_NS);
		return;
	}
	stop_waiting(rpc);
	start_waiting(rpc, now);
	if (entitled)
		turn->resting_until = now + HOMA_TURN_REST_NS;
}

/* We cannot lock the RPCs that get space, so their alarms tell them. */
static void admit_waiters(struct homa_sock *hsk, bool freed)
{
	struct homa_rpc *rpc, *next;
	int skipped = 0;

	if (likely(!hsk->num_stalled))
		return;
	serve_oldest(hsk, freed);
	for (rpc = waiter_of(homa_srpt_shortest(&hsk->stalled));
	     rpc && skipped < HOMA_MAX_SKIPPED; rpc = next) {
		next = waiter_of(homa_srpt_longer(&rpc->rx.waiter));
		if (!may_place(rpc))
			skipped++;
		else if (place(rpc))
			__homa_alarm_set(rpc, 0);
		else
			break;
	}
}

/* Under name_lock, for a socket that has no pool. */
int homa_buffers_create(struct homa_sock *hsk, void __user *start, u64 length)
{
	struct homa_pool *pool = homa_pool_create(start, length >> HOMA_BPAGE_SHIFT);

	if (!pool)
		return -ENOMEM;
	homa_mapping_init(&hsk->mapping, start, homa_pool_size(pool));
	spin_lock_bh(&hsk->lock);
	/* Readers without the lock use only the mapping, and its constant fields. */
	smp_store_release(&hsk->pool, pool);
	admit_waiters(hsk, true);
	spin_unlock_bh(&hsk->lock);
	return 0;
}

/* Returns false, and waits in line, if the message has no space yet. */
bool homa_buffers_claim(struct homa_rpc *rpc)
{
	struct homa_sock *hsk = rpc->hsk;
	struct homa_rx *rx = &rpc->rx;
	bool placed;

	spin_lock(&hsk->lock);
	if (!rx->placed && !(may_place(rpc) && place(rpc)) && !rx->waiter.queued)
		start_waiting(rpc, rpc->birth);
	admit_waiters(hsk, !rx->placed && homa_borrowers_reclaim(hsk));
	placed = rx->placed;
	spin_unlock(&hsk->lock);
	return placed;
}

/* No more of the message will arrive. */
void __homa_buffers_withdraw(struct homa_rpc *rpc)
{
	struct homa_sock *hsk = rpc->hsk;

	if (!rpc->rx.waiter.queued && !rpc->rx.arriving)
		return;
	stop_waiting(rpc);
	/* That brings the oldest nearer to its peer's share. */
	if (hsk->turn.gained && rpc->rx.arriving && oldest_waiter(hsk)->peer == rpc->peer)
		hsk->turn.gained = ktime_get_ns();
	add_arriving(rpc, -rpc->rx.arriving);
	admit_waiters(hsk, false);
}

void homa_buffers_filled(struct homa_rpc *rpc)
{
	if (rpc->rx.one_packet)
		return;
	spin_lock(&rpc->hsk->lock);
	__homa_buffers_withdraw(rpc);
	spin_unlock(&rpc->hsk->lock);
}

/* The calling process's record, which is NULL if it needs none, or an error. */
struct homa_borrower *homa_buffers_borrower(struct homa_sock *hsk)
{
	struct homa_borrower *borrower;

	if (likely(!homa_mapping_is_copy(&hsk->mapping)))
		return NULL;
	borrower = homa_borrower_find(hsk);
	if (borrower)
		return borrower;
	mutex_lock(&hsk->name_lock);
	borrower = homa_borrower_find(hsk) ?: homa_borrower_add(hsk);
	mutex_unlock(&hsk->name_lock);

	spin_lock_bh(&hsk->lock);
	admit_waiters(hsk, true);
	spin_unlock_bh(&hsk->lock);
	return borrower ?: ERR_PTR(-ENOMEM);
}

/* Hand the message to the application. */
void homa_buffers_lend(struct homa_rpc *rpc, struct homa_borrower *borrower,
		       struct homa_recvmsg_args *args)
{
	struct homa_sock *hsk = rpc->hsk;
	struct homa_rx *rx = &rpc->rx;
	u32 i;

	args->num_bpages = homa_pool_pieces(rx->length);
	memcpy(args->bpage_offsets, rx->bpages, sizeof(rx->bpages));
	rx->delivered = true;
	if (!homa_is_client(rpc))
		homa_sock_add_unread(hsk, -(int)sizeof(*rpc));

	spin_lock(&hsk->lock);
	homa_pool_lend(hsk->pool, rx->length, rx->bpages);
	for (i = 0; borrower && i < args->num_bpages; i++)
		homa_borrower_lend(hsk, borrower, rx->bpages[i]);
	unplace(rpc);
	__homa_rpc_unlist(rpc);
	admit_waiters(hsk, false);
	spin_unlock(&hsk->lock);
}

static bool take_back(struct homa_sock *hsk, u32 offset)
{
	if (unlikely(READ_ONCE(hsk->had_borrowers)))
		return homa_borrower_take_back(hsk, offset);
	return homa_pool_take_back(hsk->pool, offset);
}

/* Stops at the first offset that the application does not hold. */
int homa_buffers_take_back(struct homa_sock *hsk, const u32 *offsets, u32 count)
{
	u32 i = 0;

	if (!count)
		return 0;
	spin_lock_bh(&hsk->lock);
	while (i < count && hsk->pool && take_back(hsk, offsets[i]))
		i++;
	admit_waiters(hsk, i);
	spin_unlock_bh(&hsk->lock);
	if (i < count)
		return homa_error(hsk, -EINVAL, "that buffer is not in use");
	return 0;
}

/* In a system call. A full cgroup refuses this, rather than killing a process. */
u8 *homa_buffers_alloc_gathered(struct homa_rpc *rpc)
{
	struct homa_account *account = rpc->hsk->account;
	u8 *bytes;

	if (!homa_account_is_within(account, HOMA_MESSAGES))
		return NULL;
	bytes = kvzalloc(rpc->rx.length,
			 GFP_KERNEL_ACCOUNT | __GFP_RETRY_MAYFAIL | __GFP_NOWARN);
	if (bytes)
		homa_account_add(account, HOMA_MESSAGES, rpc->rx.length);
	return bytes;
}

/* Where it may not sleep, BH is disabled, and kvfree() then defers its work. */
void homa_buffers_free_gathered(struct homa_rpc *rpc)
{
	struct homa_rx *rx = &rpc->rx;

	if (likely(!rx->gathered))
		return;
	homa_account_add(rpc->hsk->account, HOMA_MESSAGES, -(long)rx->length);
	kvfree(rx->gathered);
	rx->gathered = NULL;
}

/* Only with the last reference: until then a reader may be writing there. */
void homa_buffers_free(struct homa_rpc *rpc)
{
	struct homa_sock *hsk = rpc->hsk;

	homa_buffers_free_gathered(rpc);
	if (!rpc->rx.placed)
		return;
	spin_lock_bh(&hsk->lock);
	homa_pool_free(hsk->pool, rpc->rx.length, rpc->rx.bpages);
	unplace(rpc);
	admit_waiters(hsk, true);
	spin_unlock_bh(&hsk->lock);
}
