// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "alarm.h"
#include "buffers.h"

/* Waiters to pass over because their peer has its share. Those further back
 * try for themselves when their alarm goes off.
 */
#define HOMA_MAX_SKIPPED	8

static struct homa_share *share_of(struct homa_rpc *rpc)
{
	return &rpc->hsk->shares[rpc->peer->serial];
}

/* A peer that starts messages and never finishes them gets half the pool. */
static bool within_share(struct homa_rpc *rpc)
{
	return rpc->rx.one_packet ||
	       share_of(rpc)->arriving <= homa_pool_room(rpc->hsk->pool);
}

static void stop_waiting(struct homa_rpc *rpc)
{
	if (!rpc->rx.waiter.queued)
		return;
	homa_srpt_remove(&rpc->hsk->stalled, &rpc->rx.waiter);
	rpc->hsk->num_stalled--;
}

static bool place(struct homa_rpc *rpc)
{
	struct homa_pool *pool = rpc->hsk->pool;
	struct homa_rx *rx = &rpc->rx;

	if (!pool || !homa_pool_alloc(pool, rx->length, rx->bpages))
		return false;
	stop_waiting(rpc);
	rx->placed = true;
	if (!rx->one_packet) {
		rx->arriving = rx->length;
		share_of(rpc)->arriving += rx->length;
	}
	return true;
}

/* We cannot lock the RPCs that get space, so their alarms tell them. */
static void admit_waiters(struct homa_sock *hsk)
{
	struct homa_srpt_node *node, *next;
	struct homa_rpc *rpc;
	int skipped = 0;

	if (likely(!hsk->num_stalled))
		return;
	for (node = homa_srpt_shortest(&hsk->stalled);
	     node && skipped < HOMA_MAX_SKIPPED; node = next) {
		next = homa_srpt_longer(node);
		rpc = container_of(node, struct homa_rpc, rx.waiter);
		if (!within_share(rpc))
			skipped++;
		else if (place(rpc))
			__homa_alarm_set(rpc, 0);
		else
			break;
	}
}

int homa_buffers_create(struct homa_sock *hsk, void __user *start, u64 length)
{
	struct homa_pool *pool;
	int err = -EINVAL;

	pool = homa_pool_create(start, length >> HOMA_BPAGE_SHIFT);
	if (!pool)
		return -ENOMEM;
	spin_lock_bh(&hsk->lock);
	if (!hsk->pool) {
		/* Readers without the lock use only its constant fields. */
		smp_store_release(&hsk->pool, pool);
		admit_waiters(hsk);
		err = 0;
	}
	spin_unlock_bh(&hsk->lock);
	if (err)
		kvfree(pool);
	return err;
}

/* Returns false, and waits in line, if the message has no space yet. */
bool homa_buffers_claim(struct homa_rpc *rpc)
{
	struct homa_sock *hsk = rpc->hsk;
	struct homa_rx *rx = &rpc->rx;
	bool placed;

	spin_lock(&hsk->lock);
	placed = rx->placed || (within_share(rpc) && place(rpc));
	if (!placed && !rx->waiter.queued) {
		rx->waiter.birth = rpc->birth;
		rx->waiter.remaining = rx->length;
		homa_srpt_add(&hsk->stalled, &rx->waiter);
		hsk->num_stalled++;
	}
	spin_unlock(&hsk->lock);
	return placed;
}

/* No more of the message will arrive. */
void __homa_buffers_withdraw(struct homa_rpc *rpc)
{
	stop_waiting(rpc);
	if (!rpc->rx.arriving)
		return;
	share_of(rpc)->arriving -= rpc->rx.arriving;
	rpc->rx.arriving = 0;
	admit_waiters(rpc->hsk);
}

void homa_buffers_filled(struct homa_rpc *rpc)
{
	if (rpc->rx.one_packet)
		return;
	spin_lock(&rpc->hsk->lock);
	__homa_buffers_withdraw(rpc);
	spin_unlock(&rpc->hsk->lock);
}

/* Hand the message to the application. */
void homa_buffers_lend(struct homa_rpc *rpc, struct homa_recvmsg_args *args)
{
	struct homa_sock *hsk = rpc->hsk;
	struct homa_rx *rx = &rpc->rx;

	args->num_bpages = homa_pool_pieces(rx->length);
	memcpy(args->bpage_offsets, rx->bpages, sizeof(rx->bpages));
	rx->delivered = true;

	spin_lock(&hsk->lock);
	homa_pool_lend(hsk->pool, rx->length, rx->bpages);
	rx->placed = false;
	__homa_rpc_unlist(rpc);
	spin_unlock(&hsk->lock);
}

/* Stops at the first offset that the application does not hold. */
int homa_buffers_take_back(struct homa_sock *hsk, const u32 *offsets, u32 count)
{
	u32 i = 0;

	if (!count)
		return 0;
	spin_lock_bh(&hsk->lock);
	while (i < count && hsk->pool && homa_pool_take_back(hsk->pool, offsets[i]))
		i++;
	admit_waiters(hsk);
	spin_unlock_bh(&hsk->lock);
	if (i < count)
		return homa_error(hsk, -EINVAL, "that buffer is not in use");
	return 0;
}

/* Only with the last reference: until then a reader may be writing there. */
void homa_buffers_free(struct homa_rpc *rpc)
{
	struct homa_sock *hsk = rpc->hsk;

	if (!rpc->rx.placed)
		return;
	spin_lock_bh(&hsk->lock);
	homa_pool_free(hsk->pool, rpc->rx.length, rpc->rx.bpages);
	admit_waiters(hsk);
	spin_unlock_bh(&hsk->lock);
}
