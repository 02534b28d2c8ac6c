// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/hash.h>

#include "../edge/switches.h"
#include "granting.h"
#include "output.h"
#include "timer.h"

/* One-packet messages are sampled, so that most never take the link's lock. */
#define HOMA_SAMPLE_BITS	3

#define HOMA_CUTOFFS_GAP_NS	(10 * NSEC_PER_MSEC)

#define rpc_of(grant) container_of((grant)->node, struct homa_rpc, rx.node)

static u32 link_rate(const struct homa_net *hn, const struct homa_link *link)
{
	return homa_fixed_rate(hn) ?: READ_ONCE(link->rx.rate.best);
}

/* How much the RPC's peer should send us without a grant. */
u32 homa_granting_unsched(const struct homa_rpc *rpc,
			  const struct homa_link *link, u32 mss)
{
	return homa_unsched_bytes(link_rate(rpc->hsk->hn, link),
				  homa_rtt_unloaded(&rpc->peer->rtt), mss);
}

static void update_cutoffs(struct homa_link_rx *lrx, const struct homa_net *hn,
			   u32 mss)
{
	int levels = homa_setting(hn, num_priorities), i;
	u32 fixed[HOMA_PRIORITIES], any = 0;

	for (i = 0; i < HOMA_PRIORITIES; i++) {
		fixed[i] = homa_setting(hn, unsched_cutoffs[i]);
		any |= fixed[i];
	}
	if (any)
		homa_cutoffs_fix(&lrx->cutoffs, levels, fixed);
	else
		homa_cutoffs_compute(&lrx->cutoffs, levels, mss);
	lrx->grants.top_priority = lrx->cutoffs.top_scheduled;
}

static void sample_size(struct homa_rpc *rpc, struct homa_link_rx *lrx)
{
	const struct homa_net *hn = rpc->hsk->hn;
	/* Pairs with the release in homa_sysctl_handler(). */
	int generation = smp_load_acquire(&hn->settings.generation);
	bool stale = generation != READ_ONCE(lrx->generation);
	struct homa_rx *rx = &rpc->rx;

	if (rx->one_packet && !stale && hash_64(rpc->key.id, HOMA_SAMPLE_BITS))
		return;
	spin_lock(&lrx->lock);
	WRITE_ONCE(lrx->generation, generation);
	if (homa_cutoffs_sample(&lrx->cutoffs, rx->length, rx->granted,
				rx->one_packet ? BIT(HOMA_SAMPLE_BITS) : 1) ||
	    stale)
		update_cutoffs(lrx, hn, rx->mss);
	spin_unlock(&lrx->lock);
}

/* For the first packet of a message. Returns true if CUTOFFS are due. */
bool homa_granting_begin(struct homa_rpc *rpc, struct homa_link *link,
			 const struct homa_packet *pkt, u64 now)
{
	struct homa_peer *peer = rpc->peer;
	struct homa_rx *rx = &rpc->rx;

	sample_size(rpc, &link->rx);
	if (rx->granted < rx->length) {
		/* If the device has just gone, RESENDs will do the granting. */
		rx->link = homa_link_hold(link);
		homa_grant_init(&rx->node, &peer->owed, rx->length, rx->granted,
				rpc->birth);
		if (!rx->link)
			rx->granted = rx->length;
	}
	if (pkt->type != HOMA_DATA ||
	    pkt->cutoff_version == READ_ONCE(link->rx.cutoffs.version) ||
	    now < READ_ONCE(peer->cutoffs_sent) + HOMA_CUTOFFS_GAP_NS)
		return false;
	WRITE_ONCE(peer->cutoffs_sent, now);
	return true;
}

void homa_granting_send_cutoffs(struct homa_rpc *rpc, struct homa_link *link)
{
	struct homa_packet pkt = { .type = HOMA_CUTOFFS };

	spin_lock(&link->rx.lock);
	memcpy(pkt.cutoffs, link->rx.cutoffs.largest, sizeof(pkt.cutoffs));
	pkt.cutoff_version = link->rx.cutoffs.version;
	spin_unlock(&link->rx.lock);
	homa_send_about(rpc, &pkt);
}

static void plan(struct homa_link_rx *lrx, struct homa_grant_batch *batch)
{
	unsigned int i;

	if (!lrx->grants.num_active)
		homa_rate_pause(&lrx->rate);
	batch->count = homa_grant_plan(&lrx->grants, batch->grants);
	for (i = 0; i < batch->count; i++)
		homa_rpc_hold(rpc_of(&batch->grants[i]));
}

/* @bytes of a scheduled message have arrived; 0 to look at it afresh. */
void homa_granting_arrival(struct homa_rpc *rpc, u32 bytes, bool congested,
			   u64 now, struct homa_grant_batch *batch)
{
	const struct homa_net *hn = rpc->hsk->hn;
	struct homa_peer *peer = rpc->peer;
	struct homa_rx *rx = &rpc->rx;
	struct homa_link_rx *lrx = &rx->link->rx;
	u32 rtt = homa_rtt_unloaded(&peer->rtt), skew;
	u16 cut = READ_ONCE(peer->congestion.cut);
	struct homa_window window;

	/* Bytes on the slower of several paths are in flight for longer. */
	skew = rpc->flow.spray ? min(READ_ONCE(peer->reorder_delay), rtt / 2) : 0;
	window = homa_window(link_rate(hn, rx->link), rtt + skew, rx->mss,
			     homa_setting(hn, window), cut);
	homa_window_limit(&window, READ_ONCE(rpc->hsk->inet.sk.sk_rcvbuf) / 2);
	spin_lock(&lrx->lock);
	if (rtt && bytes)
		homa_rate_arrival(&lrx->rate, bytes, rtt, now);

	/* Granting to several at once makes a queue at our own switch port. */
	if (congested && homa_rate_saturated(&lrx->rate, rtt, now) &&
	    lrx->grants.owed > (u32)atomic_read(&peer->owed))
		congested = false;

	lrx->grants.max_owed = homa_setting(hn, max_incoming);
	lrx->grants.ignore_size = homa_switch(no_receiver_srpt);
	if (homa_rx_complete(rx) || rx->stalled || rx->paused)
		homa_grant_remove(&lrx->grants, &rx->node);
	else
		homa_grant_update(&lrx->grants, &rx->node, rx->received, window);
	plan(lrx, batch);
	spin_unlock(&lrx->lock);

	if (rtt && bytes && (congested || cut)) {
		spin_lock(&peer->lock);
		homa_congestion_arrival(&peer->congestion, bytes, congested, rtt,
					now);
		spin_unlock(&peer->lock);
	}
}

static bool link_is_busy(const struct homa_rpc *rpc, u64 now)
{
	return now < READ_ONCE(rpc->rx.link->rx.last_arrival) +
		     homa_rtt_timeout(&rpc->peer->rtt) / 4;
}

/* Round trips' worth of other messages that may be ahead in the switch. */
u32 homa_granting_backlog(const struct homa_rpc *rpc, u64 now)
{
	const struct homa_grant_node *node = &rpc->rx.node;
	struct homa_link_rx *lrx;
	u32 backlog = 0;

	if (!rpc->rx.link || !link_is_busy(rpc, now))
		return 0;
	lrx = &rpc->rx.link->rx;
	spin_lock(&lrx->lock);
	if (node->active)
		backlog = DIV_ROUND_UP(lrx->grants.owed - node->owed,
				       lrx->grants.pipe);
	spin_unlock(&lrx->lock);
	return min_t(u32, backlog, HOMA_MAX_GRANTS);
}

/* Granted bytes are not coming, so let another sender have their share. While
 * others arrive, they are probably just queued in the switch; but a trickle
 * must not keep the link from filling for long.
 */
void homa_granting_silence(struct homa_rpc *rpc, u64 now,
			   struct homa_grant_batch *batch)
{
	struct homa_link_rx *lrx = &rpc->rx.link->rx;
	u32 rtt = homa_rtt_unloaded(&rpc->peer->rtt);

	spin_lock(&lrx->lock);
	if (!link_is_busy(rpc, now) ||
	    (rpc->probes && !homa_rate_saturated(&lrx->rate, rtt, now)))
		homa_grant_remove(&lrx->grants, &rpc->rx.node);
	plan(lrx, batch);
	spin_unlock(&lrx->lock);
}

static void send_grant(const struct homa_grant *grant, u64 now)
{
	struct homa_packet pkt = {
		.type = HOMA_GRANT,
		.offset = grant->offset,
		.priority = grant->priority,
	};
	struct homa_rpc *rpc = rpc_of(grant);
	bool live;

	spin_lock(&rpc->lock);
	live = homa_rpc_live(rpc);
	if (live) {
		if (grant->priority > rpc->rx.priority)
			rpc->rx.promoted_at = rpc->rx.granted;
		rpc->rx.granted = max(rpc->rx.granted, grant->offset);
		rpc->rx.priority = grant->priority;
		homa_rpc_progress(rpc, now);
		homa_timer_update(rpc);
	}
	spin_unlock(&rpc->lock);
	if (live)
		homa_send_about(rpc, &pkt);
	homa_rpc_put(rpc);
}

void homa_granting_send(const struct homa_grant_batch *batch, u64 now)
{
	unsigned int i;

	for (i = 0; i < batch->count; i++)
		send_grant(&batch->grants[i], now);
}

/* A message has left the scheduler early. */
static void homa_granting_work(struct work_struct *work)
{
	struct homa_link_rx *lrx = container_of(work, struct homa_link_rx, work);
	struct homa_grant_batch batch;

	local_bh_disable();
	rcu_read_lock();
	spin_lock(&lrx->lock);
	plan(lrx, &batch);
	spin_unlock(&lrx->lock);
	homa_granting_send(&batch, ktime_get_ns());
	rcu_read_unlock();
	local_bh_enable();
}

void homa_granting_init(struct homa_link_rx *rx)
{
	spin_lock_init(&rx->lock);
	homa_cutoffs_init(&rx->cutoffs, get_random_u32());
	INIT_WORK(&rx->work, homa_granting_work);
}
