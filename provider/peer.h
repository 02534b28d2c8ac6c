/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef PROVIDER_PEER_H
#define PROVIDER_PEER_H

#include "state.h"

LIST_HEAD(rpc_list, rpc);

/* Payloads of up to 1 MB do not queue behind longer ones. */
enum lane { LANE_SHORT, LANE_LONG, LANES };

/* Another endpoint that we have dealt with. This lasts as long as ours. */
struct peer {
	union homa_addr addr;		/* the tree's key, so it comes first */

	LIST_ENTRY(peer) link;
	TAILQ_ENTRY(peer) in_backlog;
	struct rpc_list rpcs;
	size_t in_flight;		/* their cost */
	bool reached;			/* we have had a request or a reply from it */
	struct inbox inbox;
	size_t early_bytes;		/* in the requests of its streams that came too soon */

	/* All that we have not finished sending, and the queues in which some of it waits */
	struct send_list sends;
	struct send_list queued;
	struct send_list lanes[LANES];
	bool backlogged;

	/* Our stream to it */
	uint64_t stream;
	uint64_t next_seq;
	uint64_t accepted;
	uint64_t credit;
	uint64_t credit_used;
	uint64_t credit_accepted;
	size_t window_used;
	size_t parked_bytes;
	bool heard;			/* from it since the last tick */
	bool pinging;

	/* Bulk RPCs in flight */
	int in_lane[LANES];
	int hopeful;
};

void inbox_init(struct inbox *inbox);
struct peer *peer_get(struct endpoint *ep, const union homa_addr *addr);
void peer_begin_stream(struct peer *peer);
void peer_close(struct endpoint *ep);

#endif /* PROVIDER_PEER_H */
