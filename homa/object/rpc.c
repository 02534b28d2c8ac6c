// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/rhashtable.h>
#include <net/ipv6.h>

#include "../edge/metrics.h"
#include "../edge/trace.h"
#include "alarm.h"
#include "buffers.h"
#include "hash.h"
#include "watch.h"

/* Enough of a message that copying it is worth a wake-up. */
#define HOMA_COPY_TRUESIZE	SZ_128K

static struct kmem_cache *homa_rpc_cache __read_mostly;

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

int homa_rpc_cache_init(void)
{
	homa_rpc_cache = KMEM_CACHE(homa_rpc, SLAB_HWCACHE_ALIGN);
	return homa_rpc_cache ? 0 : -ENOMEM;
}

void homa_rpc_cache_exit(void)
{
	kmem_cache_destroy(homa_rpc_cache);
}

static void destroy_tables(struct homa_net *hn, int count)
{
	while (count--)
		rhashtable_destroy(&hn->rpcs[count]);
}

int homa_rpcs_init(struct homa_net *hn)
{
	int i, err;

	for (i = 0; i < HOMA_RPC_TABLES; i++) {
		err = rhashtable_init(&hn->rpcs[i], &homa_rpc_params);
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

/* By stream, or by address for another implementation, which has no streams. */
static struct rhashtable *table_for(struct homa_net *hn, const struct homa_rpc_key *key)
{
	u32 choice = upper_32_bits(key->id) + ntohl(key->client.s6_addr32[3]);

	return &hn->rpcs[choice % HOMA_RPC_TABLES];
}

/* Under RCU. Returns the only reference; the caller sets the key. */
struct homa_rpc *homa_rpc_alloc(struct homa_sock *hsk,
				const struct homa_flow *flow, u64 now)
{
	struct homa_rpc *rpc;

	rpc = kmem_cache_zalloc(homa_rpc_cache, GFP_ATOMIC | __GFP_NOWARN);
	if (!rpc)
		return NULL;
	rpc->peer = homa_peer_get(hsk->hn, &flow->daddr, now);
	if (!rpc->peer)
		goto free;
	if (!homa_sock_charge(hsk, sizeof(*rpc)))
		goto put_peer;

	sock_hold(&hsk->inet.sk);
	rpc->hsk = hsk;
	rpc->flow = *flow;
	rpc->birth = now;
	rpc->heard = now;
	rpc->quiet_since = now;
	refcount_set(&rpc->refs, 1);
	spin_lock_init(&rpc->lock);
	__skb_queue_head_init(&rpc->rx.queue);
	homa_alarm_init(rpc);
	homa_count(hsk->hn, rpcs_created);
	return rpc;

put_peer:
	homa_peer_put(rpc->peer);
free:
	kmem_cache_free(homa_rpc_cache, rpc);
	return NULL;
}

static void rpc_free_rcu(struct rcu_head *rcu)
{
	struct homa_rpc *rpc = container_of(rcu, struct homa_rpc, rcu);

	sock_put(&rpc->hsk->inet.sk);
	kmem_cache_free(homa_rpc_cache, rpc);
}

/* For the last homa_rpc_put(). */
void homa_rpc_free(struct homa_rpc *rpc)
{
	struct homa_sock *hsk = rpc->hsk;

	if (rpc->tx.message.length) {
		homa_message_free(&rpc->tx.message);
		homa_sock_uncharge_send(hsk, rpc->tx.message.length);
	}
	if (rpc->tx.link) {
		homa_link_put(rpc->tx.link);
		kfree(rpc->tx.labels);
	}
	homa_buffers_free(rpc);
	homa_link_put(rpc->rx.link);
	if (rpc->heard > READ_ONCE(rpc->peer->last_used))
		WRITE_ONCE(rpc->peer->last_used, rpc->heard);
	homa_peer_put(rpc->peer);
	homa_sock_uncharge(hsk, sizeof(*rpc));
	homa_count(hsk->hn, rpcs_freed);
	call_rcu(&rpc->rcu, rpc_free_rcu);
}

/* For one more request. Exact under the socket's lock. @peer may be NULL. Its
 * references bound its own RPCs, so it never pays for one that shares its record.
 */
bool homa_rpc_within_limits(const struct homa_sock *hsk, const struct homa_peer *peer)
{
	if (READ_ONCE(hsk->num_server_rpcs) >= HOMA_MAX_SERVER_RPCS)
		return false;
	return !peer ||
	       READ_ONCE(hsk->shares[peer->serial].server_rpcs) < HOMA_MAX_PEER_RPCS ||
	       refcount_read(&peer->refs) < HOMA_MAX_PEER_RPCS;
}

static void count_rpc(struct homa_rpc *rpc, int change)
{
	struct homa_sock *hsk = rpc->hsk;
	struct homa_share *share = &hsk->shares[rpc->peer->serial];

	WRITE_ONCE(hsk->num_rpcs, hsk->num_rpcs + change);
	if (homa_is_client(rpc))
		return;
	WRITE_ONCE(hsk->num_server_rpcs, hsk->num_server_rpcs + change);
	WRITE_ONCE(share->server_rpcs, share->server_rpcs + change);
}

/* On success the table takes over the caller's reference. */
int homa_rpc_add(struct homa_rpc *rpc)
{
	struct homa_sock *hsk = rpc->hsk;
	int err;

	spin_lock(&hsk->lock);
	if (hsk->shut_down)
		err = -ESHUTDOWN;
	else if (!homa_is_client(rpc) && !homa_rpc_within_limits(hsk, rpc->peer))
		err = -ENOSPC;
	else
		err = rhashtable_lookup_insert_fast(table_for(hsk->hn, &rpc->key),
						    &rpc->hash, homa_rpc_params);
	if (!err) {
		list_add_tail_rcu(&rpc->node, &hsk->rpcs);
		count_rpc(rpc, 1);
	}
	spin_unlock(&hsk->lock);
	if (err)
		return err;
	if (!homa_is_client(rpc))
		homa_sock_add_unread(hsk, sizeof(*rpc));
	trace_homa_rpc_create(rpc);
	return 0;
}

/* Under RCU. By the time that it is locked, the RPC may have ended. */
struct homa_rpc *homa_rpc_find(struct homa_net *hn, u64 id,
			       const struct in6_addr *client)
{
	struct homa_rpc_key key = { .id = id };

	if (homa_is_server_id(id))
		key.client = *client;
	return rhashtable_lookup(table_for(hn, &key), &key, homa_rpc_params);
}

/* For a system call, which sees only its own socket's. Takes a reference. */
struct homa_rpc *homa_rpc_get(struct homa_sock *hsk, u64 id,
			      const struct in6_addr *client)
{
	struct homa_rpc *rpc;

	rcu_read_lock();
	rpc = homa_rpc_find(hsk->hn, id, client);
	if (rpc && (rpc->hsk != hsk || !refcount_inc_not_zero(&rpc->refs)))
		rpc = NULL;
	rcu_read_unlock();
	return rpc;
}

void homa_rpc_free_packets(struct homa_sock *hsk, struct sk_buff_head *queue,
			   u32 truesize)
{
	struct sk_buff *skb;

	while ((skb = __skb_dequeue(queue)))
		napi_consume_skb(skb, 1);
	homa_sock_add_unread(hsk, -truesize);
	homa_sock_uncharge(hsk, truesize);
}

/* The reply has arrived or never will, so others may have its allowance. */
void homa_rpc_unpromise(struct homa_rpc *rpc)
{
	if (!homa_is_client(rpc) || !rpc->tx.unsched_limit)
		return;
	atomic_sub(rpc->tx.unsched_limit, &rpc->hsk->promised);
	rpc->tx.unsched_limit = 0;
}

static void leave_links(struct homa_rpc *rpc)
{
	struct homa_link *link = rpc->tx.link;
	bool was_active;

	if (link) {
		spin_lock(&link->tx.lock);
		homa_srpt_remove(&link->tx.queue, &rpc->tx.node);
		spin_unlock(&link->tx.lock);
	}
	link = rpc->rx.link;
	if (link) {
		spin_lock(&link->rx.lock);
		was_active = rpc->rx.node.active;
		homa_grant_remove(&link->rx.grants, &rpc->rx.node);
		spin_unlock(&link->rx.lock);
		if (was_active)
			queue_work(homa_bh_wq, &link->rx.work);
	}
}

/* Stop all activity. With @remove, also leave the socket. */
static void quiesce(struct homa_rpc *rpc, bool remove)
{
	struct homa_sock *hsk = rpc->hsk;
	struct homa_rx *rx = &rpc->rx;

	leave_links(rpc);
	homa_rpc_unpromise(rpc);
	homa_ranges_fill_all(&rx->ranges);
	if (rx->queued_truesize)
		homa_rpc_free_packets(hsk, &rx->queue, rx->queued_truesize);
	rx->queued_truesize = 0;

	spin_lock(&hsk->lock);
	__homa_watch_leave(rpc, true);
	__homa_buffers_withdraw(rpc);
	__homa_alarm_cancel(rpc);
	if (remove) {
		__homa_rpc_unlist(rpc);
		rhashtable_remove_fast(table_for(hsk->hn, &rpc->key), &rpc->hash,
				       homa_rpc_params);
		list_del_rcu(&rpc->node);
		count_rpc(rpc, -1);
	}
	spin_unlock(&hsk->lock);
}

static void wake_waiter(struct homa_rpc *rpc)
{
	WRITE_ONCE(rpc->attention, true);
	if (rpc->waiter)
		wake_up_process(rpc->waiter);
}

/* The one way out, safe to repeat. Drops the table's reference. */
void homa_rpc_end(struct homa_rpc *rpc)
{
	struct sock *sk = &rpc->hsk->inet.sk;

	if (rpc->ended)
		return;
	rpc->ended = true;
	trace_homa_rpc_end(rpc);
	quiesce(rpc, true);
	if (!homa_is_client(rpc) && !rpc->rx.delivered)
		homa_sock_add_unread(rpc->hsk, -(int)sizeof(*rpc));
	if (unlikely(rpc->lingering)) {
		atomic_dec(&rpc->peer->lingering);
		/* close() may be waiting for the last one. */
		if (!READ_ONCE(rpc->hsk->num_rpcs))
			sk->sk_state_change(sk);
	}
	wake_waiter(rpc);
	homa_rpc_put(rpc);
}

/* A client RPC stays until its error is read. A server has nobody to tell. */
void homa_rpc_fail(struct homa_rpc *rpc, int error)
{
	if (!homa_rpc_live(rpc))
		return;
	rpc->error = error;
	trace_homa_rpc_fail(rpc);
	if (!homa_is_client(rpc)) {
		homa_rpc_end(rpc);
		return;
	}
	quiesce(rpc, false);
	homa_rpc_notify(rpc);
}

/* The list on which a reader should find the RPC, if any. */
static struct list_head *list_for(struct homa_rpc *rpc)
{
	struct homa_sock *hsk = rpc->hsk;
	struct homa_rx *rx = &rpc->rx;

	if (rpc->error)
		return &hsk->ready;
	if (rx->stalled || rx->delivered)
		return NULL;
	if (homa_rx_complete(rx) || rx->paused)
		return &hsk->ready;

	/* With several copies of the pool, copying early would mean copying twice. */
	if (rx->queued_truesize >= HOMA_COPY_TRUESIZE &&
	    !READ_ONCE(hsk->mapping.forked))
		return &hsk->partial;
	return NULL;
}

/* Wake a reader if there is work for one. One that is copying looks again. */
void homa_rpc_notify(struct homa_rpc *rpc)
{
	struct list_head *list = list_for(rpc);
	struct homa_sock *hsk = rpc->hsk;
	struct sock *sk = &hsk->inet.sk;

	if (!list || rpc->ended || rpc->rx.copying)
		return;
	if (rpc->private) {
		wake_waiter(rpc);
		return;
	}
	/* If a reader is taking it off just now, that reader locks it next. */
	if (READ_ONCE(rpc->ready_list) == list)
		return;

	spin_lock(&hsk->lock);
	__homa_rpc_unlist(rpc);
	/* One that was paused has waited in this line already. */
	if (rpc->rx.resumed)
		list_add(&rpc->ready_node, list);
	else
		list_add_tail(&rpc->ready_node, list);
	WRITE_ONCE(rpc->ready_list, list);
	spin_unlock(&hsk->lock);
	sk->sk_data_ready(sk);
}

enum homa_wait_reason homa_rpc_waits_for(const struct homa_rpc *rpc)
{
	const struct homa_tx *tx = &rpc->tx;
	const struct homa_rx *rx = &rpc->rx;

	if (rpc->error)
		return HOMA_WAIT_READ;
	if (tx->sent < tx->granted)
		return HOMA_WAIT_LINK;
	if (tx->sent < tx->message.length)
		return HOMA_WAIT_GRANT;
	if (!rx->length)
		return HOMA_WAIT_RESPONSE;
	if (rx->stalled || rx->paused)
		return HOMA_WAIT_POOL;
	if (rx->received < rx->granted)
		return HOMA_WAIT_DATA;
	if (rx->received < rx->length)
		return HOMA_WAIT_SCHEDULER;
	if (!rx->delivered)
		return HOMA_WAIT_READ;
	return tx->message.length ? HOMA_WAIT_ACK : HOMA_WAIT_REPLY;
}
