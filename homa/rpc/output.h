/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The packets that an RPC sends. They are described under its lock, and sent after it. */
#ifndef _HOMA_RPC_OUTPUT_H
#define _HOMA_RPC_OUTPUT_H

#include "arrival.h"

/* DATA to send. @pkt describes all of it, however many packets it takes. */
struct homa_burst {
	struct homa_packet pkt;
	struct homa_cursor cursor;	/* open until it is sent */
	u16 label;
};

/* What a handler has decided under the RPC's lock, for homa_rpc_act() to do after it */
struct homa_actions {
	bool announce;			/* send START_MSG again */
	bool push;			/* the message may begin */
	bool ping;			/* a probe has cast doubt on the round trip */
	bool doubt_mtu;			/* @answer may be lost for its size */
	struct homa_link *transmit;	/* a send queue to run */
	struct homa_burst answer;	/* DATA or a control packet, unless its type is 0 */
	struct homa_probes probes;
	u64 progress;			/* for those */
	struct homa_grant_batch grants;
};

static inline void homa_rpc_limit_route(const struct homa_rpc *rpc, struct homa_route *route)
{
	u16 mtu = homa_peer_mtu(rpc->peer);

	if (mtu)
		route->mss = min(route->mss, mtu - homa_flow_overhead(&rpc->flow));
}

/* The route for the RPC's DATA */
static inline int homa_rpc_route(struct homa_rpc *rpc, u16 label, struct homa_route *route)
{
	int err = homa_outlet_route(&rpc->hsk->outlet, &rpc->flow, label, route, NULL);

	if (!err)
		homa_rpc_limit_route(rpc, route);
	return err;
}

void homa_rpc_note_progress(struct homa_rpc *rpc, const struct homa_packet *pkt);
void homa_rpc_enqueue(struct homa_rpc *rpc);
struct homa_link *homa_rpc_allow(struct homa_rpc *rpc, u64 offset);
void homa_rpc_describe(struct homa_rpc *rpc, u64 offset, u32 length, enum homa_attempt attempt,
		       struct homa_burst *burst);
void homa_rpc_send_burst(struct homa_rpc *rpc, struct homa_burst *burst,
			 const struct homa_route *route, struct homa_ticket *ticket);
void homa_rpc_send_control(struct homa_rpc *rpc, struct homa_packet *pkt);
void homa_send_answer(struct homa_net *hn, struct homa_sock *hsk, const struct homa_flow *flow,
		      struct homa_peer *peer, struct homa_packet *pkt);

#endif /* _HOMA_RPC_OUTPUT_H */
