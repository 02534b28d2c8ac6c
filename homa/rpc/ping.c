// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "mtu.h"
#include "ping.h"
#include "spray.h"

static void send_ping(struct homa_rpc *rpc, u8 flags)
{
	u64 start = ktime_get_ns();
	struct homa_packet pkt = homa_ping(&rpc->peer->pings, flags, start);

	lockdep_assert_not_held(&rpc->lock);
	homa_output_control(&rpc->hsk->outlet, &rpc->flow, homa_rpc_steady_label(rpc), &pkt);
	homa_rtt_packet_cost(&rpc->peer->delays.network, ktime_get_ns() - start);
}

/* Measure the round trip to the RPC's peer, unless that was done lately. */
noinline void homa_rpc_ping(struct homa_rpc *rpc, u64 now)
{
	if (homa_ping_due(&rpc->peer->pings, &rpc->peer->delays.network, now))
		send_ping(rpc, 0);
}

/* The RPC's message is arriving on @link, so the ping may also check its priorities. */
noinline void homa_rpc_ping_sender(struct homa_rpc *rpc, struct homa_link *link, u64 now)
{
	if (homa_intake_check_due(&link->grantq.intake, &rpc->peer->delays.network, now))
		send_ping(rpc, HOMA_FLAG_TWICE);
	else
		homa_rpc_ping(rpc, now);
}

/* Both answers take one path, so that only a priority can change their order. */
void homa_ping_answer_twice(const struct homa_arrival *in, struct homa_peer *peer)
{
	struct homa_packet low = { .type = HOMA_ACK, .id = in->wire.pkt.id ^ 1 }, high = low;
	u16 label = homa_flow_steady_label(&in->wire.flow, peer);

	low.flags = HOMA_FLAG_TWICE;
	homa_output_at(&in->hsk->outlet, &in->wire.flow, label, &low, 0);
	homa_output_control(&in->hsk->outlet, &in->wire.flow, label, &high);
}

noinline void homa_ping_answered(const struct homa_arrival *in)
{
	struct homa_link *link = homa_arrival_link(in);
	struct homa_peer *peer = homa_arrival_find_peer(in);
	u32 took;

	if (!peer || !link)
		return;
	if (homa_ping_size(&in->wire.pkt)) {
		homa_peer_carried(peer, homa_ping_size(&in->wire.pkt), in->now);
		return;
	}
	took = homa_ping_round_trip(&peer->pings, &in->wire.pkt, &peer->delays.network,
				    &link->grantq.intake.overtaking, in->now);
	if (!took)
		return;
	spin_lock(&peer->lock);
	homa_rtt_sample(&peer->delays.network, took);
	spin_unlock(&peer->lock);
}
