// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "granting.h"
#include "spray.h"

/* A sender gets this long to take up our cutoffs, before it is told again. */
#define HOMA_CUTOFFS_TIMEOUTS	4

/* @pkt is the first of its message. Returns true if its sender needs our cutoffs. */
bool homa_granting_begin(struct homa_rpc *rpc, struct homa_link *link,
			 const struct homa_packet *pkt, u64 now)
{
	struct homa_peer *peer = rpc->peer;
	struct homa_rx *rx = &rpc->rx;

	lockdep_assert_held(&rpc->lock);
	homa_grantq_sample(&link->grantq, pkt, rx->expected.mss, now);
	if (pkt->incoming < pkt->message_length) {
		rx->link = homa_link_hold(link);
		homa_grant_init(&rx->node, &link->common.grant.portion.ranking, &peer->outstanding,
				pkt->message_length, pkt->incoming, rpc->birth);
		/* If the device has just gone, RESENDs will do the granting. */
		if (!rx->link)
			rx->expected.granted = pkt->message_length;
	}
	if (pkt->type != HOMA_DATA ||
	    pkt->cutoff_version == READ_ONCE(link->grantq.cutoffs.version) ||
	    (u64)((u32)(now >> 10) - READ_ONCE(peer->cutoffs_sent)) << 10 <
	    (u64)HOMA_CUTOFFS_TIMEOUTS * homa_rtt_timeout(&peer->delays.network))
		return false;
	WRITE_ONCE(peer->cutoffs_sent, now >> 10);
	return true;
}

/* DATA has arrived, and there is a policy. */
noinline void homa_granting_arrival(struct homa_rpc *rpc, struct homa_link *link,
				    const struct homa_packet *pkt, u64 now)
{
	struct homa_grant_place place;

	if (link->loopback)
		return;
	place = homa_rpc_place(rpc, link);
	homa_use(homa_rpc_rule(rpc), HOMA_U_RECEIVED_BYTES, pkt->length);
	homa_grantq_arrival(&link->grantq, &place, pkt,
			    homa_rtt_unloaded(&rpc->peer->delays.network), now);
}

/* @bytes of the message have arrived. With 0, this only looks at the message afresh. */
noinline void homa_granting_update(struct homa_rpc *rpc, u32 bytes, bool congested, u64 now,
				   struct homa_grant_batch *batch)
{
	struct homa_net *hn = rpc->hsk->hn;
	struct homa_peer *peer = rpc->peer;
	struct homa_rx *rx = &rpc->rx;
	u16 reduction = READ_ONCE(peer->congestion.reduction);
	u32 rtt = homa_rtt_unloaded(&peer->delays.network);
	struct homa_progress progress = {
		.received = rx->sink.received,
		.bytes = bytes,
		.interval = homa_sample_interval(&peer->delays.network),
		.wants_grants = rx->sink.state == HOMA_SINK_FLOWING &&
				!homa_sink_complete(&rx->sink),
		.congested = congested,
	};
	struct homa_grant_place place;
	struct homa_path path;
	u32 room;

	lockdep_assert_held(&rpc->lock);
	if (!rx->link)
		return;
	path = homa_granting_path(rpc, rx->link, rx->expected.mss, now);
	if (path.crowded)
		homa_add(hn, HOMA_C_crowded_bytes, bytes);
	path.rtt += homa_rpc_path_skew(rpc, rtt);
	room = min_t(u32, READ_ONCE(rpc->hsk->inet.sk.sk_rcvbuf), HOMA_MAX_LEAD) / 2;
	path.cap = min_not_zero(room, (u32)homa_setting(homa_link_net(rx->link), max_incoming));
	progress.window = homa_window(&path, homa_setting(homa_link_net(rx->link), window),
				      reduction);
	homa_window_limit(&progress.window, room);
	place = homa_rpc_place(rpc, rx->link);
	homa_grantq_update(&rx->link->grantq, &rx->node, &place, &progress, now, batch);
	if (rtt && bytes && homa_congestion_counts(&peer->congestion, progress.congested)) {
		spin_lock(&peer->lock);
		homa_congestion_arrival(&peer->congestion, bytes, progress.congested,
					progress.interval, now);
		spin_unlock(&peer->lock);
	}
}
