/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Loss recovery and liveness: when an RPC should ask its quiet peer for something, what
 * it should ask for, what to send when asked, and when to give up. Times are in ns.
 */
#ifndef _HOMA_POLICY_RECOVERY_H
#define _HOMA_POLICY_RECOVERY_H

#include <linux/homa_netlink.h>
#include <linux/minmax.h>

#include "ranges.h"
#include "rtt.h"
#include "wire.h"

/* By default, we give up on a peer that has been silent for this long. */
#define HOMA_PATIENCE_MS	8000

#define HOMA_MAX_PROBES		8

/* Retransmissions skip the send queue, so each is kept short. */
#define HOMA_MAX_RESEND		(256U * 1024)

/* How long things take with one peer. Readers need no lock. */
struct homa_delays {
	struct homa_rtt network;
	u32 quickest;			/* of its recent responses, with the server's time */
	u32 reordering;			/* how late a packet may be and not be lost */
};

/* What one RPC has heard from its peer, and asked of it */
struct homa_recovery {
	u64 heard;
	u64 quiet_since;	/* the last progress or probe */
	int soft_error;		/* what ICMP has said since @heard */
	u8 probes;		/* since the last progress */
	u8 unanswered;		/* probes since @heard */
	bool contacted;		/* the receiver knows of the outgoing message */
	bool held_back;		/* the server last said that it has no room */
	bool being_served;	/* the server has the request, and will probe once it responds */
	bool may_restart;	/* we have asked whether the server has the request */
	bool probed;		/* the client asked before there was a response */
	bool resent;		/* we have sent bytes, or a greeting, again */
	bool asked;		/* we have asked for a gap */
	bool trickles;		/* bytes that we kept probing for were only slow */
	u16 companions;		/* other messages that were sent in one batch with this */
};

/* What an RPC is waiting for, and the facts that decide how long that should take */
struct homa_wait {
	const struct homa_delays *delays;
	u64 patience;
	enum homa_wait_reason reason;
	u32 num_rpcs;		/* that its socket has */
	bool is_client;
	bool greeting;
	bool link_busy;		/* other bytes are arriving, so ours may be queued */
	bool needs_ack;		/* the socket needs the response's memory back */
};

/* What the receiver of a message expects its sender to send */
struct homa_expected {
	u64 granted;
	u64 promoted_at;	/* bytes from here on may overtake earlier ones */
	u32 mss;
	u8 priority;		/* of the last grant */
};

struct homa_probes {
	u8 count;
	u8 suspicions;		/* how many earlier packets seem to have been lost */
	struct homa_probe {
		u8 type;
		u8 priority;
		u8 flags;
		u32 length;
		u64 offset;
	} probe[HOMA_MAX_PROBES];
};

/* RPCs that wait for the same thing stand in a line, and only the first one probes. */
enum homa_line {
	HOMA_LINE_KNOWN,	/* the peer has the RPC */
	HOMA_LINE_HELD_BACK,	/* the server had no room for the request */
	HOMA_LINE_UNANSWERED,
	HOMA_LINE_NONE,
};

/* Returns the longest wait between probes that are being answered. */
static inline u64 homa_heartbeat(u64 patience)
{
	return min_t(u64, patience, HOMA_PATIENCE_MS * NSEC_PER_MSEC) / 8;
}

/* Returns the longest wait between probes that are not. */
static inline u64 homa_keepalive(u64 patience)
{
	return homa_heartbeat(patience) / 4;
}

static inline u32 homa_reorder_allowance(const struct homa_delays *delays)
{
	return max(READ_ONCE(delays->reordering), homa_rtt_timeout(&delays->network) / 8);
}

static inline void homa_recovery_heard(struct homa_recovery *recovery, u64 now)
{
	recovery->heard = now;
	recovery->unanswered = 0;
	recovery->soft_error = 0;
}

static inline void homa_recovery_progress(struct homa_recovery *recovery, u64 now)
{
	recovery->quiet_since = now;
	recovery->probes = 0;
	recovery->unanswered = 0;
}

/* New bytes have arrived. */
static inline void homa_recovery_data(struct homa_recovery *recovery, bool retransmit, u64 now)
{
	if (unlikely(recovery->probes > 1) && !retransmit)
		recovery->trickles = true;
	homa_recovery_progress(recovery, now);
}

/* Routes come back, so an ICMP "unreachable" only halves our patience. */
static inline u64 homa_recovery_give_up_time(const struct homa_recovery *recovery, u64 patience)
{
	return recovery->heard + patience / (recovery->soft_error ? 2 : 1);
}

/* A response took @time. Slow calls must not delay the repair of quick ones, so the estimate
 * falls at once and rises slowly.
 */
static inline void homa_recovery_time_response(struct homa_delays *delays, u64 time)
{
	u32 old = READ_ONCE(delays->quickest) ?: READ_ONCE(delays->network.smoothed);

	WRITE_ONCE(delays->quickest, min3(time, old + old / 16 + 1ULL, (u64)HOMA_MAX_TIMEOUT));
}

u64 homa_recovery_delay(const struct homa_recovery *recovery, const struct homa_wait *wait);
u64 homa_recovery_probe_time(const struct homa_recovery *recovery, u64 patience, u64 delay);
enum homa_line homa_recovery_line(const struct homa_recovery *recovery,
				  enum homa_wait_reason reason, bool peer_is_passive);
void homa_recovery_probe(struct homa_recovery *recovery, const struct homa_wait *wait,
			 const struct homa_expected *expected, u64 highest, u64 now,
			 struct homa_probes *out);
u64 homa_recovery_request_gaps(struct homa_recovery *recovery, const struct homa_wait *wait,
			       struct homa_ranges *ranges, const struct homa_expected *expected,
			       u64 now, struct homa_probes *out);
void homa_recovery_late_data(const struct homa_recovery *recovery, struct homa_delays *delays,
			     const struct homa_ranges *ranges, const struct homa_packet *pkt,
			     u64 now);
u32 homa_recovery_restart(const struct homa_recovery *recovery, u32 sent, u32 mss, bool extended,
			  u64 *start);
u32 homa_recovery_resend(const struct homa_delays *delays, const struct homa_packet *pkt, u64 sent,
			 u32 mss, s64 since_sent, u64 *start);

#endif /* _HOMA_POLICY_RECOVERY_H */
