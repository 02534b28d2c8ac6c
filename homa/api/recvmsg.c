// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* recvmsg() copies packets to the pool, even while the rest of a long message is still on its
 * way, and hands over the messages that are whole.
 */
#include <linux/sched/signal.h>
#include <linux/sched/stat.h>
#include <net/busy_poll.h>

#include "../rpc/ack.h"
#include "../rpc/granting.h"
#include "../rpc/recovery.h"
#include "../rpc/table.h"
#include "../rpc/trace.h"
#include "../rpc/transmit.h"
#include "../rpc/watch.h"
#include "api.h"

/* A message always comes whole and with its true length, and no descriptors. */
#define HOMA_RECV_FLAGS		(MSG_DONTWAIT | MSG_WAITALL | MSG_TRUNC | \
				 MSG_NOSIGNAL | MSG_CMSG_CLOEXEC | MSG_CMSG_COMPAT)

struct homa_reader {
	struct homa_sock *hsk;
	struct homa_recvmsg_args args;
	struct msghdr *msg;		/* NULL if no address is wanted */
	struct homa_borrower *borrower;
	u64 view;			/* of the pool; see msg/mapping.h */
	ktime_t deadline;		/* 0: do not wait; KTIME_MAX: no limit */
};

int homa_release(struct homa_sock *hsk, const u32 *offsets, u32 count)
{
	if (!homa_inbox_take_back(&hsk->inbox, offsets, count))
		return homa_error(hsk, -EINVAL, "that buffer is not in use");
	return 0;
}

/* A reader has made room, so the paused message may go on. */
static void resume(struct homa_rpc *rpc, struct homa_grant_batch *grants)
{
	u64 now = ktime_get_ns();

	rpc->rx.sink.state = HOMA_SINK_FLOWING;
	rpc->rx.sink.resumed = true;
	WRITE_ONCE(rpc->hsk->inbox.invited, 1);
	homa_granting_update(rpc, 0, false, now, grants);
	homa_rpc_progress(rpc, now);
}

/* Returns the RPC's length or error, or 0 if it is not ready or another reader has it. */
static int conclude(struct homa_reader *reader, struct homa_rpc *rpc, int error)
{
	struct homa_sink *sink = &rpc->rx.sink;
	struct homa_sock *hsk = rpc->hsk;

	lockdep_assert_held(&rpc->lock);
	if (rpc->state == HOMA_STATE_ENDED)
		return rpc->private ? -EINVAL : 0;
	if (sink->copying || homa_rpc_was_read(rpc))
		return 0;
	error = rpc->error ?: error;
	if (error) {
		homa_rpc_end(rpc);
		return error;
	}
	/* A stalled message has all its packets still queued. */
	if (!homa_sink_complete(sink) || sink->queued_truesize) {
		homa_rpc_notify(rpc);
		return 0;
	}

	spin_lock(&hsk->lock);
	__homa_rpc_unlist(rpc);
	__homa_space_lend(&sink->space, reader->borrower, &reader->args);
	spin_unlock(&hsk->lock);
	trace_homa_rpc_deliver(rpc);
	if (homa_is_client(rpc)) {
		homa_rpc_end(rpc);
		homa_watch_retry_held(rpc);
	} else {
		homa_rpc_set_state(rpc, HOMA_STATE_SERVING);
		homa_charge_unread(&hsk->charges, -(int)sizeof(*rpc));
	}
	return sink->length;
}

/* Copy what has arrived, and conclude the RPC if that was all. The caller holds a reference. */
static int collect(struct homa_reader *reader, struct homa_rpc *rpc)
{
	struct homa_sink *sink = &rpc->rx.sink;
	struct msghdr *msg = reader->msg;
	struct homa_grant_batch grants;
	struct homa_copy copy;
	bool copying;
	int ret;

	spin_lock_bh(&rpc->lock);
	WRITE_ONCE(rpc->attention, false);
	/* Recovery fetches a forgotten message as it would any lost bytes. */
	if (unlikely(homa_sink_restart(sink, reader->view))) {
		rpc->recovery.heard = ktime_get_ns();
		homa_rpc_progress(rpc, 0);
	}
	copying = homa_sink_take(sink, &copy);
	spin_unlock_bh(&rpc->lock);
	ret = copying ? homa_sink_copy(sink, &copy, reader->view) : 0;

	grants.count = 0;
	homa_sending_begin();
	spin_lock(&rpc->lock);
	if (copying)
		sink->copying = false;
	if (unlikely(sink->state == HOMA_SINK_PAUSED) && !sink->copying && homa_rpc_live(rpc))
		resume(rpc, &grants);
	ret = conclude(reader, rpc, ret);
	spin_unlock(&rpc->lock);
	if (unlikely(grants.count))
		homa_send_grants(&grants, ktime_get_ns());
	homa_sending_end();
	if (!ret)
		return 0;

	reader->args.id = rpc->key.id;
	reader->args.completion_cookie = rpc->cookie;
	if (ret < 0)
		return homa_error(reader->hsk, ret, "the RPC failed");
	if (msg && msg->msg_name)
		msg->msg_namelen = homa_address_write(rpc, msg->msg_name);
	homa_add(reader->hsk->hn, HOMA_C_received_msg_bytes, ret);
	if (homa_is_client(rpc))
		homa_rpc_acknowledge(rpc);
	return ret;
}

/* @rpc is the private one that we wait for, or NULL for any other. */
static bool has_news(struct homa_sock *hsk, struct homa_rpc *rpc)
{
	if (rpc)
		return READ_ONCE(rpc->attention);
	return homa_inbox_readable(&hsk->inbox) || READ_ONCE(hsk->shut_down);
}

/* Spin for a while, but only on a CPU that nobody else wants. */
static bool poll_for_news(struct homa_reader *reader, struct homa_rpc *rpc)
{
	struct sock *sk = &reader->hsk->inet.sk;
	u32 usecs = homa_setting(reader->hsk->hn, poll_usecs);
	ktime_t end;

#ifdef CONFIG_NET_RX_BUSY_POLL
	usecs = READ_ONCE(sk->sk_ll_usec) ?: usecs;
#endif
	if (!usecs)
		return false;
	end = min(reader->deadline, ktime_add_us(ktime_get(), usecs));
	while (!has_news(reader->hsk, rpc)) {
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
	wait_queue_head_t *queue = sk_sleep(&reader->hsk->inet.sk);
	ktime_t *deadline = &reader->deadline;
	DEFINE_WAIT(wait);

	if (has_news(reader->hsk, rpc))
		return 0;
	if (!*deadline)
		return -EAGAIN;
	if (signal_pending(current))
		return -EINTR;
	if (poll_for_news(reader, rpc))
		return 0;

	if (rpc)
		set_current_state(TASK_INTERRUPTIBLE);
	else
		prepare_to_wait_exclusive(queue, &wait, TASK_INTERRUPTIBLE);
	if (!has_news(reader->hsk, rpc) &&
	    !schedule_hrtimeout(*deadline == KTIME_MAX ? NULL : deadline,
				HRTIMER_MODE_ABS))
		*deadline = 0;
	finish_wait(queue, &wait);
	return 0;
}

static struct homa_rpc *take_ready(struct homa_sock *hsk)
{
	struct homa_rpc *rpc;

	if (!homa_inbox_readable(&hsk->inbox))
		return NULL;
	spin_lock_bh(&hsk->lock);
	rpc = list_first_entry_or_null(list_empty(&hsk->inbox.ready) ? &hsk->inbox.partial :
								       &hsk->inbox.ready,
				       struct homa_rpc, ready_node);
	if (rpc)
		__homa_rpc_unlist(homa_rpc_hold(rpc));
	spin_unlock_bh(&hsk->lock);
	return rpc;
}

static int receive_any(struct homa_reader *reader)
{
	struct homa_rpc *rpc;
	int ret;

	do {
		if (READ_ONCE(reader->hsk->shut_down))
			return -ESHUTDOWN;
		rpc = take_ready(reader->hsk);
		if (!rpc) {
			ret = wait_for_news(reader, NULL);
			continue;
		}
		ret = collect(reader, rpc);
		homa_rpc_put(rpc);
		if (!ret)
			cond_resched();
	} while (!ret);
	return ret;
}

static int receive_private(struct homa_reader *reader, u64 id)
{
	struct homa_sock *hsk = reader->hsk;
	struct homa_rpc *rpc = NULL;
	int ret;

	if (READ_ONCE(hsk->shut_down))
		return -ESHUTDOWN;
	if (!homa_is_server_id(id))
		rpc = homa_rpc_get(hsk, id, NULL);
	if (!rpc) {
		reader->args.id = id;
		return homa_error(hsk, -EINVAL, "no such client RPC");
	}
	spin_lock_bh(&rpc->lock);
	if (!rpc->private || rpc->waiter) {
		spin_unlock_bh(&rpc->lock);
		homa_rpc_put(rpc);
		return homa_error(hsk, -EINVAL,
				  "the RPC is not private, or has a waiter");
	}
	rpc->waiter = current;
	spin_unlock_bh(&rpc->lock);

	do {
		ret = collect(reader, rpc) ?: wait_for_news(reader, rpc);
	} while (!ret);

	spin_lock_bh(&rpc->lock);
	rpc->waiter = NULL;
	spin_unlock_bh(&rpc->lock);
	homa_rpc_put(rpc);
	return ret;
}

static int receive(struct homa_reader *reader,
		   struct homa_recvmsg_args __user *uargs)
{
	struct homa_recvmsg_args *args = &reader->args;
	struct homa_sock *hsk = reader->hsk;
	u64 id = args->id;
	bool has_pool;
	int ret;

	if (args->num_bpages > HOMA_MAX_BPAGES || args->reserved)
		return homa_error(hsk, -EINVAL, "bad num_bpages or reserved field");

	/* Pairs with the release in homa_inbox_set_pool(). */
	has_pool = smp_load_acquire(&hsk->inbox.pool);
	if (has_pool && homa_mapping_view(&hsk->inbox.mapping, &reader->view))
		return homa_error(hsk, -EFAULT, "this process does not have the pool");

	/* We write this now, so that a retry cannot give the buffers back twice, and so
	 * that no message is taken for a caller that cannot be told of it.
	 */
	if (put_user(0, &uargs->num_bpages))
		return -EFAULT;
	if (!has_pool)
		return homa_error(hsk, -EINVAL, "SO_HOMA_RCVBUF is not set");
	ret = homa_release(hsk, args->bpage_offsets, args->num_bpages);
	if (ret)
		return ret;
	reader->borrower = homa_inbox_borrower(&hsk->inbox);
	if (IS_ERR(reader->borrower))
		return PTR_ERR(reader->borrower);

	args->id = 0;
	args->completion_cookie = 0;
	args->num_bpages = 0;
	ret = id ? receive_private(reader, id) : receive_any(reader);
	if (!reader->msg)
		args->id = id;
	if (!copy_to_user(uargs, args, sizeof(*args)))
		return ret;
	homa_release(hsk, args->bpage_offsets, args->num_bpages);
	return -EFAULT;
}

int homa_recvmsg(struct socket *sock, struct msghdr *msg, size_t length, int flags)
{
	long timeout = sock_rcvtimeo(sock->sk, flags & MSG_DONTWAIT);
	struct homa_reader reader = { .hsk = homa_sk(sock->sk), .msg = msg };

	if (flags & ~HOMA_RECV_FLAGS)
		return homa_error(reader.hsk, -EOPNOTSUPP, "unsupported MSG_ flag");
	if (!msg->msg_control || !msg->msg_control_is_user ||
	    msg->msg_controllen != sizeof(reader.args))
		return homa_error(reader.hsk, -EINVAL,
				  "msg_control is not a homa_recvmsg_args");
	if (copy_from_user(&reader.args, msg->msg_control_user,
			   sizeof(reader.args)))
		return -EFAULT;
	if (timeout > INT_MAX)
		reader.deadline = KTIME_MAX;
	else if (timeout)
		reader.deadline = ktime_get() + jiffies64_to_nsecs(timeout);
	return receive(&reader, msg->msg_control_user);
}

/* This serves HOMAIOCWAIT. */
int homa_wait_private(struct homa_sock *hsk, struct homa_wait_args __user *uargs)
{
	struct homa_reader reader = { .hsk = hsk };
	struct homa_wait_args args;

	if (copy_from_user(&args, uargs, sizeof(args)))
		return -EFAULT;
	if (!args.recv.id)
		return homa_error(hsk, -EINVAL, "no RPC to wait for");
	reader.args = args.recv;
	if (args.timeout_ns < 0)
		reader.deadline = KTIME_MAX;
	else if (args.timeout_ns)
		reader.deadline = ktime_add_safe(ktime_get(), args.timeout_ns);
	return receive(&reader, &uargs->recv);
}
