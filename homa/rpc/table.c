// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/rhashtable.h>

#include "../base/hash.h"
#include "store.h"
#include "table.h"
#include "trace.h"
#include "watch.h"

/* A socket serves at most this many RPCs at once, and this many for one peer. */
#define HOMA_MAX_SERVER_RPCS	65536
#define HOMA_MAX_PEER_RPCS	16384

static inline u32 rpc_hash(const void *data, u32 length, u32 seed)
{
	const struct homa_rpc_key *key = data;

	return homa_hash(&key->client, key->id, seed);
}

static inline int rpc_differs(struct rhashtable_compare_arg *arg,
			      const void *object)
{
	const struct homa_rpc_key *key = arg->key;
	const struct homa_rpc *rpc = object;

	return key->id != rpc->key.id ||
	       !ipv6_addr_equal(&key->client, &rpc->key.client);
}

static const struct rhashtable_params homa_rpc_params = {
	.hashfn = rpc_hash,
	.obj_cmpfn = rpc_differs,
	.key_len = sizeof(struct homa_rpc_key),
	.key_offset = offsetof(struct homa_rpc, key),
	.head_offset = offsetof(struct homa_rpc, hash),
	.min_size = 64,
	.automatic_shrinking = true,
};

static void destroy_tables(struct homa_net *hn, int count)
{
	while (count--)
		rhashtable_destroy(&hn->rpcs[count].table);
}

int homa_rpcs_init(struct homa_net *hn)
{
	int i, err;

	for (i = 0; i < HOMA_RPC_TABLES; i++) {
		err = rhashtable_init(&hn->rpcs[i].table, &homa_rpc_params);
		if (err) {
			destroy_tables(hn, i);
			return err;
		}
	}
	return 0;
}

void homa_rpcs_exit(struct homa_net *hn)
{
	destroy_tables(hn, HOMA_RPC_TABLES);
}

/* The stream chooses the table. Another implementation has none, so the address helps. */
static struct rhashtable *table_for(struct homa_net *hn, const struct homa_rpc_key *key)
{
	u32 choice = upper_32_bits(key->id) + ntohl(key->client.s6_addr32[3]);

	return &hn->rpcs[choice % HOMA_RPC_TABLES].table;
}

/* This takes over the reference to @peer, even if it fails. The caller sets the key. */
struct homa_rpc *homa_rpc_alloc(struct homa_sock *hsk, struct homa_peer *peer,
				const struct homa_flow *flow, u64 now, gfp_t gfp)
{
	struct homa_rpc *rpc = NULL;

	if (homa_charge_memcg(&hsk->charges, sizeof(*rpc))) {
		rpc = homa_store_get(gfp);
		if (!rpc)
			homa_charge_memcg(&hsk->charges, -(int)sizeof(*rpc));
	}
	if (!rpc) {
		homa_peer_put(peer);
		return NULL;
	}
	sock_hold(&hsk->inet.sk);
	rpc->hsk = hsk;
	rpc->peer = peer;
	rpc->flow = *flow;
	rpc->birth = now;
	rpc->wait = HOMA_WAIT_UNTIMED;
	rpc->recovery.heard = now;
	rpc->recovery.quiet_since = now;
	refcount_set(&rpc->refs, 1);
	spin_lock_init(&rpc->lock);
	homa_alarm_init(&rpc->alarm);
	homa_sink_init(&rpc->rx.sink, &rpc->lock, &hsk->inbox, &peer->sender, &rpc->alarm, now);
	homa_count(hsk->hn, rpcs_created);
	return rpc;
}

/* Only the last homa_rpc_put() calls this. */
homa_fast_path void homa_rpc_free(struct homa_rpc *rpc)
{
	struct homa_sock *hsk = rpc->hsk;

	if (rpc->tx.source.length > HOMA_SHORT_TRAIL_BYTES)
		kfree(rpc->tx.trail);
	if (rpc->tx.source.length)
		homa_source_free(&rpc->tx.source, &hsk->charges);
	if (rpc->tx.link)
		homa_link_put(rpc->tx.link);
	homa_sink_free(&rpc->rx.sink);
	if (rpc->rx.link)
		homa_link_put(rpc->rx.link);
	if (rpc->recovery.heard > READ_ONCE(rpc->peer->last_used))
		homa_peer_touch(rpc->peer, rpc->recovery.heard);
	homa_peer_put(rpc->peer);
	homa_charge_memcg(&hsk->charges, -(int)sizeof(*rpc));
	homa_count(hsk->hn, rpcs_freed);
	homa_store_retire(rpc);
}

/* A socket without a pool only holds its name. It polls readable, to have a server started. */
bool homa_request_has_pool(struct homa_sock *hsk)
{
	if (likely(READ_ONCE(hsk->inbox.pool)))
		return true;
	WRITE_ONCE(hsk->wanted, true);
	hsk->inet.sk.sk_data_ready(&hsk->inet.sk);
	return false;
}

/* Whether the socket may serve one more RPC for @peer, which may be NULL. This is exact under
 * the socket's lock. A peer has a reference for each of its RPCs, so that count clears one
 * that only shares its slot with a greedy peer.
 */
bool homa_request_within_limits(const struct homa_sock *hsk, const struct homa_peer *peer)
{
	if (READ_ONCE(hsk->num_server_rpcs) >= HOMA_MAX_SERVER_RPCS)
		return false;
	return !peer || READ_ONCE(hsk->server_rpcs[peer->sender.slot]) < HOMA_MAX_PEER_RPCS ||
	       refcount_read(&peer->refs) < HOMA_MAX_PEER_RPCS;
}

/* Requests wait more fairly here than at their clients, so we take them even under a pressure
 * that refuses their packets. But no reader can drain the stalled ones, so those must leave
 * half the memory for other messages.
 */
bool homa_request_has_memory(const struct homa_sock *hsk)
{
	enum homa_pressure pressure = homa_pressure(&hsk->charges, 0);
	size_t stalled = READ_ONCE(hsk->inbox.num_stalled) * sizeof(struct homa_rpc);

	if (likely(pressure == HOMA_PRESSURE_NONE))
		return true;
	return pressure < HOMA_PRESSURE_CRITICAL && stalled < sk_rmem_alloc_get(&hsk->inet.sk) / 2;
}

static void count_rpc(struct homa_rpc *rpc, int change)
{
	struct homa_sock *hsk = rpc->hsk;
	u32 *share = &hsk->server_rpcs[rpc->peer->sender.slot];

	lockdep_assert_held(&hsk->lock);
	WRITE_ONCE(hsk->num_rpcs, hsk->num_rpcs + change);
	if (homa_is_client(rpc))
		return;
	WRITE_ONCE(hsk->num_server_rpcs, hsk->num_server_rpcs + change);
	WRITE_ONCE(*share, *share + change);
}

/* On success the table takes over the caller's reference. */
int homa_rpc_add(struct homa_rpc *rpc, enum homa_rpc_state state)
{
	struct homa_sock *hsk = rpc->hsk;
	int err;

	homa_rpc_set_state(rpc, state);
	spin_lock(&hsk->lock);
	if (homa_is_client(rpc) ? hsk->shut_down : hsk->draining)
		err = -ESHUTDOWN;
	else if (!homa_is_client(rpc) && !homa_request_within_limits(hsk, rpc->peer))
		err = -ENOSPC;
	else
		err = rhashtable_lookup_insert_fast(table_for(hsk->hn, &rpc->key), &rpc->hash,
						    homa_rpc_params);
	if (!err) {
		list_add_tail_rcu(&rpc->node, &hsk->rpcs);
		count_rpc(rpc, 1);
	}
	spin_unlock(&hsk->lock);
	if (err)
		return err;
	if (homa_is_client(rpc))
		homa_rpc_update_drain(rpc);
	else
		homa_charge_unread(&hsk->charges, sizeof(*rpc));
	homa_use(homa_rpc_rule(rpc),
		 homa_is_client(rpc) ? HOMA_U_CLIENT_RPCS : HOMA_U_SERVER_RPCS, 1);
	trace_homa_rpc_create(rpc);
	return 0;
}

/* The caller holds RCU. By the time that it locks the RPC, that may have ended. */
struct homa_rpc *homa_rpc_find(struct homa_net *hn, u64 id, const struct in6_addr *client)
{
	struct homa_rpc_key key = { .id = id };

	if (homa_is_server_id(id))
		key.client = *client;
	return rhashtable_lookup(table_for(hn, &key), &key, homa_rpc_params);
}

/* Returns a reference for a system call, which may see only its own socket's RPCs. */
struct homa_rpc *homa_rpc_get(struct homa_sock *hsk, u64 id, const struct in6_addr *client)
{
	struct homa_rpc *rpc;

	rcu_read_lock();
	rpc = homa_rpc_find(hsk->hn, id, client);
	if (rpc && (rpc->hsk != hsk || !refcount_inc_not_zero(&rpc->refs)))
		rpc = NULL;
	rcu_read_unlock();
	return rpc;
}

/* The reply has arrived or never will, so others may have its part of the allowance. */
void homa_rpc_unpromise(struct homa_rpc *rpc)
{
	lockdep_assert_held(&rpc->lock);
	if (!homa_is_client(rpc) || !rpc->tx.unsched_limit)
		return;
	homa_allowance_release(&rpc->hsk->allowance, rpc->tx.unsched_limit);
	rpc->tx.unsched_limit = 0;
}

/* From now on only the calling process sees the RPC. */
noinline void homa_rpc_own(struct homa_rpc *rpc)
{
	lockdep_assert_held(&rpc->lock);
	if (rpc->owner.process)
		return;
	spin_lock(&rpc->hsk->lock);
	__homa_rpc_unlist(rpc);
	spin_unlock(&rpc->hsk->lock);
	rpc->owner = homa_owner_get();
	atomic_inc(&rpc->hsk->inbox.loans);
	homa_rpc_watch_owner(rpc, ktime_get_ns());
}

/* The RPC must be on no list of the inbox. */
noinline void homa_rpc_disown(struct homa_rpc *rpc)
{
	struct homa_sock *hsk = rpc->hsk;

	lockdep_assert_held(&rpc->lock);
	put_pid(rpc->owner.process);
	WRITE_ONCE(rpc->owner.process, NULL);
	atomic_dec(&hsk->inbox.loans);
	/* A reader that has seen the shutdown either sees this too, or is woken. */
	smp_mb__after_atomic();
	if (READ_ONCE(hsk->shut_down))
		hsk->inet.sk.sk_state_change(&hsk->inet.sk);
	homa_rpc_update_drain(rpc);
}

static void stop_timing(struct homa_rpc *rpc)
{
	u64 now = ktime_get_ns();

	homa_rpc_wait_for(rpc, HOMA_WAIT_UNTIMED, now);
	if (homa_is_client(rpc) && homa_rpc_live(rpc))
		homa_observe(rpc->hsk->hn, HOMA_H_LATENCY, now - rpc->birth);
}

/* Stop all activity, and enter @state. An RPC that has ended also leaves its socket. */
static void stop(struct homa_rpc *rpc, enum homa_rpc_state state)
{
	struct homa_sock *hsk = rpc->hsk;

	if (rpc->state == HOMA_STATE_REQUEST_IN)
		homa_charge_unread(&hsk->charges, -(int)sizeof(*rpc));
	if (rpc->wait != HOMA_WAIT_UNTIMED)
		stop_timing(rpc);
	homa_rpc_set_state(rpc, state);
	if (rpc->tx.source.stock)
		homa_source_trim(&rpc->tx.source, rpc->tx.source.length);
	if (rpc->tx.link)
		homa_sendq_remove(&rpc->tx.link->sendq, &rpc->tx.node);
	if (rpc->rx.link)
		homa_grantq_remove(&rpc->rx.link->grantq, &rpc->rx.node);
	homa_rpc_unpromise(rpc);
	homa_sink_purge(&rpc->rx.sink);

	spin_lock(&hsk->lock);
	if (rpc->watch.state != HOMA_WATCH_OFF)
		__homa_watch_leave(rpc, true);
	__homa_space_withdraw(&rpc->rx.sink.space);
	__homa_alarm_cancel(&hsk->alarms, &rpc->alarm);
	if (state == HOMA_STATE_ENDED) {
		__homa_rpc_unlist(rpc);
		rhashtable_remove_fast(table_for(hsk->hn, &rpc->key), &rpc->hash, homa_rpc_params);
		list_del_rcu(&rpc->node);
		count_rpc(rpc, -1);
	}
	spin_unlock(&hsk->lock);
	if (unlikely(rpc->owner.process)) {
		if (state == HOMA_STATE_ENDED)
			homa_rpc_disown(rpc);
		else
			homa_rpc_watch_owner(rpc, ktime_get_ns());
	}
	if (state == HOMA_STATE_STOPPED || homa_rpc_is_private(rpc))
		homa_rpc_notify(rpc);
}

/* This is the one way out for an RPC, and may be repeated. It drops the table's reference. */
homa_fast_path void homa_rpc_end(struct homa_rpc *rpc)
{
	struct homa_sock *hsk = rpc->hsk;

	lockdep_assert_held(&rpc->lock);
	if (rpc->state == HOMA_STATE_ENDED)
		return;
	trace_homa_rpc_end(rpc);
	stop(rpc, HOMA_STATE_ENDED);
	if (unlikely(rpc->lingering)) {
		atomic_dec(&rpc->peer->lingering);
		/* close() may be waiting for the last one. */
		if (!READ_ONCE(hsk->num_rpcs))
			hsk->inet.sk.sk_state_change(&hsk->inet.sk);
	}
	homa_rpc_update_drain(rpc);
	homa_rpc_put(rpc);
}

/* The RPC stays until @error, which may be 0, is read; but not a server's that has no owner. */
noinline void homa_rpc_fail(struct homa_rpc *rpc, int error)
{
	if (!homa_rpc_live(rpc))
		return;
	rpc->error = error;
	if (error)
		trace_homa_rpc_fail(rpc);
	if (homa_is_client(rpc) || rpc->owner.process)
		stop(rpc, HOMA_STATE_STOPPED);
	else
		homa_rpc_end(rpc);
}

static noinline void note_abandoned(struct homa_rpc *rpc)
{
	homa_count(rpc->hsk->hn, abandoned_requests);
	if (rpc->deadline && rpc->state == HOMA_STATE_SERVING)
		homa_service_cut_short(&rpc->hsk->service, ktime_get_ns() - rpc->wait_began);
}

/* The client has let go of a server's RPC. If it @acked all of a response, that is no failure. */
void homa_rpc_finish(struct homa_rpc *rpc, bool acked)
{
	if (unlikely(rpc->state < HOMA_STATE_RESPONDING))
		note_abandoned(rpc);
	if (likely(!rpc->owner.process))
		homa_rpc_end(rpc);
	else if (acked && rpc->state == HOMA_STATE_RESPONDING &&
		 rpc->tx.sent == rpc->tx.source.length)
		homa_rpc_fail(rpc, 0);
	else
		homa_rpc_fail(rpc, -ECONNRESET);
}
