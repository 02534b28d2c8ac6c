// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "../base/compat.h"
#include "granting.h"
#include "roll.h"
#include "tenant.h"
#include "transmit.h"

/* A socket stays on it after close(), for as long as its responses linger. */
static DEFINE_XARRAY_FLAGS(homa_roll, XA_FLAGS_ALLOC1 | XA_FLAGS_LOCK_BH);

static const struct homa_rule *rule_of(const struct homa_sock *hsk)
{
	return rcu_dereference_protected(hsk->outlet.rule, lockdep_is_held(&homa_policy_lock));
}

static void give_rule(struct homa_sock *hsk)
{
	const struct homa_rule *rule = homa_policy_match(hsk->hn, homa_cgroup_of(&hsk->inet.sk));

	homa_policy_note_use(hsk->hn, rule);
	/* An RPC is either on the socket's list by now, or will find the new rule. */
	spin_lock_bh(&hsk->lock);
	rcu_assign_pointer(hsk->outlet.rule, rule);
	spin_unlock_bh(&hsk->lock);
}

int homa_roll_join(struct homa_sock *hsk)
{
	int err;

	mutex_lock(&homa_policy_lock);
	err = xa_alloc_bh(&homa_roll, &hsk->roll_index, hsk, xa_limit_32b, GFP_KERNEL);
	if (err)
		hsk->roll_index = 0;
	else
		give_rule(hsk);
	mutex_unlock(&homa_policy_lock);
	return err;
}

/* This goes with the last reference, even if joining failed. */
void homa_roll_leave(struct homa_sock *hsk)
{
	if (hsk->roll_index)
		xa_erase_bh(&homa_roll, hsk->roll_index);
}

/* One that has no reference left is passed over. Nothing looks at its rule again. */
static void visit_sockets(void (*visit)(struct homa_sock *hsk))
{
	struct homa_sock *hsk;
	unsigned long index = 0;
	bool held;

	lockdep_assert_held(&homa_policy_lock);
	do {
		xa_lock_bh(&homa_roll);
		hsk = xa_find_after(&homa_roll, &index, ULONG_MAX, XA_PRESENT);
		held = hsk && refcount_inc_not_zero(&hsk->inet.sk.sk_refcnt);
		xa_unlock_bh(&homa_roll);
		if (held) {
			visit(hsk);
			sock_put(&hsk->inet.sk);
		}
		cond_resched();
	} while (hsk);
}

static void count_socket(struct homa_sock *hsk)
{
	if (rule_of(hsk) && !READ_ONCE(hsk->linger_until))
		rule_of(hsk)->tenant->sockets++;
}

/* Count each tenant's open sockets. */
void homa_roll_count(void)
{
	struct homa_tenant *tenant;
	unsigned long index;

	xa_for_each(&homa_tenants, index, tenant)
		tenant->sockets = 0;
	visit_sockets(count_socket);
}

static void move_rpc(struct homa_rpc *rpc)
{
	struct homa_actions actions = {};
	struct homa_tx *tx = &rpc->tx;
	u64 now = ktime_get_ns();

	homa_sending_begin();
	spin_lock(&rpc->lock);
	if (homa_rpc_live(rpc) && tx->link && tx->sent < tx->granted) {
		homa_rpc_enqueue(rpc);
		queue_work(homa_bh_wq, &tx->link->sendq.work);
	}
	if (homa_rpc_live(rpc) && tx->owed) {
		tx->owed_at = now;
		homa_rpc_set_alarm(rpc, now);
	}
	if (homa_rpc_live(rpc) && rpc->rx.node.active)
		homa_granting_update(rpc, 0, false, now, &actions.grants);
	spin_unlock(&rpc->lock);
	homa_send_grants(&actions.grants, now);
	homa_sending_end();
}

static u64 version_of(const struct homa_rule *rule)
{
	return rule ? rule->terms.version : 0;
}

/* A message that waits might not be looked at again for long, so each is moved now. One that a
 * shutdown hides by turning the list is moved when its peer next probes.
 */
static void match_again(struct homa_sock *hsk)
{
	u64 old = version_of(rule_of(hsk));
	struct homa_rpc *rpc;
	u32 count;

	give_rule(hsk);
	if (version_of(rule_of(hsk)) == old)
		return;
	count = READ_ONCE(hsk->num_rpcs);
	rcu_read_lock();
	list_for_each_entry_rcu(rpc, &hsk->rpcs, node) {
		if (!count--)
			break;
		move_rpc(rpc);
	}
	rcu_read_unlock();
}

/* Put @draft in force. */
void homa_roll_apply(struct homa_policy *draft)
{
	struct homa_policy *old = homa_policy_enact(draft);

	if (draft->count)
		static_branch_enable(&homa_policed);
	visit_sockets(match_again);
	if (!draft->count)
		static_branch_disable(&homa_policed);
	homa_policy_free(old);
}
