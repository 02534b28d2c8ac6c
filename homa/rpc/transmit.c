// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "../base/hash.h"
#include "../base/switches.h"
#include "../net/outer.h"
#include "../net/qdisc.h"
#include "../sched/skip.h"
#include "../sched/tickets.h"
#include "granting.h"
#include "mtu.h"
#include "once.h"
#include "ping.h"
#include "recovery.h"
#include "table.h"
#include "trace.h"
#include "transmit.h"

/* On veth nothing pushes back, so without this limit one run could send a whole backlog. */
#define HOMA_RUN_BYTES		SZ_128K

/* A response without a route still needs a link. For a tenant's, the host's route stands in. */
static noinline struct homa_link *stand_in_link(const struct homa_rpc *rpc)
{
	struct net_device *dev = NULL;

	if (homa_rpc_rule(rpc))
		dev = homa_device_toward(&init_net, &rpc->flow.daddr);
	return dev ? homa_link_find(homa_net(&init_net), dev->ifindex) :
		     homa_link_find(rpc->hsk->hn, LOOPBACK_IFINDEX);
}

/* Whether a one-packet message may go at once. */
static bool may_skip(struct homa_rpc *rpc, struct homa_outgoing *message, u64 now)
{
	struct homa_link *link = message->link;
	struct homa_send_offer offer;

	message->sampled = 0;
	if (unlikely(READ_ONCE(rpc->hsk->pacing_rate)))
		return false;
	if (!static_branch_unlikely(&homa_policed) || link->loopback)
		return true;
	offer = homa_rpc_offer(rpc, link, message->source.length);
	message->share = offer.share;
	return homa_skip_allowed(&link->sendq, &offer, now, &message->sampled);
}

static noinline int join_link(struct homa_rpc *rpc, struct homa_link *link,
			      const struct homa_route *route, bool lone, u64 now)
{
	struct homa_tx *tx = &rpc->tx;

	tx->link = homa_link_hold(link);
	if (!tx->link)
		return -ENETUNREACH;
	tx->cpu = smp_processor_id();
	tx->node.srpt.birth = now;
	tx->node.flow = homa_hash(&rpc->flow.daddr, (u64)rpc->flow.dport << 32 | rpc->hsk->salt,
				  0) | 1;
	tx->node.guest = homa_link_net(link) != rpc->hsk->hn;
	tx->node.delayed = tx->node.guest && route && homa_device_has_queue(route->dst->dev);
	tx->node.lone = lone;
	return 0;
}

/* Until now the wait was on our side, so the peer's silence counts only from here. */
static void begin_to_wait(struct homa_rpc *rpc, u64 now)
{
	rpc->recovery.heard = now;
	homa_rpc_progress(rpc, now);
}

/* Describe up to @most new bytes, and return how many. */
static u32 take_burst(struct homa_rpc *rpc, u32 most, u64 now, struct homa_burst *burst)
{
	struct homa_tx *tx = &rpc->tx;
	u64 offset = tx->sent;
	u64 end = offset < tx->unsched ? min_t(u64, tx->unsched, tx->granted) : tx->granted;
	u32 length = min_t(u64, most, end - offset);

	lockdep_assert_held(&rpc->lock);
	if (!length)
		return 0;
	tx->sent += length;
	tx->last_sent = now;
	/* The last bytes of a request say how much of the reply may come unscheduled. */
	if (tx->sent == tx->source.length && homa_is_client(rpc))
		tx->unsched_limit = homa_allowance_promise(&rpc->hsk->allowance,
							   rpc->rx.reply_limit, tx->source.length,
							   READ_ONCE(tx->node.mss));
	homa_rpc_describe(rpc, offset, length, HOMA_FIRST_ATTEMPT, burst);
	begin_to_wait(rpc, now);
	return length;
}

/* The receiver is known, so the message may begin. A one-packet message skips the queue, and
 * is described in @whole. Any other has to be pushed.
 */
void homa_rpc_open(struct homa_rpc *rpc, u64 now, struct homa_burst *whole)
{
	u8 dialect = READ_ONCE(rpc->peer->dialect);
	struct homa_tx *tx = &rpc->tx;
	u64 length = tx->source.length;

	lockdep_assert_held(&rpc->lock);
	rpc->recovery.contacted = false;
	if (!tx->link) {
		tx->granted = length;
		take_burst(rpc, length, now, whole);
		return;
	}
	if (homa_is_large(length) && !homa_version_knows_large(rpc->server.version)) {
		homa_rpc_fail(rpc, -EMSGSIZE);
		return;
	}
	tx->announced = length > tx->unsched && homa_dialect_needs_start(dialect);
	if (tx->announced && homa_dialect_grants_start(dialect)) {
		tx->unsched = 0;
		begin_to_wait(rpc, now);
	}
	homa_rpc_allow(rpc, homa_switch(ignore_grants) ? length : tx->unsched);
}

/* Give the RPC its outgoing message. homa_rpc_send() follows, unless it has to greet first.
 * A response may lack a @route, since the client will ask for it again once there is one.
 */
int homa_rpc_start(struct homa_rpc *rpc, struct homa_outgoing *message,
		   const struct homa_route *route, u64 now)
{
	struct homa_net *hn = rpc->hsk->hn;
	struct homa_link *link = route ? homa_rpc_link(rpc, route->dst->dev) : NULL;
	u32 limit = rpc->rx.reply_limit, fixed;
	u32 mss = route ? route->mss : rpc->rx.expected.mss;
	u64 length = message->source.length;
	struct homa_tx *tx = &rpc->tx;
	bool lone;

	lockdep_assert_held(&rpc->lock);
	link = link ?: stand_in_link(rpc);
	if (!link)
		return -ENETUNREACH;
	message->link = link;
	fixed = homa_setting(homa_link_net(link), unsched_bytes);
	if (homa_is_client(rpc)) {
		limit = fixed ? 0 : homa_peer_unsched_limit(rpc->peer, rpc->flow.dport);
		rpc->rx.reply_limit = fixed ?: homa_granting_unsched(rpc, link, mss, now);
	} else {
		tx->unsched_limit = homa_granting_unsched(rpc, link, mss, now);
	}
	tx->node.mss = mss;
	tx->unsched = homa_allowance_unsched(fixed, limit, length, mss);
	lone = length <= min(mss, tx->unsched);
	if (!(lone && may_skip(rpc, message, now)) && join_link(rpc, link, route, lone, now))
		return -ENETUNREACH;
	tx->trail = message->trail;
	tx->source = message->source;
	message->source.length = 0;
	if (unlikely(message->lent || rpc->rx.sink.buffer)) {
		rpc->piecemeal = message->lent && !homa_source_is_zerocopy(&tx->source);
		homa_rpc_own(rpc);
	}

	if (!homa_is_client(rpc)) {
		homa_rpc_set_state(rpc, HOMA_STATE_RESPONDING);
		homa_rpc_update_drain(rpc);
	}
	if (likely(rpc->state != HOMA_STATE_GREETING))
		homa_rpc_open(rpc, now, &message->whole);
	else
		begin_to_wait(rpc, now);
	homa_add(hn, HOMA_C_sent_msg_bytes, length);
	homa_rpc_count_sent(rpc, length);
	trace_homa_rpc_send(rpc);
	return 0;
}

/* Send one burst, and replace *@turn with the next if there may be @more. */
static void send_claimed(struct homa_link *link, struct homa_send_turn *turn, bool more)
{
	struct homa_rpc *rpc = container_of(turn->node, struct homa_rpc, tx.node);
	struct homa_tx *tx = &rpc->tx;
	struct homa_send_offer offer;
	struct homa_burst burst;
	u64 unsent = 0;
	u32 overhead;

	/* An RPC that has been freed since we claimed it needs no place in the queue. */
	if (!refcount_inc_not_zero(&rpc->refs)) {
		homa_sendq_forfeit(&link->sendq, turn);
		return;
	}
	overhead = homa_flow_overhead(&rpc->flow);
	spin_lock(&rpc->lock);
	turn->bytes = homa_rpc_live(rpc) ? take_burst(rpc, turn->bytes, turn->time, &burst) : 0;
	spin_unlock(&rpc->lock);
	if (turn->bytes) {
		if (unlikely(turn->shaped))
			burst.pkt.flags |= HOMA_FLAG_SHAPED;
		homa_rpc_send_burst(rpc, &burst, NULL, homa_ticket_for_turn(link, turn, overhead));
	}

	spin_lock(&rpc->lock);
	if (homa_rpc_live(rpc) && tx->sent < tx->granted)
		unsent = tx->source.length - tx->sent;
	offer = homa_rpc_offer(rpc, link, unsent);
	homa_sendq_pass(&link->sendq, turn, overhead, &offer, more);
	spin_unlock(&rpc->lock);
	homa_rpc_put(rpc);
}

/* Send what the link has room for. Several CPUs may do this at once. */
static noinline void transmit(struct homa_link *link)
{
	struct homa_send_turn turn;
	u32 total = 0;

	for (homa_sendq_claim(&link->sendq, &turn); turn.node;) {
		total += max_t(u32, turn.bytes, SZ_2K);
		send_claimed(link, &turn, total < HOMA_RUN_BYTES);
	}
	if (total >= HOMA_RUN_BYTES)
		queue_work(homa_bh_wq, &link->sendq.work);
}

void homa_transmit_work(struct work_struct *work)
{
	homa_sending_begin();
	transmit(container_of(work, struct homa_link, sendq.work));
	homa_sending_end();
}

static void announce(struct homa_rpc *rpc)
{
	struct homa_packet pkt = { .type = HOMA_START_MSG };

	pkt.message_length = rpc->tx.source.length;
	homa_rpc_send_control(rpc, &pkt);
}

/* Begin to send a message that is in the queue. */
static noinline void push(struct homa_rpc *rpc, u64 now)
{
	if (unlikely(rpc->tx.announced))
		announce(rpc);
	if (!rpc->tx.node.lone) {
		homa_rpc_ping(rpc, now);
		homa_rpc_search_mtu(rpc, now);
	}
	WRITE_ONCE(rpc->tx.node.quantum, homa_rtt_quantum(&rpc->peer->delays.network));
	transmit(rpc->tx.link);
}

/* Begin to send what homa_rpc_start() was given. The caller holds a reference. */
void homa_rpc_send(struct homa_rpc *rpc, struct homa_outgoing *message,
		   const struct homa_route *route, u64 now)
{
	struct homa_burst *whole = &message->whole;
	struct homa_ticket *ticket;

	if (rpc->tx.link) {
		push(rpc, now);
		return;
	}
	ticket = homa_ticket_for_skip(message->link,
				      whole->pkt.length + homa_flow_overhead(&rpc->flow),
				      message->share, message->sampled);
	homa_rpc_send_burst(rpc, whole, route, ticket);
}

static void send_grant(const struct homa_grant *grant, u64 now)
{
	struct homa_rpc *rpc = container_of(grant->node, struct homa_rpc, rx.node);
	struct homa_expected *expected = &rpc->rx.expected;
	struct homa_packet pkt = {
		.type = HOMA_GRANT,
		.offset = grant->offset,
		.priority = grant->priority,
	};
	bool live;

	spin_lock(&rpc->lock);
	live = homa_rpc_live(rpc);
	if (live) {
		if (grant->priority > expected->priority)
			expected->promoted_at = expected->granted;
		expected->granted = max(expected->granted, grant->offset);
		expected->priority = grant->priority;
		pkt.progress = homa_sink_progress(&rpc->rx.sink);
		homa_rpc_progress(rpc, now);
	}
	spin_unlock(&rpc->lock);
	if (live)
		homa_rpc_send_control(rpc, &pkt);
}

noinline void homa_send_grants(const struct homa_grant_batch *batch, u64 now)
{
	unsigned int i;

	for (i = 0; i < batch->count; i++)
		send_grant(&batch->grants[i], now);
}

void homa_grant_work(struct work_struct *work)
{
	struct homa_grant_batch batch;

	homa_sending_begin();
	homa_grantq_plan(container_of(work, struct homa_grantq, work), &batch);
	homa_send_grants(&batch, ktime_get_ns());
	homa_sending_end();
}

/* The caller needs a reference only if the actions may send DATA of this RPC. */
noinline void homa_rpc_act(struct homa_rpc *rpc, struct homa_actions *actions, u64 now)
{
	struct homa_packet *pkt = &actions->answer.pkt;
	struct homa_probe *probe = actions->probes.probe;
	struct homa_sock *hsk = rpc->hsk;

	lockdep_assert_not_held(&rpc->lock);
	if (actions->announce)
		announce(rpc);
	if (actions->push)
		push(rpc, now);
	if (actions->doubt_mtu)
		homa_rpc_doubt_mtu(rpc, now);
	if (pkt->type == HOMA_DATA) {
		homa_rpc_send_burst(rpc, &actions->answer, NULL, NULL);
	} else if (pkt->type) {
		homa_rpc_sign(rpc, pkt);
		homa_send_answer(hsk->hn, hsk, &rpc->flow, rpc->peer, pkt);
	}
	for (; probe < actions->probes.probe + actions->probes.count; probe++) {
		*pkt = (struct homa_packet) {
			.type = probe->type,
			.flags = probe->flags,
			.offset = probe->offset,
			.length = probe->length,
			.progress = probe->type == HOMA_RESEND ? actions->progress : 0,
			.priority = min(probe->priority, homa_top_priority(hsk->hn)),
		};
		homa_rpc_send_control(rpc, pkt);
	}
	if (actions->ping)
		homa_rpc_ping(rpc, now);
	homa_send_grants(&actions->grants, now);
	if (actions->transmit) {
		homa_rpc_search_mtu(rpc, now);
		transmit(actions->transmit);
	}
}
