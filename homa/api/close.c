// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The end of a socket. A response that sendmsg() accepted is still delivered, so the socket
 * may outlive its file. Closing does not wait for that, unless SO_LINGER asks.
 */
#include <linux/wait_bit.h>

#include "../rpc/cancel.h"
#include "../rpc/port.h"
#include "../rpc/recovery.h"
#include "../rpc/roll.h"
#include "../rpc/table.h"
#include "api.h"

/* How long responses have after close(), and after the module starts to unload */
#define HOMA_LINGER_NS		(60ULL * NSEC_PER_SEC)
#define HOMA_UNLOAD_GRACE	(2 * HZ)

/* The states in which a socket's RPCs go on. All others end. */
enum homa_keep {
	HOMA_KEEP_NONE = 0,
	HOMA_KEEP_ANSWERED = BIT(HOMA_STATE_RESPONDING),
	HOMA_KEEP_READ = BIT(HOMA_STATE_RESPONDING) | BIT(HOMA_STATE_SERVING),
};

/* Closed sockets do not hold the module, so unloading waits for these to go. */
static LIST_HEAD(homa_closed);
static DEFINE_SPINLOCK(homa_closed_lock);
static atomic_t homa_num_closed;

static void keep_rpc(struct homa_rpc *rpc)
{
	u64 until = READ_ONCE(rpc->hsk->linger_until);

	if (!rpc->lingering)
		atomic_inc(&rpc->peer->lingering);
	rpc->lingering = true;
	homa_rpc_rearm(rpc);
	if (until)
		homa_rpc_set_alarm(rpc, until);
}

/* The program may reuse its buffers once close() returns. Packets that still pointed into them
 * could then complete a message with the wrong bytes.
 */
static void wait_for_skbs(const struct homa_rpc *rpc)
{
	while (!homa_source_is_idle(&rpc->tx.source) && !fatal_signal_pending(current) &&
	       !(current->flags & PF_EXITING))
		schedule_timeout_killable(1);
}

/* A client of another implementation is not told, since it would send the request again. */
static void settle_rpc(struct homa_rpc *rpc, enum homa_keep keep)
{
	struct homa_packet pkt = { .type = HOMA_RPC_UNKNOWN, .flags = HOMA_FLAG_FINISHED };
	bool tell = false, reported, drain;

	homa_sending_begin();
	spin_lock(&rpc->lock);
	/* An owner can still feed its RPCs and hear of them after shutdown(), but not close(). */
	reported = rpc->owner.process && keep == HOMA_KEEP_READ;
	drain = !reported && homa_owner_is_current(&rpc->owner);
	if (keep & BIT(rpc->state) && (reported || !rpc->owner.process)) {
		keep_rpc(rpc);
	} else if (rpc->state != HOMA_STATE_ENDED) {
		tell = READ_ONCE(rpc->peer->dialect) & HOMA_PEER_EXTENDED;
		if (homa_is_client(rpc)) {
			tell = homa_rpc_must_cancel(rpc);
			pkt = (struct homa_packet) { .type = HOMA_ACK };
		}
		if (rpc->state == HOMA_STATE_REQUEST_IN)
			pkt.flags |= HOMA_FLAG_UNSERVED;
		if (rpc->state == HOMA_STATE_RESPONDING)
			homa_count(rpc->hsk->hn, unsent_responses);
		if (reported)
			homa_rpc_fail(rpc, -ESHUTDOWN);
		else
			homa_rpc_end(rpc);
	}
	spin_unlock(&rpc->lock);
	if (tell)
		homa_rpc_send_control(rpc, &pkt);
	homa_sending_end();
	if (drain)
		wait_for_skbs(rpc);
}

/* Moving each RPC to the back keeps our place in the list while it is unlocked. That would cut
 * short a walk under RCU, so one that must be complete takes name_lock, as our callers do.
 */
static struct homa_rpc *hold_next_rpc(struct homa_sock *hsk)
{
	struct homa_rpc *rpc;

	spin_lock_bh(&hsk->lock);
	rpc = list_first_entry_or_null(&hsk->rpcs, struct homa_rpc, node);
	if (rpc) {
		list_del_rcu(&homa_rpc_hold(rpc)->node);
		list_add_tail_rcu(&rpc->node, &hsk->rpcs);
	}
	spin_unlock_bh(&hsk->lock);
	return rpc;
}

/* With @own_only, this leaves alone all but the RPCs that the calling process owns. */
static void settle_each(struct homa_sock *hsk, enum homa_keep keep, bool own_only)
{
	u32 count = READ_ONCE(hsk->num_rpcs);
	struct homa_rpc *rpc;

	lockdep_assert_held(&hsk->name_lock);
	while (count-- && (rpc = hold_next_rpc(hsk))) {
		if (!own_only || homa_owner_is_current(&rpc->owner))
			settle_rpc(rpc, keep);
		homa_rpc_put(rpc);
		cond_resched();
	}
}

static void settle(struct homa_sock *hsk, enum homa_keep keep)
{
	mutex_lock(&hsk->name_lock);
	if (!hsk->shut_down)
		homa_port_leave(hsk);
	homa_sock_stop(hsk, true);
	settle_each(hsk, keep, false);
	mutex_unlock(&hsk->name_lock);
}

/* We hear of a close() only if it is the last, so a process needs a way to leave before that. */
void homa_recall(struct homa_sock *hsk)
{
	if (!atomic_read(&hsk->inbox.loans))
		return;
	mutex_lock(&hsk->name_lock);
	settle_each(hsk, HOMA_KEEP_NONE, true);
	mutex_unlock(&hsk->name_lock);
}

static void count_unfinished(struct homa_sock *hsk)
{
	u32 count = READ_ONCE(hsk->num_rpcs);
	struct homa_rpc *rpc;

	lockdep_assert_held(&hsk->name_lock);
	while (count-- && (rpc = hold_next_rpc(hsk))) {
		spin_lock_bh(&rpc->lock);
		homa_rpc_update_drain(rpc);
		spin_unlock_bh(&rpc->lock);
		homa_rpc_put(rpc);
		cond_resched();
	}
}

void homa_drain(struct homa_sock *hsk)
{
	mutex_lock(&hsk->name_lock);
	if (!hsk->draining) {
		homa_sock_stop(hsk, false);
		count_unfinished(hsk);
		homa_sock_finish_one(hsk);
	}
	mutex_unlock(&hsk->name_lock);
}

/* Requests that the application has read may still be answered. */
int homa_shutdown(struct socket *sock, int how)
{
	settle(homa_sk(sock->sk), HOMA_KEEP_READ);
	sock->sk->sk_state_change(sock->sk);
	return 0;
}

/* @timeout is SO_LINGER's, or 0 if that is off or the process is exiting. */
void homa_close(struct sock *sk, long timeout)
{
	bool discard = sock_flag(sk, SOCK_LINGER) && !READ_ONCE(sk->sk_lingertime);
	struct homa_sock *hsk = homa_sk(sk);

	if (discard || timeout)
		settle(hsk, discard ? HOMA_KEEP_NONE : HOMA_KEEP_ANSWERED);
	if (timeout)
		wait_event_interruptible_timeout(*sk_sleep(sk), !READ_ONCE(hsk->num_rpcs),
						 timeout);
	sk_common_release(sk);
}

/* sendmsg() lets each socket hold a little beyond its user's share, and there is no
 * limit on closed sockets. So those allowances have a limit of their own.
 */
static bool charge_closed(struct homa_sock *hsk)
{
	struct homa_account *account = hsk->charges.account;

	if (!READ_ONCE(hsk->num_rpcs))
		return true;
	if (!homa_account_is_within(account, HOMA_CLOSED))
		return false;
	hsk->charged_closed = true;
	homa_account_add(account, HOMA_CLOSED, HOMA_ACCOUNT_UNIT);
	return true;
}

/* An skb that is being freed leaves a byte charged until its callback returns. */
static bool has_skbs(const struct sock *sk)
{
	return sk_wmem_alloc_get(sk) >= SKB_TRUESIZE(0);
}

/* The kernel calls this as each skb is freed. */
static void homa_closed_write_space(struct sock *sk)
{
	if (has_skbs(sk))
		return;
	homa_outlet_release_module(&homa_sk(sk)->outlet);
	/* A sender may have relied on that reference meanwhile. */
	if (has_skbs(sk))
		homa_outlet_hold_module(&homa_sk(sk)->outlet);
}

static void homa_closed_destruct(struct sock *sk)
{
	struct homa_sock *hsk = homa_sk(sk);

	spin_lock_bh(&homa_closed_lock);
	list_del(&hsk->closed_node);
	spin_unlock_bh(&homa_closed_lock);
	if (hsk->charged_closed)
		homa_account_add(hsk->charges.account, HOMA_CLOSED, -HOMA_ACCOUNT_UNIT);
	homa_roll_leave(hsk);
	homa_sock_free(hsk);
	hsk->inet_destruct(sk);
	homa_outlet_release_module(&hsk->outlet);
	if (atomic_dec_and_test(&homa_num_closed))
		wake_up_var(&homa_num_closed);
}

/* A closed socket lets go of the module, or rmmod would fail for a while after each close().
 * It holds on while it has skbs, though: a queue may keep those for ever, and rmmod should
 * fail rather than wait for them.
 */
static void let_module_go(struct homa_sock *hsk, struct proto *unowned)
{
	struct sock *sk = &hsk->inet.sk;

	atomic_inc(&homa_num_closed);
	spin_lock_bh(&homa_closed_lock);
	list_add_tail(&hsk->closed_node, &homa_closed);
	spin_unlock_bh(&homa_closed_lock);
	hsk->inet_destruct = sk->sk_destruct;
	sk->sk_destruct = homa_closed_destruct;
	/* With this, rcu_barrier() waits until the socket is back in its slab. */
	sock_set_flag(sk, SOCK_RCU_FREE);

	sk->sk_prot_creator = unowned;
	WRITE_ONCE(sk->sk_write_space, homa_closed_write_space);
	sock_reset_flag(sk, SOCK_USE_WRITE_QUEUE);
	/* An skb that is freed after we look must find the new callback. */
	smp_mb();
	homa_closed_write_space(sk);
}

static void put_after_grace(struct rcu_head *rcu)
{
	sock_put(&container_of(rcu, struct homa_sock, rcu)->inet.sk);
}

/* This follows homa_sock_init(), even if that failed. @unowned is a copy of the socket's
 * proto that names no module.
 */
void homa_destroy(struct homa_sock *hsk, struct proto *unowned)
{
	WRITE_ONCE(hsk->linger_until, ktime_get_ns() + HOMA_LINGER_NS);
	settle(hsk, HOMA_KEEP_ANSWERED);
	if (!charge_closed(hsk))
		settle(hsk, HOMA_KEEP_NONE);
	homa_borrowers_free(&hsk->inbox.borrowers);
	sock_hold(&hsk->inet.sk);
	call_rcu(&hsk->rcu, put_after_grace);
	let_module_go(hsk, unowned);
}

static struct homa_sock *take_closed(void)
{
	struct homa_sock *hsk = NULL;

	spin_lock_bh(&homa_closed_lock);
	while (!hsk && !list_empty(&homa_closed)) {
		hsk = list_first_entry(&homa_closed, struct homa_sock, closed_node);
		list_del_init(&hsk->closed_node);
		if (!refcount_inc_not_zero(&hsk->inet.sk.sk_refcnt))
			hsk = NULL;
	}
	spin_unlock_bh(&homa_closed_lock);
	return hsk;
}

/* Unloading calls this when no socket is open, but packets still flow. */
void homa_closed_drain(void)
{
	struct homa_sock *hsk;

	wait_var_event_timeout(&homa_num_closed, !atomic_read(&homa_num_closed),
			       HOMA_UNLOAD_GRACE);
	while ((hsk = take_closed())) {
		settle(hsk, HOMA_KEEP_NONE);
		sock_put(&hsk->inet.sk);
	}
	wait_var_event(&homa_num_closed, !atomic_read(&homa_num_closed));
	rcu_barrier();
}
