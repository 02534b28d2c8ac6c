// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "../edge/switches.h"
#include "../edge/trace.h"
#include "granting.h"
#include "ip.h"
#include "ticket.h"
#include "timer.h"
#include "transmit.h"

/* On veth nothing pushes back, so one run could send a whole backlog. */
#define HOMA_RUN_BYTES		SZ_128K

/* Under this limit, a message that does not fit announces itself with a byte. */
#define HOMA_MIN_UNSCHED	1024

/* One label is remembered for each part of a message this long. */
#define HOMA_LABEL_BYTES	1024

#define HOMA_PACING_NS		(20 * NSEC_PER_USEC)
#define HOMA_FRAMING_BYTES	38

static u32 choose_unsched(const struct homa_rpc *rpc, u32 length, u32 mss)
{
	u32 fixed = homa_setting(rpc->hsk->hn, unsched_bytes), limit;

	if (homa_is_client(rpc))
		limit = fixed ? 0 : READ_ONCE(rpc->peer->unsched_limit);
	else
		limit = rpc->rx.reply_limit;
	if (fixed && (!limit || fixed <= limit))
		return min(fixed, length);
	limit = limit ?: homa_unsched_bytes(0, 0, mss);
	if (length <= limit)
		return length;
	if (limit < HOMA_MIN_UNSCHED)
		return 1;
	return limit > mss ? rounddown(limit, mss) : limit;
}

/* The link's tx lock is held. */
static void requeue(struct homa_rpc *rpc)
{
	struct homa_tx *tx = &rpc->tx;
	struct homa_srpt *queue = &tx->link->tx.queue;

	if (tx->node.queued || tx->sending || tx->sent == tx->granted ||
	    !homa_rpc_live(rpc))
		return;
	tx->node.remaining = homa_switch(no_sender_srpt) ? 0 :
			     tx->message.length - tx->sent;
	homa_srpt_add(queue, &tx->node);
}

/* Allow bytes up to @offset. Returns the link to run, if there is a point. */
struct homa_link *homa_tx_grant(struct homa_rpc *rpc, u32 offset)
{
	struct homa_tx *tx = &rpc->tx;

	offset = min(offset, tx->message.length);
	if (offset <= tx->granted)
		return NULL;
	tx->granted = offset;
	spin_lock(&tx->link->tx.lock);
	requeue(rpc);
	spin_unlock(&tx->link->tx.lock);
	return tx->link;
}

static void begin_to_wait(struct homa_rpc *rpc, u64 now)
{
	rpc->heard = now;
	homa_rpc_progress(rpc, now);
	homa_timer_update(rpc);
}

/* Allow the unscheduled bytes, now that the receiver is known. homa_tx_push() must
 * follow.
 */
void homa_tx_open(struct homa_rpc *rpc, u64 now)
{
	u8 dialect = READ_ONCE(rpc->peer->dialect);
	struct homa_tx *tx = &rpc->tx;
	u32 length = tx->message.length;

	rpc->contacted = false;
	if (!tx->link) {
		tx->granted = length;
		return;
	}
	tx->announced = length > tx->unsched && homa_dialect_needs_start(dialect);
	if (tx->announced && homa_dialect_grants_start(dialect)) {
		tx->unsched = 0;
		begin_to_wait(rpc, now);
	}
	homa_tx_grant(rpc, homa_switch(ignore_grants) ? length : tx->unsched);
}

/* On success the RPC owns @message. homa_tx_push() must follow, or homa_tx_greet()
 * if the server is not known. A response may lack a @route: the client will ask
 * for it again once there is one.
 */
int homa_tx_start(struct homa_rpc *rpc, const struct homa_message *message,
		  const struct homa_route *route, u64 now)
{
	int ifindex = route ? route->dst->dev->ifindex : LOOPBACK_IFINDEX;
	struct homa_net *hn = rpc->hsk->hn;
	struct homa_link *link = homa_link_find(hn, ifindex);
	u32 length = message->length;
	struct homa_tx *tx = &rpc->tx;

	if (!link)
		return -ENOMEM;
	tx->mss = route ? route->mss : rpc->rx.mss;
	tx->unsched = choose_unsched(rpc, length, tx->mss);
	if (length > min(tx->mss, tx->unsched)) {
		tx->link = homa_link_hold(link);
		if (!tx->link)
			return -ENETUNREACH;
	}
	tx->message = *message;
	if (homa_is_client(rpc))
		rpc->rx.reply_limit = homa_setting(hn, unsched_bytes) ?:
				      homa_granting_unsched(rpc, link, tx->mss);
	if (tx->link) {
		tx->node.birth = now;
		if (rpc->flow.spray)
			tx->labels = kcalloc(DIV_ROUND_UP(length, HOMA_LABEL_BYTES),
					     sizeof(*tx->labels),
					     GFP_ATOMIC | __GFP_NOWARN);
	}
	if (likely(rpc->server.known))
		homa_tx_open(rpc, now);
	else
		begin_to_wait(rpc, now);
	homa_add(hn, HOMA_C_sent_msg_bytes, length);
	trace_homa_rpc_send(rpc);
	return 0;
}

static u8 priority_at(const struct homa_rpc *rpc, u32 offset)
{
	int levels = homa_setting(rpc->hsk->hn, num_priorities);
	const struct homa_tx *tx = &rpc->tx;

	if (offset >= tx->unsched)
		return tx->priority;
	/* An announcement is a control packet in all but name. */
	if (tx->unsched == 1)
		return levels - 1;
	if (!READ_ONCE(rpc->peer->cutoff_version))
		return max(levels - (tx->link ? 2 : 1), 0);
	return homa_cutoffs_priority(rpc->peer->cutoffs, levels,
				     tx->message.length);
}

/* Choose a path for these bytes. If they have been lost before, blame theirs.
 * A restart follows the probe, whose path is known to work.
 */
static u16 choose_label(struct homa_rpc *rpc, u32 offset, u32 length,
			enum homa_attempt attempt)
{
	struct homa_peer *peer = rpc->peer;
	struct homa_tx *tx = &rpc->tx;
	u32 part;
	u16 chosen;

	if (!tx->labels) {
		if (attempt == HOMA_REPEAT && rpc->flow.spray)
			homa_peer_change_path(peer);
		return homa_steady_label(rpc);
	}
	spin_lock(&peer->lock);
	if (attempt == HOMA_FIRST_ATTEMPT)
		chosen = homa_spray_next(&peer->spray);
	else if (attempt == HOMA_REPEAT)
		chosen = homa_spray_retry(&peer->spray);
	else
		chosen = peer->spray.steady;
	for (part = DIV_ROUND_UP(offset, HOMA_LABEL_BYTES);
	     part * HOMA_LABEL_BYTES < offset + length; part++) {
		if (tx->labels[part])
			homa_spray_blame(&peer->spray, tx->labels[part]);
		tx->labels[part] = chosen;
	}
	spin_unlock(&peer->lock);
	return chosen;
}

static void describe(struct homa_rpc *rpc, u32 offset, u32 length,
		     enum homa_attempt attempt, struct homa_burst *burst)
{
	const struct homa_tx *tx = &rpc->tx;

	burst->pkt = (struct homa_packet) {
		.type = HOMA_DATA,
		.id = rpc->key.id,
		.incarnation = rpc->server.incarnation,
		.cutoff_version = READ_ONCE(rpc->peer->cutoff_version),
		.priority = priority_at(rpc, offset),
		.retransmit = attempt != HOMA_FIRST_ATTEMPT,
		.offset = offset,
		.length = length,
		.message_length = tx->message.length,
		.incoming = tx->unsched,
		.unsched_limit = tx->unsched_limit,
	};
	if (!offset)
		burst->pkt.acks[0] = tx->ack;
	burst->label = choose_label(rpc, offset, length, attempt);
}

void homa_tx_repeat(struct homa_rpc *rpc, u32 offset, u32 length,
		    enum homa_attempt attempt, struct homa_burst *burst)
{
	rpc->tx.resent = true;
	describe(rpc, offset, length, attempt, burst);
}

/* The last bytes of a request say how much of the reply may come unasked. */
static void promise_reply(struct homa_rpc *rpc)
{
	struct homa_tx *tx = &rpc->tx;

	tx->unsched_limit = homa_reply_limit(rpc->rx.reply_limit,
					     atomic_read(&rpc->hsk->promised),
					     tx->message.length, tx->mss);
	atomic_add(tx->unsched_limit, &rpc->hsk->promised);
}

/* Take up to @most new bytes. Returns how many; 0 if the RPC has gone. */
static u32 cut(struct homa_rpc *rpc, u32 most, u64 now, struct homa_burst *burst)
{
	struct homa_tx *tx = &rpc->tx;
	u32 offset, length = 0;

	spin_lock(&rpc->lock);
	if (!homa_rpc_live(rpc))
		goto out;
	offset = tx->sent;
	length = min(most, (offset < tx->unsched ? tx->unsched : tx->granted) -
			   offset);
	tx->sent += length;
	tx->last_sent = now;
	if (tx->sent == tx->message.length && homa_is_client(rpc))
		promise_reply(rpc);
	describe(rpc, offset, length, HOMA_FIRST_ATTEMPT, burst);

	/* Until now the wait was on our side. */
	begin_to_wait(rpc, now);
out:
	spin_unlock(&rpc->lock);
	return length;
}

/* While bursts wait for the device, what skips the queue uses up their budget.
 * Otherwise a fair qdisc would leave it just one flow's share of the link.
 */
static struct homa_ticket *overtake(const struct homa_rpc *rpc,
				    const struct homa_route *route)
{
	struct homa_link *link;
	u32 bytes;

	link = homa_link_find(rpc->hsk->hn, route->dst->dev->ifindex);
	if (!link || !READ_ONCE(link->tx.waiting))
		return NULL;
	bytes = homa_budget_yield(&link->tx.budget, rpc->tx.message.length +
						    homa_flow_overhead(&rpc->flow));
	return bytes ? homa_ticket_issue(link, bytes) : NULL;
}

/* Ask who is at the address, with the probe that every implementation answers. */
void homa_tx_greet(struct homa_rpc *rpc)
{
	struct homa_packet pkt = {
		.type = HOMA_RESEND,
		.length = HOMA_RESEND_ALL,
		.priority = homa_top_priority(rpc->hsk->hn),
	};

	homa_send_about(rpc, &pkt);
}

void homa_tx_announce(struct homa_rpc *rpc)
{
	struct homa_packet pkt = {
		.type = HOMA_START_MSG,
		.message_length = rpc->tx.message.length,
	};

	homa_send_about(rpc, &pkt);
}

/* The caller holds the RPC. A one-packet message skips the queue. */
void homa_tx_push(struct homa_rpc *rpc, const struct homa_route *route, u64 now)
{
	struct homa_burst burst;

	if (rpc->tx.link) {
		if (unlikely(rpc->tx.announced))
			homa_tx_announce(rpc);
		homa_ping(rpc, now);
		homa_transmit(rpc->tx.link);
	} else if (cut(rpc, U32_MAX, now, &burst)) {
		homa_send_burst(rpc, &burst, route,
				route ? overtake(rpc, route) : NULL);
	}
}

/* How many bytes the link can take now; if 0, something will run it again. */
static u32 allowance(struct homa_link_tx *ltx, const struct homa_rpc *rpc,
		     u64 now)
{
	u32 rate = homa_fixed_rate(rpc->hsk->hn), mss = READ_ONCE(rpc->tx.mss);
	u32 bytes;

	if (ltx->idle_at > now + HOMA_PACING_NS) {
		hrtimer_start(&ltx->pacer, ltx->idle_at - HOMA_PACING_NS,
			      HRTIMER_MODE_ABS);
		return 0;
	}
	/* Pairs with the barrier in homa_ticket_return(). */
	smp_store_mb(ltx->waiting, true);
	bytes = homa_budget_burst(&ltx->budget, atomic_read(&ltx->in_flight), mss,
				  rpc->tx.message.length - rpc->tx.sent, now);
	if (!bytes) {
		schedule_delayed_work(&ltx->watchdog,
				      msecs_to_jiffies(HOMA_STALL_MS));
		return 0;
	}
	WRITE_ONCE(ltx->waiting, false);
	if (rate)
		bytes = min_t(u32, bytes, rate / (NSEC_PER_MSEC / HOMA_PACING_NS));
	return max(rounddown(bytes, mss), mss);
}

/* Take the next RPC off the queue, so that its bursts leave in order. */
static struct homa_rpc *claim_next(struct homa_link_tx *ltx, u32 *bytes, u64 now)
{
	struct homa_srpt_node *node;
	struct homa_rpc *rpc = NULL;

	spin_lock(&ltx->lock);
	node = homa_srpt_next(&ltx->queue);
	if (!node) {
		WRITE_ONCE(ltx->waiting, false);
		goto out;
	}
	rpc = container_of(node, struct homa_rpc, tx.node);
	*bytes = allowance(ltx, rpc, now);
	if (!*bytes) {
		rpc = NULL;
		goto out;
	}
	homa_srpt_remove(&ltx->queue, node);
	homa_rpc_hold(rpc)->tx.sending = true;
out:
	spin_unlock(&ltx->lock);
	return rpc;
}

static void unclaim(struct homa_rpc *rpc, u32 bytes, u64 now)
{
	u32 rate = homa_fixed_rate(rpc->hsk->hn);
	struct homa_link_tx *ltx = &rpc->tx.link->tx;
	u64 wire_bytes;

	spin_lock(&rpc->lock);
	spin_lock(&ltx->lock);
	homa_srpt_served(&ltx->queue, &rpc->tx.node, bytes);
	rpc->tx.sending = false;
	requeue(rpc);
	if (rate) {
		wire_bytes = bytes + DIV_ROUND_UP(bytes, READ_ONCE(rpc->tx.mss)) *
			     (homa_flow_overhead(&rpc->flow) + HOMA_FRAMING_BYTES);
		ltx->idle_at = max(ltx->idle_at, now) +
			       div_u64(wire_bytes * NSEC_PER_MSEC, rate);
	}
	spin_unlock(&ltx->lock);
	spin_unlock(&rpc->lock);
	homa_rpc_put(rpc);
}

/* Send what the link has room for. Several CPUs may do this at once. */
void homa_transmit(struct homa_link *link)
{
	struct homa_burst burst;
	struct homa_rpc *rpc;
	u32 bytes, total = 0;
	u64 now;

	while (total < HOMA_RUN_BYTES) {
		now = ktime_get_ns();
		rpc = claim_next(&link->tx, &bytes, now);
		if (!rpc)
			return;
		bytes = cut(rpc, bytes, now, &burst);
		if (bytes)
			homa_send_burst(rpc, &burst, NULL,
					homa_ticket_issue(link, bytes));
		unclaim(rpc, bytes, now);
		total += max_t(u32, bytes, SZ_2K);
	}
	queue_work(homa_bh_wq, &link->tx.work);
}

static void homa_transmit_work(struct work_struct *work)
{
	local_bh_disable();
	rcu_read_lock();
	homa_transmit(container_of(work, struct homa_link, tx.work));
	rcu_read_unlock();
	local_bh_enable();
}

static enum hrtimer_restart homa_pacer_expired(struct hrtimer *timer)
{
	queue_work(homa_bh_wq,
		   &container_of(timer, struct homa_link_tx, pacer)->work);
	return HRTIMER_NORESTART;
}

/* A paused device or a netfilter queue can sit on our skbs indefinitely. */
static void homa_transmit_watchdog(struct work_struct *work)
{
	struct homa_link_tx *ltx = container_of(work, struct homa_link_tx,
						watchdog.work);

	spin_lock_bh(&ltx->lock);
	if (ltx->waiting) {
		homa_budget_write_off(&ltx->budget, atomic_read(&ltx->in_flight),
				      ktime_get_ns());
		queue_work(homa_bh_wq, &ltx->work);
	}
	spin_unlock_bh(&ltx->lock);
}

void homa_transmit_init(struct homa_link_tx *tx)
{
	spin_lock_init(&tx->lock);
	INIT_WORK(&tx->work, homa_transmit_work);
	INIT_DELAYED_WORK(&tx->watchdog, homa_transmit_watchdog);
	homa_hrtimer_setup(&tx->pacer, homa_pacer_expired, HRTIMER_MODE_ABS);
}
