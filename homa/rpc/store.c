// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A callback for each RPC, and returning its memory to the slab in bursts, would be a sixth of
 * what a short RPC costs us. So each CPU's RPCs wait out a grace period together, and are then
 * there to be used again for one more. An idle host keeps none.
 */
#include "store.h"

struct homa_store {
	spinlock_t lock;		/* a leaf; its callback may run on another CPU */
	struct homa_rpc *retired;	/* since the grace period began */
	struct homa_rpc *waiting;	/* for it to end */
	struct homa_rpc *spare;
	bool busy;			/* @rcu is queued or running */
	struct rcu_head rcu;
};

static DEFINE_PER_CPU_ALIGNED(struct homa_store, homa_stores);
static struct kmem_cache *homa_rpc_cache __read_mostly;

int homa_store_start(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		spin_lock_init(&per_cpu(homa_stores, cpu).lock);
	homa_rpc_cache = KMEM_CACHE(homa_rpc, SLAB_HWCACHE_ALIGN);
	return homa_rpc_cache ? 0 : -ENOMEM;
}

void homa_store_stop(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		while (READ_ONCE(per_cpu(homa_stores, cpu).busy))
			rcu_barrier();
	/* The last callback may not have returned yet. */
	rcu_barrier();
	kmem_cache_destroy(homa_rpc_cache);
}

/* Returns an RPC that is all zeros. */
struct homa_rpc *homa_store_get(gfp_t gfp)
{
	struct homa_store *store = raw_cpu_ptr(&homa_stores);
	struct homa_rpc *rpc;

	spin_lock_bh(&store->lock);
	rpc = store->spare;
	if (rpc)
		store->spare = rpc->next_stored;
	spin_unlock_bh(&store->lock);
	if (!rpc)
		return kmem_cache_zalloc(homa_rpc_cache, gfp | __GFP_NOWARN);
	return memset(rpc, 0, sizeof(*rpc));
}

static void free_all(struct homa_rpc *rpc)
{
	struct homa_rpc *next;

	for (; rpc; rpc = next) {
		next = rpc->next_stored;
		kmem_cache_free(homa_rpc_cache, rpc);
	}
}

static void grace_ended(struct rcu_head *rcu)
{
	struct homa_store *store = container_of(rcu, struct homa_store, rcu);
	struct homa_rpc *rpc, *batch = store->waiting;

	for (rpc = batch; rpc; rpc = rpc->next_stored)
		sock_put(&rpc->hsk->inet.sk);

	spin_lock_bh(&store->lock);
	/* KASAN can see a stale use only of memory that is really freed. */
	if (!IS_ENABLED(CONFIG_KASAN))
		swap(store->spare, batch);
	store->waiting = store->retired;
	store->retired = NULL;
	WRITE_ONCE(store->busy, store->waiting || store->spare);
	if (store->busy)
		call_rcu(&store->rcu, grace_ended);
	spin_unlock_bh(&store->lock);
	free_all(batch);
}

/* This also drops the RPC's reference to its socket, after the grace period. */
void homa_store_retire(struct homa_rpc *rpc)
{
	struct homa_store *store = raw_cpu_ptr(&homa_stores);

	spin_lock_bh(&store->lock);
	rpc->next_stored = store->retired;
	if (likely(store->busy)) {
		store->retired = rpc;
	} else {
		store->waiting = rpc;
		WRITE_ONCE(store->busy, true);
		call_rcu(&store->rcu, grace_ended);
	}
	spin_unlock_bh(&store->lock);
}
