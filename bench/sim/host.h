/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the module keeps for a host, a peer and an RPC, under the same names. A host has
 * one link, and one socket that makes requests.
 */
#ifndef SIM_HOST_H
#define SIM_HOST_H

#include "allowance.h"
#include "budget.h"
#include "cutoffs.h"
#include "egress.h"
#include "intake.h"
#include "ping.h"
#include "recovery.h"
#include "spray.h"
#include "srpt.h"

struct homa_peer {
	int number;
	struct flow bursts;
	u64 next_id;
	u32 rpcs;		/* at a server too, only until the response is read */
	struct homa_delays delays;
	struct homa_congestion congestion;
	struct homa_spray spray;
	atomic_t outstanding;
	u32 unsched_limit;
	u32 cutoffs[HOMA_PRIORITIES];
	u16 cutoff_version;
	u8 num_acks;
	u64 cutoffs_sent;
	struct homa_pings pings;
};

struct homa_sendq {
	struct homa_srpt queue;
	struct homa_budget budget;
	struct homa_completions device;
	bool waiting;
	struct event work;
};

struct homa_grantq {
	struct homa_intake intake;
	struct homa_ranking ranking;
	struct homa_cutoffs cutoffs;
};

struct host {
	int number;
	struct egress egress;
	struct flow urgent;
	struct homa_sendq sendq;
	struct homa_grantq grantq;
	struct homa_allowance allowance;
	struct homa_peer *peers;	/* by number */
};

struct homa_tx {
	struct homa_srpt_node node;
	u32 length;
	u32 unsched;
	u32 granted;
	u32 sent;
	u32 unsched_limit;
	u8 priority;
	bool queued;			/* the module's tx->link */
};

struct homa_rx {
	struct homa_grant_node node;
	struct homa_ranges ranges;
	u32 length;
	u32 received;
	u32 reply_limit;
	bool scheduled;			/* the module's rx->link */
};

struct homa_rpc {
	struct host *host;
	struct homa_peer *peer;
	struct homa_rpc *other_end;
	u64 id;
	u8 lane;
	struct homa_tx tx;
	struct homa_rx rx;

	/* The application, which gets the incoming message once it is whole */
	void (*read)(struct homa_rpc *rpc);
};

#endif
