// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* recvmsg(): copies packets to the pool, while the rest of a long message is
 * still on its way, and hands over messages that are whole.
 */
#include <linux/sched/signal.h>
#include <linux/sched/stat.h>
#include <net/busy_poll.h>

#include "../edge/trace.h"
#include "../object/buffers.h"
#include "../object/watch.h"
#include "granting.h"
#include "output.h"
#include "socket.h"
#include "timer.h"

/* A response this long is acked at once, to free the server's memory. */
#define HOMA_PROMPT_ACK_BYTES	SZ_64K

/* A message always comes whole and with its true length, and no descriptors. */
#define HOMA_RECV_FLAGS		(MSG_DONTWAIT | MSG_WAITALL | MSG_TRUNC | \
				 MSG_NOSIGNAL | MSG_CMSG_CLOEXEC | MSG_CMSG_COMPAT)

struct homa_reader {
	struct homa_sock *hsk;
	struct homa_recvmsg_args args;
	struct msghdr *msg;		/* NULL if no address is wanted */
	struct homa_borrower *borrower;
	u64 view;			/* of the pool; see mapping.h */
	ktime_t deadline;		/* 0: do not wait; KTIME_MAX: no limit */
};

static void acknowledge(struct homa_rpc *rpc)
{
	struct homa_ack ack = { rpc->key.id, rpc->flow.dport };
	struct homa_packet pkt;

	if (rpc->rx.length < HOMA_PROMPT_ACK_BYTES &&
	    homa_peer_owe_ack(rpc->peer, ack))
		return;
	pkt = (struct homa_packet) { .type = HOMA_ACK };
	pkt.num_acks = homa_peer_take_acks(rpc->peer, pkt.acks);
	local_bh_disable();
	rcu_read_lock();
	homa_send_about(rpc, &pkt);
	rcu_read_unlock();
	local_bh_enable();
}

/* With the RPC locked. A reader has made room, so the message may go on. */
static void resume(struct homa_rpc *rpc, struct homa_grant_batch *grants)
{
	u64 now = ktime_get_ns();

	rpc->rx.paused = false;
	rpc->rx.resumed = true;
	WRITE_ONCE(rpc->hsk->invited, 1);
	homa_rpc_progress(rpc, now);
	if (rpc->rx.link)
		homa_granting_arrival(rpc, 0, false, now, grants);
	homa_timer_update(rpc);
}

static void send_grants(const struct homa_grant_batch *grants)
{
	local_bh_disable();
	rcu_read_lock();
	homa_granting_send(grants, ktime_get_ns());
	rcu_read_unlock();
	local_bh_enable();
}

/* With the RPC locked. Returns its outcome, or 0 if that is not ours to give. */
static int conclude(struct homa_reader *reader, struct homa_rpc *rpc, int error)
{
	struct homa_rx *rx = &rpc->rx;

	if (rpc->ended)
		return rpc->private ? -EINVAL : 0;
	if (rx->copying || rx->delivered)
		return 0;
	error = rpc->error ?: error;
	if (error) {
		homa_rpc_end(rpc);
		return error;
	}
	if (!homa_rx_complete(rx) || rx->stalled || rx->queued_truesize) {
		homa_rpc_notify(rpc);
		return 0;
	}
	homa_buffers_lend(rpc, reader->borrower, &reader->args);
	trace_homa_rpc_deliver(rpc);
	if (homa_is_client(rpc)) {
		homa_rpc_end(rpc);
		homa_watch_retry_held(rpc);
	}
	return rx->length;
}

/* The caller holds the RPC. Returns its length or error, or 0 for not yet. */
static int collect(struct homa_reader *reader, struct homa_rpc *rpc)
{
	int copied = homa_copy_queue(rpc, reader->view), ret;
	struct msghdr *msg = reader->msg;
	struct homa_grant_batch grants;

	grants.count = 0;
	spin_lock_bh(&rpc->lock);
	if (copied)
		rpc->rx.copying = false;
	if (unlikely(rpc->rx.paused) && !rpc->rx.copying && homa_rpc_live(rpc))
		resume(rpc, &grants);
	ret = conclude(reader, rpc, min(copied, 0));
	spin_unlock_bh(&rpc->lock);
	if (unlikely(grants.count))
		send_grants(&grants);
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
		acknowledge(rpc);
	return ret;
}

/* @rpc is the private one that we wait for, or NULL for any other. */
static bool has_news(struct homa_sock *hsk, struct homa_rpc *rpc)
{
	if (rpc)
		return READ_ONCE(rpc->attention);
	return homa_sock_readable(hsk) || READ_ONCE(hsk->shut_down);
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

/* Returns 0 to look again. We always do after a wake-up, so none is lost. */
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

	if (!homa_sock_readable(hsk))
		return NULL;
	spin_lock_bh(&hsk->lock);
	rpc = list_first_entry_or_null(list_empty(&hsk->ready) ? &hsk->partial :
								 &hsk->ready,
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

	/* Pairs with the release in homa_buffers_create(). */
	has_pool = smp_load_acquire(&hsk->pool);
	if (has_pool && homa_mapping_view(&hsk->mapping, &reader->view))
		return homa_error(hsk, -EFAULT, "this process does not have the pool");

	/* Now, so that a retry cannot give the buffers back twice, and so that
	 * no message is taken for a caller that cannot be told of it.
	 */
	if (put_user(0, &uargs->num_bpages))
		return -EFAULT;
	if (!has_pool)
		return homa_error(hsk, -EINVAL, "SO_HOMA_RCVBUF is not set");
	ret = homa_buffers_take_back(hsk, args->bpage_offsets, args->num_bpages);
	if (ret)
		return ret;
	reader->borrower = homa_buffers_borrower(hsk);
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
	homa_buffers_take_back(hsk, args->bpage_offsets, args->num_bpages);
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

/* HOMAIOCWAIT */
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
