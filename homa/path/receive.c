// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* DATA: check it, record it, queue it for a reader, and grant more. START_MSG is
 * as DATA without a payload.
 */
#include <net/xfrm.h>

#include "../edge/trace.h"
#include "../object/alarm.h"
#include "../object/buffers.h"
#include "granting.h"
#include "input.h"
#include "ip.h"
#include "offload.h"
#include "once.h"
#include "output.h"
#include "timer.h"

/* At most this many gaps in a message, and one for each this many bytes. */
#define HOMA_MAX_GAPS		512
#define HOMA_BYTES_PER_GAP	512

#define HOMA_MIN_MSS		256

/* What a message may have queued past all limits, while a thread waits for it */
#define HOMA_AWAITED_TRUESIZE	SZ_2M

/* How far bytes that we asked for may exceed SO_RCVBUF. Dropping them is waste. */
#define HOMA_GRANTED_SLACK	SZ_2M

/* Requests wait more fairly here than at their clients, so they are taken even when
 * their packets are not. No reader can drain those that wait for the pool, though,
 * so they must leave memory for the other messages.
 */
static bool has_memory_for_request(const struct homa_sock *hsk)
{
	enum homa_pressure pressure = homa_sock_pressure(hsk, 0);
	size_t stalled = READ_ONCE(hsk->num_stalled) * sizeof(struct homa_rpc);

	return pressure == HOMA_PRESSURE_NONE ||
	       (pressure < HOMA_PRESSURE_CRITICAL &&
		stalled < sk_rmem_alloc_get(&hsk->inet.sk) / 2);
}

/* For one more request. @peer may be NULL. */
bool homa_receive_has_room(const struct homa_sock *hsk, const struct homa_peer *peer)
{
	return homa_rpc_within_limits(hsk, peer) && has_memory_for_request(hsk);
}

/* Returns the new RPC, or else NULL with the reason in *@verdict. The RPC
 * is in the table before its id counts as taken, so that no other CPU can find
 * the id taken and the RPC missing, and conclude that it has finished.
 */
static struct homa_rpc *accept_request(struct homa_arrival *in,
				       enum homa_counter *verdict)
{
	const struct homa_packet *pkt = &in->pkt;
	struct homa_rpc *rpc;
	int err;

	*verdict = HOMA_C_no_memory_drops;
	rpc = homa_rpc_alloc(in->hsk, &in->flow, in->now);
	if (!rpc)
		return NULL;
	rpc->key.id = pkt->id ^ 1;
	rpc->key.client = in->flow.daddr;

	spin_lock(&rpc->lock);
	err = homa_rpc_add(rpc);
	if (err) {
		spin_unlock(&rpc->lock);
		homa_rpc_put(rpc);
		if (err == -ENOSPC)
			*verdict = HOMA_C_rpc_limit_drops;
		rpc = err == -EEXIST ? homa_input_find(in) : NULL;
		return !IS_ERR_OR_NULL(rpc) && rpc->hsk == in->hsk ? rpc : NULL;
	}

	err = homa_once_take(rpc, in);
	if (err)
		homa_rpc_end(rpc);
	spin_unlock(&rpc->lock);
	if (!err)
		return rpc;
	if (err == -EEXIST) {
		homa_control_unknown(in);
		*verdict = HOMA_C_repeated_requests;
	}
	return NULL;
}

static struct homa_rpc *find_or_accept(struct homa_arrival *in,
				       enum homa_counter *verdict)
{
	struct homa_rpc *rpc = in->rpc;

	if (rpc)
		return rpc;
	if (homa_is_server_id(in->pkt.id) || !homa_input_is_served(in))
		*verdict = homa_control_unknown(in);
	else if (!READ_ONCE(in->hsk->pool))
		*verdict = HOMA_C_dropped_data_no_bufs;
	else if (!has_memory_for_request(in->hsk))
		*verdict = HOMA_C_queue_limit_drops;
	else
		rpc = accept_request(in, verdict);

	/* Otherwise the client would ask only when a response was overdue. */
	if (!rpc && !in->pkt.offset && homa_sender_greets(&in->pkt) &&
	    (*verdict == HOMA_C_queue_limit_drops || *verdict == HOMA_C_rpc_limit_drops))
		homa_control_unknown(in);
	return rpc;
}

/* With the RPC locked and live. */
static bool belongs(struct homa_rpc *rpc, const struct homa_packet *pkt)
{
	if (homa_is_client(rpc))
		return homa_once_check_sender(rpc, pkt) &&
		       rpc->tx.sent == rpc->tx.message.length;
	return !pkt->incarnation.high ||
	       pkt->incarnation.high == rpc->server.incarnation.high;
}

static void begin_response(struct homa_rpc *rpc, const struct homa_arrival *in)
{
	struct homa_peer *peer = rpc->peer;

	homa_count(in->hn, responses_received);
	homa_once_confirm(rpc, in->now);
	if (in->pkt.unsched_limit != READ_ONCE(peer->unsched_limit))
		WRITE_ONCE(peer->unsched_limit, in->pkt.unsched_limit);
	if (!rpc->tx.resent && !in->pkt.retransmit && in->now > rpc->tx.last_sent)
		homa_peer_sample(peer, &peer->response_time,
				 in->now - rpc->tx.last_sent);
}

/* Returns true if the sender should be told our cutoffs. */
static bool begin_message(struct homa_rpc *rpc, const struct homa_arrival *in,
			  struct homa_link *link, int mtu)
{
	const struct homa_packet *pkt = &in->pkt;
	struct homa_rx *rx = &rpc->rx;

	rx->length = pkt->message_length;
	rx->granted = pkt->incoming;
	rx->one_packet = pkt->length == rx->length;
	rx->priority = homa_top_priority(in->hn);
	rx->mss = clamp_t(int, mtu - homa_flow_overhead(&in->flow),
			  HOMA_MIN_MSS, HOMA_MAX_BURST);
	homa_peer_learn(rpc->peer, pkt);
	if (homa_is_client(rpc)) {
		begin_response(rpc, in);
	} else {
		homa_count(in->hn, requests_received);
		rpc->tx.unsched_limit = homa_granting_unsched(rpc, link, rx->mss);
	}

	rx->stalled = !homa_buffers_claim(rpc);
	if (rx->stalled) {
		homa_count(in->hn, buffer_alloc_failures);
		trace_homa_rpc_stall(rpc);
	}
	homa_rpc_progress(rpc, in->now);
	return homa_granting_begin(rpc, link, pkt, in->now);
}

/* A packet below the high mark shows whether its gap was loss or reordering. */
static void learn_reordering(struct homa_rpc *rpc, const struct homa_arrival *in)
{
	struct homa_peer *peer = rpc->peer;
	u32 delay = READ_ONCE(peer->reorder_delay);
	const struct homa_gap *gap;

	gap = homa_ranges_gap_after(&rpc->rx.ranges, in->pkt.offset);
	if (gap && gap->start >= in->pkt.offset + in->pkt.length)
		gap = NULL;
	if (gap && in->pkt.retransmit)
		delay = homa_reorder_lost(delay);
	else if (gap && in->now > gap->noticed)
		delay = homa_reorder_late(&peer->rtt, delay,
					  in->now - gap->noticed);
	else if (!in->pkt.retransmit && rpc->rx.asked)
		delay = homa_reorder_late(&peer->rtt, delay,
					  homa_reorder_allowance(&peer->rtt, delay) +
					  READ_ONCE(peer->rtt.smoothed));
	WRITE_ONCE(peer->reorder_delay, delay);
}

/* A message that a thread is waiting for will be drained, whatever else lies
 * unread, and one without pool space cannot be. Any other pauses when memory is
 * short, or once a reader has reached it, when memory is nearly gone. Even at the
 * limit, each visit of a reader lets one more packet in.
 */
static bool may_queue(struct homa_rpc *rpc, u32 offset)
{
	struct homa_sock *hsk = rpc->hsk;
	enum homa_pressure pressure = homa_sock_pressure(hsk, 0);
	struct homa_rx *rx = &rpc->rx;
	bool favoured = rx->resumed || rx->one_packet;

	if (likely(pressure == HOMA_PRESSURE_NONE))
		return true;
	if (rx->stalled || homa_rx_complete(rx))
		return false;
	if (rpc->waiter && rx->queued_truesize < HOMA_AWAITED_TRUESIZE)
		return true;
	if (!favoured || pressure >= HOMA_PRESSURE_SEVERE)
		rx->paused = true;
	if (offset < rx->granted && (rx->resumed || (rx->link && offset >= rx->node.unsched)))
		pressure = homa_sock_pressure(hsk, HOMA_GRANTED_SLACK);
	return pressure < (favoured ? HOMA_PRESSURE_FULL : HOMA_PRESSURE_SEVERE) ||
	       xchg(&hsk->invited, 0);
}

static enum homa_counter charge(struct homa_rpc *rpc, u32 offset, u32 truesize)
{
	if (!may_queue(rpc, offset))
		return HOMA_C_queue_limit_drops;
	if (!homa_sock_charge(rpc->hsk, truesize))
		return HOMA_C_no_memory_drops;
	return HOMA_ACCEPTED;
}

static void enqueue(struct homa_rpc *rpc, const struct homa_packet *pkt,
		    struct sk_buff *skb)
{
	u32 end = pkt->offset + pkt->length, mss = homa_segment_size(skb);
	struct homa_rx *rx = &rpc->rx;

	/* Grants that end on the sender's packet boundaries leave no runts. */
	if (end < rx->length && end != rx->granted && !pkt->retransmit)
		rx->mss = clamp_t(u32, mss, HOMA_MIN_MSS, HOMA_MAX_BURST);
	rx->granted = max(rx->granted, end);

	/* It may wait for long, so let go of everything that it points to. */
	skb_orphan(skb);
	skb_dst_drop(skb);
	secpath_reset(skb);
	nf_reset_ct(skb);
	skb->dev = NULL;
	__skb_pull(skb, sizeof(struct homa_data_hdr));
	HOMA_SKB_CB(skb)->offset = pkt->offset;
	__skb_queue_tail(&rx->queue, skb);
	rx->queued_truesize += skb->truesize;
	homa_sock_add_unread(rpc->hsk, skb->truesize);
}

static enum homa_counter add_data(struct homa_rpc *rpc,
				  const struct homa_arrival *in)
{
	const struct homa_packet *pkt = &in->pkt;
	struct sk_buff *skb = in->skb;
	struct homa_rx *rx = &rpc->rx;
	u32 max_gaps = min_t(u32, HOMA_MAX_GAPS,
			     rx->length / HOMA_BYTES_PER_GAP + 1);
	bool opens_gap = pkt->offset > rx->ranges.end;
	enum homa_counter verdict;
	int added;

	if (pkt->message_length != rx->length)
		return HOMA_C_packet_discards;
	if (pkt->type == HOMA_START_MSG) {
		homa_rpc_heard(rpc, in->now);
		return HOMA_ACCEPTED;
	}
	if (pkt->offset < rx->ranges.end)
		learn_reordering(rpc, in);
	verdict = charge(rpc, pkt->offset, skb->truesize);
	if (verdict != HOMA_ACCEPTED) {
		/* We are the ones who are slow; the sender must not fail. */
		homa_rpc_heard(rpc, in->now);
		return verdict;
	}
	added = homa_ranges_add(&rx->ranges, pkt->offset,
				pkt->offset + pkt->length, max_gaps, in->now);
	if (added <= 0) {
		homa_sock_uncharge(rpc->hsk, skb->truesize);
		return added ? HOMA_C_gap_limit_drops : HOMA_C_packet_discards;
	}

	rx->received += added;
	if (pkt->unsched_limit && !homa_is_client(rpc))
		rx->reply_limit = pkt->unsched_limit;
	enqueue(rpc, pkt, skb);
	homa_rpc_heard(rpc, in->now);
	homa_rpc_progress(rpc, in->now);
	if (opens_gap)
		homa_timer_watch_gap(rpc, in->now);
	if (homa_rx_complete(rx)) {
		trace_homa_rpc_complete(rpc);
		rx->paused = false;
		homa_rpc_unpromise(rpc);
		if (!rx->stalled)
			homa_buffers_filled(rpc);
	}
	return HOMA_ACCEPTED;
}

enum homa_counter homa_receive(struct homa_arrival *in)
{
	struct net_device *dev = in->skb->dev;
	struct homa_link *link = homa_link_find(in->hn, dev->ifindex);
	bool send_cutoffs = false, measure;
	struct homa_grant_batch grants;
	enum homa_counter verdict;
	struct homa_rpc *rpc;
	u32 added;

	homa_control_take_acks(in);
	if (in->congested)
		homa_count(in->hn, ecn_marks);
	if (unlikely(!link))
		return HOMA_C_no_memory_drops;
	rpc = find_or_accept(in, &verdict);
	if (!rpc)
		return verdict;
	spin_lock(&rpc->lock);
	if (unlikely(!homa_rpc_live(rpc))) {
		spin_unlock(&rpc->lock);
		return homa_control_unknown(in);
	}
	if (unlikely(!belongs(rpc, &in->pkt))) {
		spin_unlock(&rpc->lock);
		return HOMA_C_packet_discards;
	}

	if (!rpc->rx.length)
		send_cutoffs = begin_message(rpc, in, link, READ_ONCE(dev->mtu));
	added = -rpc->rx.received;
	verdict = add_data(rpc, in);
	added += rpc->rx.received;
	grants.count = 0;
	if (rpc->rx.link && (added || rpc->rx.paused || in->pkt.type == HOMA_START_MSG))
		homa_granting_arrival(rpc, added, in->congested, in->now, &grants);
	homa_timer_update(rpc);
	homa_rpc_notify(rpc);
	measure = !rpc->rx.one_packet;
	spin_unlock(&rpc->lock);

	if (measure) {
		WRITE_ONCE(link->rx.last_arrival, in->now);
		homa_ping(rpc, in->now);
	}
	homa_granting_send(&grants, in->now);
	if (send_cutoffs)
		homa_granting_send_cutoffs(rpc, link);
	return verdict;
}
