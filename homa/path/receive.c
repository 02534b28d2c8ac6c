// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* DATA: check it, record it, queue it for a reader, and grant more. */
#include <net/xfrm.h>

#include "../edge/trace.h"
#include "../object/alarm.h"
#include "../object/buffers.h"
#include "granting.h"
#include "input.h"
#include "ip.h"
#include "offload.h"
#include "output.h"
#include "timer.h"

/* At most this many gaps in a message, and one for each this many bytes. */
#define HOMA_MAX_GAPS		512
#define HOMA_BYTES_PER_GAP	512

#define HOMA_MIN_MSS		256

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
	rpc->incarnation = in->hn->incarnation;

	spin_lock(&rpc->lock);
	err = homa_rpc_add(rpc);
	if (err) {
		spin_unlock(&rpc->lock);
		homa_rpc_put(rpc);
		if (err == -ENOSPC)
			*verdict = HOMA_C_rpc_limit_drops;
		return err == -EEXIST ? homa_input_find(in) : NULL;
	}

	/* Other implementations reuse ids, so theirs cannot be remembered. */
	if (pkt->marked)
		err = homa_peer_take_request(in->hn, rpc->peer, pkt->id, in->now);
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
	struct homa_rpc *rpc = homa_input_find(in);
	u16 incarnation = in->pkt.incarnation;

	*verdict = HOMA_C_unknown_rpcs;
	if (rpc)
		return rpc;
	if (homa_is_server_id(in->pkt.id) || !READ_ONCE(in->hsk->is_server)) {
		*verdict = homa_control_unknown(in);
	} else if (incarnation && incarnation != in->hn->incarnation) {
		homa_control_unknown(in);
		*verdict = HOMA_C_repeated_requests;
	} else if (!READ_ONCE(in->hsk->pool)) {
		*verdict = HOMA_C_dropped_data_no_bufs;
	} else {
		rpc = accept_request(in, verdict);
	}
	return rpc;
}

static void begin_response(struct homa_rpc *rpc, const struct homa_arrival *in)
{
	struct homa_peer *peer = rpc->peer;

	homa_count(in->hn, responses_received);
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
	if (pkt->version != READ_ONCE(rpc->peer->version))
		WRITE_ONCE(rpc->peer->version, pkt->version);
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

/* Messages without pool space cannot be drained, so they get only a part. One
 * that a thread is waiting for will be, whatever else lies unread.
 */
static enum homa_counter charge(struct homa_rpc *rpc, u32 truesize)
{
	struct homa_sock *hsk = rpc->hsk;
	u32 limit = homa_sock_queue_limit(hsk);

	if (rpc->rx.stalled)
		limit /= 4;
	else if (rpc->waiter)
		limit += SZ_4M;
	if (sk_rmem_alloc_get(&hsk->inet.sk) >= limit)
		return HOMA_C_queue_limit_drops;
	if (!homa_sock_charge(hsk, truesize))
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
	skb->dev = NULL;
	__skb_pull(skb, sizeof(struct homa_data_hdr));
	HOMA_SKB_CB(skb)->offset = pkt->offset;
	__skb_queue_tail(&rx->queue, skb);
	rx->queued_truesize += skb->truesize;
	atomic_add(skb->truesize, &rpc->hsk->inet.sk.sk_rmem_alloc);
}

static enum homa_counter add_data(struct homa_rpc *rpc,
				  const struct homa_arrival *in,
				  struct sk_buff *skb)
{
	const struct homa_packet *pkt = &in->pkt;
	struct homa_rx *rx = &rpc->rx;
	u32 max_gaps = min_t(u32, HOMA_MAX_GAPS,
			     rx->length / HOMA_BYTES_PER_GAP + 1);
	bool opens_gap = pkt->offset > rx->ranges.end;
	enum homa_counter verdict;
	int added;

	if (pkt->message_length != rx->length)
		return HOMA_C_packet_discards;
	if (pkt->offset < rx->ranges.end)
		learn_reordering(rpc, in);
	verdict = charge(rpc, skb->truesize);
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
		homa_rpc_unpromise(rpc);
		if (!rx->stalled)
			homa_buffers_filled(rpc);
	}
	return HOMA_ACCEPTED;
}

enum homa_counter homa_receive(struct homa_arrival *in, struct sk_buff *skb)
{
	struct homa_link *link = homa_link_find(in->hn, skb->dev->ifindex);
	bool send_cutoffs = false, measure;
	struct homa_grant_batch grants;
	enum homa_counter verdict;
	struct homa_rpc *rpc;
	u32 before;

	homa_control_take_acks(in);
	if (in->congested)
		homa_count(in->hn, ecn_marks);
	if (unlikely(!link))
		return HOMA_C_no_memory_drops;
	rpc = find_or_accept(in, &verdict);
	if (IS_ERR_OR_NULL(rpc))
		return verdict;
	spin_lock(&rpc->lock);
	if (!homa_input_admit(rpc, &in->pkt)) {
		spin_unlock(&rpc->lock);
		return homa_control_unknown(in);
	}
	if (unlikely(homa_is_client(rpc) &&
		     rpc->tx.sent < rpc->tx.message.length)) {
		spin_unlock(&rpc->lock);
		return HOMA_C_packet_discards;
	}

	if (!rpc->rx.length)
		send_cutoffs = begin_message(rpc, in, link,
					     READ_ONCE(skb->dev->mtu));
	before = rpc->rx.received;
	verdict = add_data(rpc, in, skb);
	grants.count = 0;
	if (rpc->rx.link && rpc->rx.received != before)
		homa_granting_arrival(rpc, rpc->rx.received - before,
				      in->congested, in->now, &grants);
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
