// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "inbox.h"

/* We pass over this many waiters whose peers already have their share. Those further
 * back try for themselves when their alarms go off.
 */
#define HOMA_MAX_SKIPPED	8

#define space_of(node) container_of(node, struct homa_space, waiter)

void homa_inbox_init(struct homa_inbox *inbox, struct homa_charges *charges,
		     struct homa_alarms *alarms)
{
	inbox->charges = charges;
	inbox->alarms = alarms;
	inbox->lock = alarms->lock;
	homa_borrowers_init(&inbox->borrowers, inbox->lock);
	INIT_LIST_HEAD(&inbox->ready);
	INIT_LIST_HEAD(&inbox->owned);
	INIT_LIST_HEAD(&inbox->chores);
	init_waitqueue_head(&inbox->callers);
	INIT_LIST_HEAD(&inbox->later);
	inbox->limit = HOMA_MAX_MESSAGE_LENGTH;
	inbox->offer_above = HOMA_MAX_MESSAGE_LENGTH;
}

/* Clients decide how much of the pool is touched, in every process's copy of it, and
 * that memory is the cgroup's. So unread messages get only what the cgroup can afford.
 */
static u64 room_for_unread(const struct homa_inbox *inbox)
{
	u64 limit = homa_account_limit(inbox->charges->account, HOMA_UNREAD) /
		    (READ_ONCE(inbox->borrowers.count) + 1);

	limit = max_t(u64, limit, 2 * HOMA_MAX_MESSAGE_LENGTH);
	return limit - min(limit, inbox->undelivered);
}

/* A peer that starts messages and never finishes them gets half the pool. The slot's count
 * includes other peers and the sender's includes other sockets, so we take the smaller.
 * A private response is exempt, because its waiting thread will drain no other message.
 */
static bool within_share(const struct homa_space *space)
{
	struct homa_inbox *inbox = space->inbox;
	u32 arriving;

	if (space->one_packet || space->private)
		return true;
	arriving = min_t(u32, inbox->arriving[space->sender->slot],
			 atomic_read(&space->sender->arriving));
	return !arriving || arriving <= min(homa_pool_room(inbox->pool), room_for_unread(inbox));
}

static void add_arriving(struct homa_space *space, int bytes)
{
	lockdep_assert_held(space->inbox->lock);
	space->arriving += bytes;
	space->inbox->arriving[space->sender->slot] += bytes;
	atomic_add(bytes, &space->sender->arriving);
}

/* There is always a waiter during a turn. */
static noinline struct homa_space *oldest_waiter(struct homa_inbox *inbox)
{
	return space_of(homa_srpt_oldest(&inbox->stalled));
}

static void start_waiting(struct homa_inbox *inbox, struct homa_space *space)
{
	lockdep_assert_held(inbox->lock);
	space->waiter.remaining = space->length;
	homa_srpt_add(&inbox->stalled, &space->waiter);
	WRITE_ONCE(inbox->num_stalled, inbox->num_stalled + 1);
}

static void stop_waiting(struct homa_inbox *inbox, struct homa_space *space)
{
	lockdep_assert_held(inbox->lock);
	if (!space->waiter.queued)
		return;
	if (space == oldest_waiter(inbox))
		homa_turn_pass(&inbox->turn);
	homa_srpt_remove(&inbox->stalled, &space->waiter);
	WRITE_ONCE(inbox->num_stalled, inbox->num_stalled - 1);
}

/* A message that arrives in one batch needs no share. Even so it must not pass its
 * sender's earlier ones that are no longer, or a stream of them would starve those.
 */
static bool jumps_the_line(struct homa_inbox *inbox, const struct homa_space *space)
{
	const struct homa_space *first;

	lockdep_assert_held(inbox->lock);
	if (likely(!inbox->num_stalled) || !space->one_packet || space->private)
		return false;
	first = space_of(homa_srpt_shortest(&inbox->stalled));
	return first != space && first->sender == space->sender && first->length <= space->length;
}

/* During its turn the oldest message holds back all others, with two exceptions. If its
 * peer is over its share, it holds back only that peer. And a private response may pass,
 * because the thread that waits for it may be the one that would read the oldest.
 */
static bool may_place(struct homa_inbox *inbox, struct homa_space *space)
{
	struct homa_space *oldest;

	lockdep_assert_held(inbox->lock);
	if (!within_share(space) || jumps_the_line(inbox, space))
		return false;
	if (likely(!inbox->turn.gained))
		return true;
	oldest = oldest_waiter(inbox);
	if (space == oldest || (space->private && !oldest->private))
		return true;
	return space->sender != oldest->sender && !within_share(oldest);
}

static bool place(struct homa_inbox *inbox, struct homa_space *space)
{
	lockdep_assert_held(inbox->lock);
	if (inbox->undelivered > HOMA_MAX_MESSAGE_LENGTH && !space->private &&
	    space->length > room_for_unread(inbox))
		return false;
	if (!inbox->pool || !homa_pool_alloc(inbox->pool, space->length, space->bpages))
		return false;
	if (!space->private)
		inbox->undelivered += space->length;
	if (inbox->num_stalled)
		inbox->turn.overtaken += space->length;
	stop_waiting(inbox, space);
	space->placed = true;
	if (!space->one_packet)
		add_arriving(space, space->length);
	return true;
}

static void unplace(struct homa_space *space)
{
	lockdep_assert_held(space->inbox->lock);
	if (!space->private)
		space->inbox->undelivered -= space->length;
	space->placed = false;
}

static void serve_oldest(struct homa_inbox *inbox, bool freed)
{
	struct homa_space *space = oldest_waiter(inbox);
	struct homa_turn *turn = &inbox->turn;
	bool entitled = within_share(space);
	u64 now = ktime_get_ns();

	lockdep_assert_held(inbox->lock);
	if (!turn->gained && !homa_turn_is_due(turn, space->length, now))
		return;
	if (entitled && place(inbox, space)) {
		__homa_alarm_set(inbox->alarms, space->alarm, 0);
		return;
	}
	if (!turn->gained || (freed && entitled))
		turn->gained = now;
	if (!homa_turn_is_stuck(turn, !list_empty(&inbox->ready), now)) {
		__homa_alarm_set(inbox->alarms, space->alarm, now + HOMA_TURN_IDLE_NS);
		return;
	}
	stop_waiting(inbox, space);
	space->waiter.birth = now;
	start_waiting(inbox, space);
	if (entitled)
		turn->resting_until = now + HOMA_TURN_REST_NS;
}

static noinline void serve_waiters(struct homa_inbox *inbox, bool freed)
{
	struct homa_srpt_node *node, *next;
	int skipped = 0;

	lockdep_assert_held(inbox->lock);
	serve_oldest(inbox, freed);
	for (node = homa_srpt_shortest(&inbox->stalled); node && skipped < HOMA_MAX_SKIPPED;
	     node = next) {
		next = homa_srpt_longer(node);
		if (!may_place(inbox, space_of(node)))
			skipped++;
		else if (place(inbox, space_of(node)))
			__homa_alarm_set(inbox->alarms, space_of(node)->alarm, 0);
		else
			break;
	}
}

/* Give space to the waiters that now fit. @freed says that some has just come back. */
static void admit_waiters(struct homa_inbox *inbox, bool freed)
{
	if (unlikely(inbox->num_stalled))
		serve_waiters(inbox, freed);
}

/* The caller makes sure that this happens only once. */
int homa_inbox_set_pool(struct homa_inbox *inbox, void __user *start, u64 length)
{
	struct homa_pool *pool = homa_pool_create(start, length >> HOMA_BPAGE_SHIFT);

	if (!pool)
		return -ENOMEM;
	homa_mapping_init(&inbox->mapping, start, homa_pool_size(pool));
	spin_lock_bh(inbox->lock);
	/* Whoever sees the pool without the lock may use the mapping, and its size. */
	smp_store_release(&inbox->pool, pool);
	admit_waiters(inbox, true);
	spin_unlock_bh(inbox->lock);
	return 0;
}

/* Returns the calling reader's record, or NULL if it needs none, or an error. */
struct homa_borrower *homa_inbox_borrower(struct homa_inbox *inbox)
{
	struct homa_borrowers *all = &inbox->borrowers;
	struct homa_borrower *borrower;

	if (likely(!READ_ONCE(inbox->mapping.forked) || !homa_mapping_is_copy(&inbox->mapping)))
		return NULL;
	borrower = homa_borrower_find(all);
	if (borrower)
		return borrower;
	mutex_lock(&all->mutex);
	borrower = homa_borrower_find(all) ?: homa_borrower_add(all, inbox->pool);
	mutex_unlock(&all->mutex);

	spin_lock_bh(inbox->lock);
	admit_waiters(inbox, true);
	spin_unlock_bh(inbox->lock);
	return borrower ?: ERR_PTR(-ENOMEM);
}

static bool take_back(struct homa_inbox *inbox, u32 offset)
{
	if (unlikely(READ_ONCE(inbox->mapping.forked)))
		return homa_borrowers_take_back(&inbox->borrowers, inbox->pool, offset,
						homa_mapping_is_copy(&inbox->mapping));
	return homa_pool_take_back(inbox->pool, offset);
}

/* Stops at the first offset that the application does not hold. Returns how many it took. */
u32 homa_inbox_take_back(struct homa_inbox *inbox, const u32 *offsets, u32 count)
{
	u32 i = 0;

	if (!count)
		return 0;
	spin_lock_bh(inbox->lock);
	while (i < count && inbox->pool && take_back(inbox, offsets[i]))
		i++;
	admit_waiters(inbox, i);
	spin_unlock_bh(inbox->lock);
	return i;
}

/* Returns false, and waits in line, if the message has no space yet. */
bool homa_space_claim(struct homa_space *space)
{
	struct homa_inbox *inbox = space->inbox;
	bool placed;

	spin_lock(inbox->lock);
	placed = space->placed || (may_place(inbox, space) && place(inbox, space));
	if (!placed && !space->waiter.queued)
		start_waiting(inbox, space);
	admit_waiters(inbox, !placed && homa_borrowers_reclaim(&inbox->borrowers, inbox->pool));
	placed = space->placed;
	spin_unlock(inbox->lock);
	return placed;
}

/* No more of the message will arrive, so it stops counting against its sender. */
void __homa_space_withdraw(struct homa_space *space)
{
	struct homa_inbox *inbox = space->inbox;

	lockdep_assert_held(inbox->lock);
	if (!space->waiter.queued && !space->arriving)
		return;
	stop_waiting(inbox, space);
	/* If the oldest waiter has the same sender, this is progress for its turn. */
	if (inbox->turn.gained && space->arriving && oldest_waiter(inbox)->sender == space->sender)
		inbox->turn.gained = ktime_get_ns();
	add_arriving(space, -space->arriving);
	admit_waiters(inbox, false);
}

void homa_space_filled(struct homa_space *space)
{
	if (space->one_packet)
		return;
	spin_lock(space->inbox->lock);
	__homa_space_withdraw(space);
	spin_unlock(space->inbox->lock);
}

/* Hand the message to the application. */
void __homa_space_lend(struct homa_space *space, struct homa_borrower *borrower, u32 *offsets)
{
	struct homa_inbox *inbox = space->inbox;
	u32 i;

	lockdep_assert_held(inbox->lock);
	memcpy(offsets, space->bpages, sizeof(space->bpages));
	homa_pool_lend(inbox->pool, space->length, space->bpages);
	for (i = 0; borrower && i < homa_pool_pieces(space->length); i++)
		homa_borrower_lend(&inbox->borrowers, borrower, inbox->pool, space->bpages[i]);
	unplace(space);
	admit_waiters(inbox, false);
}

/* Call this only when no reader can still be writing to the space. */
void homa_space_free(struct homa_space *space)
{
	struct homa_inbox *inbox = space->inbox;

	if (!space->placed)
		return;
	spin_lock_bh(inbox->lock);
	homa_pool_free(inbox->pool, space->length, space->bpages);
	unplace(space);
	admit_waiters(inbox, true);
	spin_unlock_bh(inbox->lock);
}
