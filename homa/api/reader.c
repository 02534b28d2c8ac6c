// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/sched/signal.h>
#include <linux/sched/stat.h>
#include <net/busy_poll.h>

#include "../rpc/ack.h"
#include "../rpc/granting.h"
#include "../rpc/loan.h"
#include "../rpc/recovery.h"
#include "../rpc/table.h"
#include "../rpc/trace.h"
#include "../rpc/transmit.h"
#include "../rpc/watch.h"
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

/* Another process may have been offered an RPC since we took it off a list. */
static bool may_take_owned(const struct homa_reader *reader, const struct homa_rpc *rpc)
{
	return !reader->pool_only && homa_owner_is_current(&rpc->owner);
}

/* A reader has made room, so the paused message may go on. */
static void resume(struct homa_rpc *rpc, u64 now, struct homa_grant_batch *grants)
{
	rpc->rx.sink.state = HOMA_SINK_FLOWING;
	rpc->rx.sink.resumed = true;
	WRITE_ONCE(rpc->hsk->inbox.invited, 1);
	homa_granting_update(rpc, 0, false, now, grants);
	homa_rpc_progress(rpc, now);
}

/* Returns true, for the caller to pass on. */
static bool report(struct homa_reader *reader, struct homa_rpc *rpc, enum homa_event_kind kind,
		   int error)
{
	struct homa_event *event = &reader->event;

	event->id = rpc->key.id;
	event->completion_cookie = rpc->cookie;
	event->length = kind == HOMA_EVENT_SENT ? rpc->tx.source.length : rpc->rx.sink.length;
	event->kind = kind;
	event->error = -error;
	homa_address_write(rpc, &event->peer);
	if (error)
		homa_error(rpc->hsk, error, "the RPC failed");
	return true;
}

/* The RPC is over, and has no message for us. */
static noinline bool report_end(struct homa_reader *reader, struct homa_rpc *rpc, int error)
{
	enum homa_event_kind kind = HOMA_EVENT_POOL;

	if (rpc->piecemeal || (!homa_is_client(rpc) && rpc->tx.source.length))
		kind = HOMA_EVENT_SENT;
	else if (rpc->rx.sink.buffer || rpc->rx.sink.offer)
		kind = HOMA_EVENT_PLACED;
	report(reader, rpc, kind, error);
	homa_rpc_end(rpc);
	return true;
}

static bool deliver(struct homa_reader *reader, struct homa_rpc *rpc)
{
	struct homa_sink *sink = &rpc->rx.sink;
	struct homa_buffer *buffer = sink->buffer;
	struct homa_sock *hsk = rpc->hsk;

	spin_lock(&hsk->lock);
	__homa_rpc_unlist(rpc);
	if (!buffer)
		__homa_space_lend(&sink->space, reader->borrower, reader->event.bpage_offsets);
	spin_unlock(&hsk->lock);
	trace_homa_rpc_deliver(rpc);
	homa_add(hsk->hn, HOMA_C_received_msg_bytes, sink->length);
	if (homa_is_client(rpc)) {
		homa_rpc_end(rpc);
		homa_watch_retry_held(rpc);
	} else {
		homa_rpc_set_state(rpc, HOMA_STATE_SERVING);
		homa_charge_unread(&hsk->charges, -(int)sizeof(*rpc));
		if (buffer) {
			homa_rpc_disown(rpc);
			sink->buffer = NULL;
			kfree(buffer);
		}
	}
	return report(reader, rpc, buffer ? HOMA_EVENT_PLACED : HOMA_EVENT_POOL, 0);
}

/* A reader that knows nothing of offers turns them down, so that no call hangs. */
static bool offer(struct homa_reader *reader, struct homa_rpc *rpc, struct homa_actions *actions)
{
	if (reader->pool_only) {
		homa_rpc_refuse(rpc, actions);
		return homa_is_client(rpc) && report(reader, rpc, HOMA_EVENT_POOL, -EMSGSIZE);
	}
	homa_rpc_own(rpc);
	rpc->rx.sink.offer = HOMA_OFFER_MADE;
	homa_sink_read_head(&rpc->rx.sink, reader->event.head);
	return report(reader, rpc, HOMA_EVENT_OFFER, 0);
}

/* Returns true if there is an event. @error is that of the caller's copying. */
static bool conclude(struct homa_reader *reader, struct homa_rpc *rpc, int error)
{
	struct homa_sink *sink = &rpc->rx.sink;

	lockdep_assert_held(&rpc->lock);
	if (unlikely(rpc->state == HOMA_STATE_ENDED))
		return homa_rpc_is_private(rpc) && report(reader, rpc, HOMA_EVENT_POOL, -EINVAL);
	if (unlikely(rpc->owner.process)) {
		if (!may_take_owned(reader, rpc))
			goto later;
		if (error)
			homa_rpc_fail(rpc, error);
		if (homa_rpc_is_draining(rpc) || homa_source_is_being_fed(&rpc->tx.source))
			goto later;
	}
	if (unlikely(reader->busy))
		goto later;
	if (sink->copying)
		return false;
	if (unlikely(error || rpc->state == HOMA_STATE_STOPPED))
		return report_end(reader, rpc, rpc->error ?: error);
	/* A stalled message has all its packets still queued. */
	if (homa_sink_complete(sink) && !sink->queued_truesize && !homa_rpc_was_read(rpc))
		return deliver(reader, rpc);
later:
	homa_rpc_notify(rpc);
	return false;
}

/* Add a chunk to a lent message. Returns true if that was the end of a piecemeal one. */
static bool feed(struct homa_reader *reader, struct homa_rpc *rpc, struct homa_chunk *chunk,
		 struct homa_actions *actions)
{
	struct homa_source *source = &rpc->tx.source;

	source->stock->feeding = false;
	if (IS_ERR(chunk)) {
		homa_rpc_fail(rpc, PTR_ERR(chunk));
		return false;
	}
	if (!homa_rpc_live(rpc)) {
		homa_chunk_put(&rpc->hsk->charges, chunk);
		return false;
	}
	homa_source_feed(source, chunk);
	actions->transmit = homa_rpc_allow(rpc, 0);
	if (!rpc->piecemeal || source->stock->filled < source->length)
		return false;
	rpc->piecemeal = false;
	if (!rpc->rx.sink.buffer)
		homa_rpc_disown(rpc);
	return report(reader, rpc, HOMA_EVENT_SENT, 0);
}

/* The end of a visit that may have packets to send. @chunk may be NULL. */
static noinline bool conclude_and_act(struct homa_reader *reader, struct homa_rpc *rpc,
				      struct homa_chunk *chunk, bool copied, int error)
{
	struct homa_sink *sink = &rpc->rx.sink;
	struct homa_actions actions = {};
	u64 now = ktime_get_ns();
	bool event;

	homa_sending_begin();
	spin_lock(&rpc->lock);
	if (copied)
		sink->copying = false;
	if (sink->state == HOMA_SINK_PAUSED && !sink->copying && homa_rpc_live(rpc))
		resume(rpc, now, &actions.grants);
	if (homa_rpc_live(rpc) && homa_sink_can_offer(sink) && !reader->busy)
		event = offer(reader, rpc, &actions);
	else
		event = (chunk && feed(reader, rpc, chunk, &actions)) || conclude(reader, rpc, error);
	spin_unlock(&rpc->lock);
	homa_rpc_act(rpc, &actions, now);
	homa_sending_end();
	return event;
}

/* Do what the RPC needs of a reader, and return true if that brings an event. The caller holds
 * a reference.
 */
static homa_fast_path bool visit(struct homa_reader *reader, struct homa_rpc *rpc)
{
	struct homa_source *source = &rpc->tx.source;
	struct homa_sink *sink = &rpc->rx.sink;
	bool copying, feeding = false, event;
	struct homa_copy copy;
	int err = 0;

	spin_lock_bh(&rpc->lock);
	WRITE_ONCE(rpc->attention, false);
	if (unlikely(rpc->owner.process)) {
		if (!may_take_owned(reader, rpc)) {
			homa_rpc_notify(rpc);
			spin_unlock_bh(&rpc->lock);
			return false;
		}
		feeding = homa_rpc_live(rpc) && homa_source_is_hungry(source);
		if (feeding)
			source->stock->feeding = true;
	}
	/* Recovery fetches a forgotten message as it would any lost bytes. */
	if (unlikely(homa_sink_restart(sink, reader->view))) {
		rpc->recovery.heard = ktime_get_ns();
		homa_rpc_progress(rpc, 0);
	}
	copying = homa_sink_take(sink, &copy);
	spin_unlock_bh(&rpc->lock);

	if (copying)
		err = homa_sink_copy(sink, &copy, reader->view);
	if (likely(copying && copy.whole)) {
		spin_lock_bh(&rpc->lock);
		sink->copying = false;
		event = conclude(reader, rpc, err);
		spin_unlock_bh(&rpc->lock);
	} else {
		struct homa_chunk *chunk = feeding ? homa_source_next_chunk(source) : NULL;

		event = conclude_and_act(reader, rpc, chunk, copying, err);
	}
	if (event && homa_is_client(rpc) && !reader->event.error &&
	    reader->event.kind <= HOMA_EVENT_PLACED)
		homa_rpc_acknowledge(rpc, reader->batch);
	return event;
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

/* After shutdown(), a reader stays until its process has its buffers back. */
static bool must_leave(const struct homa_reader *reader)
{
	struct homa_sock *hsk = reader->hsk;

	return unlikely(READ_ONCE(hsk->shut_down)) &&
	       (reader->pool_only || !has_any_loans(hsk) || !has_loans(hsk));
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
	if (!rpc)
		rpc = list_first_entry_or_null(list_empty(&inbox->ready) ? &inbox->partial :
									   &inbox->ready,
					       struct homa_rpc, ready_node);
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
		event = visit(reader, rpc);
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
	visit(reader, rpc);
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
	else if (rpc->owner.process && !may_take_owned(reader, rpc))
		err = homa_error(hsk, -EINVAL, "the RPC has buffers that this call cannot return");
	else
		rpc->waiter = current;
	spin_unlock_bh(&rpc->lock);
	if (err)
		goto put;

	while (!err && !(err = wait_for_news(reader, rpc))) {
		if (has_any_loans(hsk) && !reader->pool_only)
			do_chore(reader);
		if (READ_ONCE(rpc->attention) && visit(reader, rpc))
			break;
		err = pause_between_visits(reader, ++visits);
	}
	/* Once an RPC has ended, it wakes nobody. */
	if (err || reader->event.kind == HOMA_EVENT_OFFER || reader->event.kind == HOMA_EVENT_SENT) {
		spin_lock_bh(&rpc->lock);
		rpc->waiter = NULL;
		spin_unlock_bh(&rpc->lock);
	}
put:
	homa_rpc_put(rpc);
	return err;
}
