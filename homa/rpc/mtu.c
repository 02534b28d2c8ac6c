// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "mtu.h"
#include "spray.h"

typedef void homa_size_chooser(struct homa_mtu *mtu, u16 route, u32 timeout, u64 now,
			       struct homa_sizes *out);

/* The pings all take one path, so that only their size can tell them apart. */
static noinline void try_sizes(struct homa_rpc *rpc, homa_size_chooser *choose, u64 now)
{
	struct homa_trouble *trouble = homa_peer_trouble(rpc->peer);
	u32 overhead = homa_flow_overhead(&rpc->flow);
	u16 label = homa_rpc_steady_label(rpc);
	struct homa_peer *peer = rpc->peer;
	struct homa_sizes sizes = {};
	struct homa_route route;
	int i;

	lockdep_assert_not_held(&rpc->lock);
	if (!trouble || homa_outlet_route(&rpc->hsk->outlet, &rpc->flow, label, &route, NULL))
		return;
	spin_lock(&peer->lock);
	choose(&trouble->mtu, route.mss + overhead, homa_rtt_timeout(&peer->delays.network), now,
	       &sizes);
	spin_unlock(&peer->lock);

	overhead -= sizeof(struct homa_data_hdr) - sizeof(struct homa_hdr);
	for (i = 0; i < sizes.count; i++) {
		struct homa_packet pkt = {
			.type = HOMA_NEED_ACK,
			.id = homa_sized_ping_id(sizes.size[i]),
			.padding = sizes.size[i] - overhead,
		};

		homa_output_control(&rpc->hsk->outlet, &rpc->flow, label, &pkt);
	}
}

/* The RPC is about to send bytes again, and not for the first time. */
void homa_rpc_doubt_mtu(struct homa_rpc *rpc, u64 now)
{
	try_sizes(rpc, homa_mtu_doubt, now);
}

/* The RPC has several packets to send, and would gain from larger ones. */
void homa_rpc_search_mtu(struct homa_rpc *rpc, u64 now)
{
	if (homa_peer_mtu(rpc->peer))
		try_sizes(rpc, homa_mtu_search, now);
}

/* The peer has answered a ping of @size. */
void homa_peer_carried(struct homa_peer *peer, u16 size, u64 now)
{
	struct homa_trouble *trouble = READ_ONCE(peer->trouble);

	if (!trouble)
		return;
	spin_lock(&peer->lock);
	homa_mtu_answered(&trouble->mtu, size, now);
	spin_unlock(&peer->lock);
}
