/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Packets on their way out. Call under RCU with BH disabled, and no lock. */
#ifndef _HOMA_OUTPUT_H
#define _HOMA_OUTPUT_H

#include "../object/rpc.h"

struct homa_ticket;

struct homa_route {
	struct dst_entry *dst;
	u32 mss;
	u16 label;		/* 0 unless spraying */
};

/* DATA to send: @pkt describes all of it, however many packets it takes. */
struct homa_burst {
	struct homa_packet pkt;
	u16 label;
};

int homa_route_get(struct homa_route *route, struct homa_sock *hsk,
		   const struct homa_flow *flow, u16 label,
		   struct in6_addr *saddr);

/* Lone packets keep to one path for as long as it works. */
static inline u16 homa_steady_label(const struct homa_rpc *rpc)
{
	return rpc->flow.spray ? READ_ONCE(rpc->peer->spray.steady) : 0;
}

void homa_send_burst(struct homa_rpc *rpc, struct homa_burst *burst,
		     const struct homa_route *known, struct homa_ticket *ticket);
void homa_send_answer(struct homa_net *hn, struct homa_sock *hsk,
		      const struct homa_flow *flow, struct homa_peer *peer,
		      struct homa_packet *pkt);
void homa_send_answer_about(struct homa_rpc *rpc, struct homa_packet *pkt);
void homa_send_about(struct homa_rpc *rpc, struct homa_packet *pkt);
void homa_ping(struct homa_rpc *rpc, u64 now);

#endif /* _HOMA_OUTPUT_H */
