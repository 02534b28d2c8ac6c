// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/sched/signal.h>
#include <linux/sched/stat.h>
#include <net/busy_poll.h>

#include "../rpc/cancel.h"
#include "../rpc/table.h"
#include "api.h"
#include "reader.h"

/* After this many visits that bring no event, a reader heeds its deadline and signals. */
#define HOMA_VISITS		16

int homa_release(struct homa_sock *hsk, const u32 *offsets, u32 count)
{
	if (homa_inbox_take_back(&hsk->inbox, offsets, count) < count)
		return homa_error(hsk, -EINVAL, "that buffer is not in use");
	return 0;
}

/* Check that the caller has the pool. Returns -EINVAL if the socket has none. */
int homa_reader_view(struct homa_reader *reader)
{
	struct homa_inbox *inbox = &reader->hsk->inbox;

	/* Pairs with the release in homa_inbox_set_pool(). */
	if (!smp_load_acquire(&inbox->pool))
		return homa_error(reader->hsk, -EINVAL, "SO_HOMA_RCVBUF is not set");
	if (homa_mapping_view(&inbox->mapping, &reader->view))
		return homa_error(reader->hsk, -EFAULT, "this process does not have the pool");
	if (unlikely(!READ_ONCE(inbox->wake_all) &&
		     (reader->pool_only || reader->view != inbox->mapping.owner)))
		WRITE_ONCE(inbox->wake_all, true);
	return 0;
}

static struct homa_rpc *first_owned(struct list_head *list)
{
	struct homa_rpc *rpc;

	list_for_each_entry(rpc, list, ready_node)
		if (homa_owner_is_current(&rpc->owner))
			return rpc;
	return NULL;
}

/* Returns an RPC that has a chore for the calling process or, with @events, an event. */
static noinline struct homa_rpc *find_owned(struct homa_sock *hsk, bool events)
{
	lockdep_assert_held(&hsk->lock);
	return (events ? first_owned(&hsk->inbox.owned) : NULL) ?: first_owned(&hsk->inbox.chores);
}

static bool has_any_loans(const struct homa_sock *hsk)
{
	return unlikely(atomic_read(&hsk->inbox.loans));
}

bool homa_has_own_work(struct homa_sock *hsk, bool events)
{
	bool found;

	if (!has_any_loans(hsk))
		return false;
	spin_lock_bh(&hsk->lock);
	found = find_owned(hsk, events);
	spin_unlock_bh(&hsk->lock);
	return found;
}

/* Whether the calling process has an RPC of which any of its readers may hear */
static noinline bool has_loans(struct homa_sock *hsk)
{
	struct homa_rpc *rpc;
	bool found = false;

	rcu_read_lock();
	list_for_each_entry_rcu(rpc, &hsk->rpcs, node) {
		found = homa_owner_is_current(&rpc->owner) && !homa_rpc_is_private(rpc);
		if (found)
			break;
	}
	rcu_read_unlock();
	return found;
}

/* After shutdown(), a reader stays only until its process has its buffers back. */
static bool must_leave(const struct homa_reader *reader)
{
	struct homa_sock *hsk = reader->hsk;

	if (likely(!READ_ONCE(hsk->draining)))
		return false;
	if (!READ_ONCE(hsk->shut_down))
		return homa_sock_is_drained(hsk);
	return reader->pool_only || !has_any_loans(hsk) || !has_loans(hsk);
}

/* @rpc is the private one that we wait for, or NULL for any other. */
static bool has_news(struct homa_reader *reader, struct homa_rpc *rpc)
{
	if (rpc ? READ_ONCE(rpc->attention) :
		  homa_inbox_readable(&reader->hsk->inbox) || must_leave(reader))
		return true;
	return !reader->pool_only && homa_has_own_work(reader->hsk, !rpc);
}

static u32 poll_time(const struct homa_sock *hsk)
{
#ifdef CONFIG_NET_RX_BUSY_POLL
	return READ_ONCE(hsk->inet.sk.sk_ll_usec) ?: homa_setting(hsk->hn, poll_usecs);
#else
	return homa_setting(hsk->hn, poll_usecs);
#endif
}

/* Spin for a while, but only on a CPU that nobody else wants. */
static noinline bool poll_for_news(struct homa_reader *reader, struct homa_rpc *rpc)
{
	struct sock *sk = &reader->hsk->inet.sk;
	ktime_t end = min(reader->deadline, ktime_add_us(ktime_get(), poll_time(reader->hsk)));

	while (!has_news(reader, rpc)) {
		if (need_resched() || !single_task_running() ||
		    signal_pending(current) || ktime_get() >= end)
			return false;
		if (sk_can_busy_loop(sk))
			sk_busy_loop(sk, true);
		cpu_relax();
	}
	return true;
}

/* Returns 0 if the caller should look again. It always does after a wake-up, so none is lost. */
static int wait_for_news(struct homa_reader *reader, struct homa_rpc *rpc)
{
	struct homa_sock *hsk = reader->hsk;
	wait_queue_head_t *queue = rpc ? &hsk->inbox.callers : sk_sleep(&hsk->inet.sk);
	ktime_t *deadline = &reader->deadline;
	DEFINE_WAIT(wait);

	if (has_news(reader, rpc))
		return 0;
	if (!*deadline)
		return -EAGAIN;
	if (signal_pending(current))
		return -EINTR;
	if (unlikely(poll_time(reader->hsk)) && poll_for_news(reader, rpc))
		return 0;

	if (rpc && (reader->pool_only || !has_any_loans(hsk)))
		set_current_state(TASK_INTERRUPTIBLE);
	else
		prepare_to_wait_exclusive(queue, &wait, TASK_INTERRUPTIBLE);
	if (!has_news(reader, rpc) &&
	    !schedule_hrtimeout(*deadline == KTIME_MAX ? NULL : deadline,
				HRTIMER_MODE_ABS))
		*deadline = 0;
	finish_wait(queue, &wait);
	return 0;
}

/* A large message may keep a reader busy for as long as it lasts. */
static int pause_between_visits(struct homa_reader *reader, unsigned int visits)
{
	cond_resched();
	if (reader->hurried)
		return -EAGAIN;
	if (visits < HOMA_VISITS || reader->pool_only)
		return 0;
	if (signal_pending(current))
		return -EINTR;
	return ktime_get() >= reader->deadline ? -EAGAIN : 0;
}

static struct homa_rpc *first_on(struct list_head *list)
{
	return list_first_entry_or_null(list, struct homa_rpc, ready_node);
}

static struct homa_rpc *first_ready(struct homa_sock *hsk)
{
	struct homa_rpc *rpc = first_on(&hsk->inbox.ready);

	lockdep_assert_held(&hsk->lock);
	if (rpc && unlikely(rpc->deadline)) {
		__homa_requests_put_off_late(hsk);
		rpc = first_on(&hsk->inbox.ready);
	}
	return rpc ?: first_on(&hsk->inbox.later);
}

/* With @own_first, owned RPCs get their turn however many other messages are ready. */
static struct homa_rpc *take_ready(struct homa_reader *reader, bool own_first)
{
	struct homa_sock *hsk = reader->hsk;
	struct homa_inbox *inbox = &hsk->inbox;
	bool owned = !reader->pool_only && has_any_loans(hsk);
	struct homa_rpc *rpc = NULL;

	if (!homa_inbox_readable(inbox) && !owned)
		return NULL;
	spin_lock_bh(&hsk->lock);
	if (unlikely(owned) && (own_first || !homa_inbox_readable(inbox)))
		rpc = find_owned(hsk, true);
	rpc = rpc ?: first_ready(hsk);
	if (rpc)
		__homa_rpc_unlist(homa_rpc_hold(rpc));
	spin_unlock_bh(&hsk->lock);
	return rpc;
}

/* Returns 0 with @reader->event filled in. */
int homa_read_any(struct homa_reader *reader)
{
	struct sock *sk = &reader->hsk->inet.sk;
	unsigned int visits = 0;
	struct homa_rpc *rpc;
	bool event;
	int err;

	do {
		rpc = take_ready(reader, visits % 2 == 0 && !reader->hurried);
		if (!rpc) {
			err = must_leave(reader) ? -ESHUTDOWN : wait_for_news(reader, NULL);
			continue;
		}
		event = homa_visit(reader, rpc);
		homa_rpc_put(rpc);
		if (event)
			return 0;
		err = pause_between_visits(reader, ++visits);
		/* We leave work behind, and may have used up the wake-up for it. */
		if (err)
			sk->sk_data_ready(sk);
	} while (!err);
	return err;
}

/* A thread that waits for one RPC keeps its process's others moving, or a server that had to
 * finish with those first would never answer it.
 */
static noinline void do_chore(struct homa_reader *reader)
{
	struct homa_sock *hsk = reader->hsk;
	struct homa_rpc *rpc;

	spin_lock_bh(&hsk->lock);
	rpc = find_owned(hsk, false);
	if (rpc)
		__homa_rpc_unlist(homa_rpc_hold(rpc));
	spin_unlock_bh(&hsk->lock);
	if (!rpc)
		return;
	reader->busy = true;
	homa_visit(reader, rpc);
	reader->busy = false;
	homa_rpc_put(rpc);
}

/* Like homa_read_any(), for one RPC. @client matters only if that is a server's. */
int homa_read_private(struct homa_reader *reader, u64 id, const struct in6_addr *client)
{
	struct homa_sock *hsk = reader->hsk;
	struct homa_rpc *rpc = homa_rpc_get(hsk, id, client);
	unsigned int visits = 0;
	int err = 0;

	if (!rpc && READ_ONCE(hsk->shut_down))
		return -ESHUTDOWN;
	if (!rpc) {
		reader->event.id = id;
		return homa_error(hsk, -EINVAL, "no such client RPC");
	}
	spin_lock_bh(&rpc->lock);
	if (!homa_rpc_is_private(rpc) || rpc->waiter)
		err = homa_error(hsk, -EINVAL, "the RPC is not private, or has a waiter");
	else if (rpc->owner.process && !homa_may_take_owned(reader, rpc))
		err = homa_error(hsk, -EINVAL, "the RPC has buffers that this call cannot return");
	else
		rpc->waiter = current;
	spin_unlock_bh(&rpc->lock);
	if (err)
		goto put;

	while (!err && !(err = wait_for_news(reader, rpc))) {
		if (has_any_loans(hsk) && !reader->pool_only)
			do_chore(reader);
		if (READ_ONCE(rpc->attention) && homa_visit(reader, rpc))
			break;
		err = pause_between_visits(reader, ++visits);
	}
	/* Once an RPC has ended, it wakes nobody. */
	if (err || reader->event.kind == HOMA_EVENT_OFFER ||
	    reader->event.kind == HOMA_EVENT_SENT) {
		spin_lock_bh(&rpc->lock);
		rpc->waiter = NULL;
		spin_unlock_bh(&rpc->lock);
	}
put:
	homa_rpc_put(rpc);
	return err;
}
