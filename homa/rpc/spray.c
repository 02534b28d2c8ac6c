// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "spray.h"

/* Only the asker can tell that an answer was lost, and all that it can do is ask again. So
 * each answer tries another path. @peer may be NULL.
 */
u16 homa_flow_answer_label(const struct homa_flow *flow, struct homa_peer *peer)
{
	u16 label;

	if (!READ_ONCE(flow->spray))
		return 0;
	if (!peer)
		return HOMA_FIRST_LABEL + get_random_u32() % HOMA_LABELS;
	spin_lock(&peer->lock);
	label = homa_spray_retry(&peer->spray);
	spin_unlock(&peer->lock);
	return label;
}

/* This may sleep. If it fails, the message does without spraying. */
u16 *homa_flow_alloc_trail(const struct homa_flow *flow, u64 length)
{
	if (!flow->spray || length <= HOMA_SHORT_TRAIL_BYTES)
		return NULL;
	length = min_t(u64, length, HOMA_MAX_LEAD);
	return kcalloc(DIV_ROUND_UP((u32)length, HOMA_TRAIL_BYTES), sizeof(u16),
		       GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
}

/* Send the control packets and one-packet messages of this RPC's lane another way from now on. */
noinline void homa_rpc_change_path(struct homa_rpc *rpc)
{
	if (!rpc->flow.spray)
		return;
	spin_lock(&rpc->peer->lock);
	homa_spray_move_steady(&rpc->peer->spray, rpc->flow.lane);
	spin_unlock(&rpc->peer->lock);
}

u16 homa_rpc_burst_label(struct homa_rpc *rpc, u64 offset, u32 length, enum homa_attempt attempt)
{
	struct homa_tx *tx = &rpc->tx;
	u16 *trail, label;

	lockdep_assert_held(&rpc->lock);
	if (!rpc->flow.spray)
		return 0;
	trail = tx->source.length > HOMA_SHORT_TRAIL_BYTES ? tx->trail : tx->short_trail;
	if (!tx->link || tx->node.lone || !trail) {
		if (attempt == HOMA_REPEAT)
			homa_rpc_change_path(rpc);
		return homa_rpc_steady_label(rpc);
	}
	spin_lock(&rpc->peer->lock);
	label = homa_spray_burst(&rpc->peer->spray, trail, offset, length, attempt, rpc->flow.lane);
	spin_unlock(&rpc->peer->lock);
	return label;
}

/* Returns how much longer than @rtt bytes may be in flight on the slowest of the paths. */
u32 homa_rpc_path_skew(const struct homa_rpc *rpc, u32 rtt)
{
	return rpc->flow.spray ? min(READ_ONCE(rpc->peer->delays.reordering), rtt / 2) : 0;
}
