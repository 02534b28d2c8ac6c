// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/limits.h>

#include "recovery.h"

/* After this many unanswered probes, an RPC lets another probe for it. */
#define HOMA_LONE_PROBES	3

/* Bytes that higher priorities hold up in the switch are asked for after this long. Sooner
 * would mostly send them twice, and much later would hold up a message that is now urgent.
 */
#define HOMA_STARVED_TIMEOUTS	32

/* Our probes ask for their answers at the highest priority that is in use. */
#define HOMA_URGENT		(HOMA_PRIORITIES - 1)

/* We wait for a server's usual time only to spare the CPU a probe for every call. So the
 * wait is at most this many quanta, and one more for each call that may be ahead of ours.
 */
#define HOMA_SERVICE_QUANTA	16

/* A batch is answered as a whole, so each message in it delays the others by the CPU time of
 * about this many packets.
 */
#define HOMA_COMPANION_PACKETS	16

static u64 response_timeout(const struct homa_recovery *recovery, const struct homa_wait *wait)
{
	const struct homa_rtt *network = &wait->delays->network;
	u64 most = (u64)(HOMA_SERVICE_QUANTA + wait->num_rpcs) * homa_rtt_quantum(network);
	u64 batch = (u64)recovery->companions * homa_rtt_quantum(network) * HOMA_COMPANION_PACKETS /
		    HOMA_QUANTUM_PACKETS;

	return max_t(u64, homa_rtt_timeout(network) + batch,
		     min(2ULL * READ_ONCE(wait->delays->quickest),
			 READ_ONCE(network->smoothed) + most));
}

/* Returns how much quiet calls for a first probe, or 0 if the wait is on our side. */
u64 homa_recovery_delay(const struct homa_recovery *recovery, const struct homa_wait *wait)
{
	/* A client that was told to wait may have stopped probing, in which case it
	 * would not notice that the response was lost.
	 */
	bool unaware = recovery->probed && !recovery->contacted;

	switch (wait->reason) {
	case HOMA_WAIT_GRANT:
		if (recovery->held_back || wait->greeting || unaware)
			break;
		/* A receiver that knows of the message repairs lost grants itself. */
		if (recovery->contacted || !wait->is_client)
			return homa_keepalive(wait->patience);
		return response_timeout(recovery, wait);
	case HOMA_WAIT_RESPONSE:
		if (recovery->held_back)
			break;
		if (recovery->being_served)
			return homa_keepalive(wait->patience);
		return response_timeout(recovery, wait);
	case HOMA_WAIT_DATA:
		break;
	case HOMA_WAIT_ACK:
		if (wait->needs_ack || unaware)
			break;
		fallthrough;
	case HOMA_WAIT_SCHEDULER:
	case HOMA_WAIT_POOL:
		return homa_keepalive(wait->patience);
	default:
		return 0;
	}
	return homa_rtt_timeout(&wait->delays->network);
}

/* Returns when the next probe is due. Each one doubles @delay, up to a limit. */
u64 homa_recovery_probe_time(const struct homa_recovery *recovery, u64 patience, u64 delay)
{
	u64 limit;

	if (likely(!recovery->probes))
		return recovery->quiet_since + min(delay, patience / 4);
	limit = recovery->heard >= recovery->quiet_since ? homa_heartbeat(patience) :
							   homa_keepalive(patience);
	return recovery->quiet_since +
	       min(min(delay, limit) << min_t(u8, recovery->probes, 20), limit);
}

/* Returns the line in which another RPC may probe for this one. Missing bytes have to be
 * asked for by name, and so does anything that a passive peer would not repair itself.
 */
enum homa_line homa_recovery_line(const struct homa_recovery *recovery,
				  enum homa_wait_reason reason, bool peer_is_passive)
{
	if (reason == HOMA_WAIT_DATA || (!recovery->probes && !recovery->held_back))
		return HOMA_LINE_NONE;
	if (recovery->unanswered >= HOMA_LONE_PROBES)
		return HOMA_LINE_UNANSWERED;
	if (recovery->unanswered || peer_is_passive)
		return HOMA_LINE_NONE;
	return recovery->held_back ? HOMA_LINE_HELD_BACK : HOMA_LINE_KNOWN;
}

static void add_resend(struct homa_probes *out, u64 offset, u32 length, u8 priority)
{
	out->probe[out->count++] = (struct homa_probe) { HOMA_RESEND, priority, 0, length, offset };
}

/* The bytes above @highest may only be queued behind better messages. So we ask for just
 * the last packet, at their priority. It cannot overtake them, and if it comes without
 * them it leaves a gap. If they probably are @queued, one byte does as well. Only a long
 * starvation earns a higher priority.
 */
static void request_tail(const struct homa_expected *expected, u64 highest, bool queued,
			 bool starved, struct homa_probes *out)
{
	u32 most = queued && !starved ? 1 : expected->mss;
	u64 start = highest;

	if (start && expected->granted - start > most)
		start = expected->granted - most;
	if (start != expected->granted)
		add_resend(out, start, expected->granted - start,
			   starved ? HOMA_URGENT : expected->priority);
}

/* Choose the probe for an RPC whose time has come. */
void homa_recovery_probe(struct homa_recovery *recovery, const struct homa_wait *wait,
			 const struct homa_expected *expected, u64 highest, u64 now,
			 struct homa_probes *out)
{
	enum homa_wait_reason reason = wait->reason;

	if (reason == HOMA_WAIT_DATA) {
		request_tail(expected, highest, wait->link_busy || recovery->trickles,
			     now > recovery->heard + homa_heartbeat(wait->patience), out);
	} else if (reason == HOMA_WAIT_ACK) {
		out->probe[out->count++] = (struct homa_probe) { .type = HOMA_NEED_ACK };
	} else if (reason == HOMA_WAIT_RESPONSE || (reason == HOMA_WAIT_GRANT && wait->is_client)) {
		add_resend(out, 0, HOMA_RESEND_ALL, HOMA_URGENT);
		recovery->may_restart = true;
		recovery->being_served = false;
	} else {
		/* This asks for nothing, so a live peer answers BUSY. */
		add_resend(out, expected->granted, 0, HOMA_URGENT);
	}

	/* Silence speaks against a path only if bytes are overdue or a probe was sent. */
	if (recovery->heard <= recovery->quiet_since &&
	    (recovery->probes || reason == HOMA_WAIT_DATA || reason == HOMA_WAIT_RESPONSE))
		out->suspicions++;
	recovery->quiet_since = now;
	recovery->probes += recovery->probes < U8_MAX;
	recovery->unanswered += recovery->unanswered < U8_MAX;
}

/* Waiting as long again as we have so far makes the backoff exponential. */
static u64 gap_time(const struct homa_wait *wait, const struct homa_gap *gap)
{
	u64 waited = gap->requested - gap->noticed;

	if (!gap->requested)
		return gap->noticed + homa_reorder_allowance(wait->delays);
	waited -= min_t(u64, waited, homa_reorder_allowance(wait->delays));
	waited = max_t(u64, waited, homa_rtt_timeout(&wait->delays->network));
	return gap->requested + min(waited, homa_keepalive(wait->patience));
}

/* Two answers that have not begun to arrive may be in a long queue, which more would swamp. */
static u32 gap_portion(const struct homa_gap *gap, u32 mss, u64 timeout)
{
	bool fruitless = gap->start == gap->requested_from &&
			 gap->requested > gap->noticed + timeout;

	return min_t(u64, gap->end - gap->start, fruitless ? mss : HOMA_MAX_LEAD);
}

/* Ask for the gaps that are overdue, and return when the next will be. Bytes below
 * promoted_at have a lower priority, so they may be in the switch for as long as it is busy.
 */
u64 homa_recovery_request_gaps(struct homa_recovery *recovery, const struct homa_wait *wait,
			       struct homa_ranges *ranges, const struct homa_expected *expected,
			       u64 now, struct homa_probes *out)
{
	u64 timeout = homa_rtt_timeout(&wait->delays->network);
	u64 queueing = min(HOMA_STARVED_TIMEOUTS * timeout, homa_keepalive(wait->patience));
	u64 next = U64_MAX, extra;
	struct homa_gap *gap;

	homa_for_each_gap(gap, ranges) {
		/* A long gap takes several answers. If one came whole, we need no backoff. */
		if (gap->requested && gap->start >= gap->requested_from + HOMA_MAX_RESEND) {
			gap->noticed = now - homa_reorder_allowance(wait->delays);
			gap->requested = 0;
		}
		extra = gap->start < expected->promoted_at && wait->link_busy ? queueing : 0;
		/* One slot stays free for the tail. */
		if (gap_time(wait, gap) + extra <= now && out->count < HOMA_MAX_PROBES - 1) {
			add_resend(out, gap->start, gap_portion(gap, expected->mss, timeout),
				   HOMA_URGENT);
			out->suspicions += !!gap->requested;
			gap->requested = now;
			gap->requested_from = gap->start;
			recovery->asked = true;
		}
		next = min(next, gap_time(wait, gap) + extra);
	}
	return next;
}

/* DATA has arrived below the highest byte, which shows whether its gap was loss or
 * reordering. Learn from that how long the next gap should be left alone.
 */
void homa_recovery_late_data(const struct homa_recovery *recovery, struct homa_delays *delays,
			     const struct homa_ranges *ranges, const struct homa_packet *pkt,
			     u64 now)
{
	const struct homa_gap *gap = homa_ranges_gap_after(ranges, pkt->offset);
	bool fills_gap = gap && gap->start < pkt->offset + pkt->length;
	u64 lateness, learned = READ_ONCE(delays->reordering);

	if (pkt->retransmit) {
		if (fills_gap)
			WRITE_ONCE(delays->reordering, learned - learned / 16);
		return;
	}
	if (fills_gap && now > gap->noticed)
		lateness = now - gap->noticed;
	else if (recovery->asked)	/* the retransmission came first */
		lateness = homa_reorder_allowance(delays) + READ_ONCE(delays->network.smoothed);
	else
		return;
	learned = max(learned, lateness + lateness / 4);
	WRITE_ONCE(delays->reordering, min(learned, 4ULL * homa_rtt_timeout(&delays->network)));
}

/* The server lacks a request of which we have @sent this much unscheduled. Returns how many
 * bytes from *@start to send again. The probe may just have overtaken them in a queue, which
 * more copies would keep full for ever. So it draws one byte, which shows the server a gap if
 * they really were lost.
 */
u32 homa_recovery_restart(const struct homa_recovery *recovery, u32 sent, u32 mss, bool extended,
			  u64 *start)
{
	bool overtaken = extended && sent > mss && !recovery->held_back;

	*start = overtaken ? sent - 1 : 0;
	return min_t(u64, sent - *start, HOMA_MAX_RESEND);
}

/* Returns how many bytes from *@start to send again in answer to the RESEND @pkt. */
u32 homa_recovery_resend(const struct homa_delays *delays, const struct homa_packet *pkt, u64 sent,
			 u32 mss, s64 since_sent, u64 *start)
{
	u64 end = min(pkt->offset + pkt->length, sent);

	/* A request for our latest bytes may have crossed them on the wire. */
	*start = pkt->offset;
	if (*start >= end || (end == sent && since_sent < homa_rtt_unloaded(&delays->network)))
		return 0;

	/* A slow probe may have crossed them too, so it gets only the last packet. If the
	 * rest was lost, that packet will show the receiver a gap. An extended peer probes
	 * so soon that a queue or a busy CPU is enough to cause that, so all its probes count.
	 */
	if (pkt->length == HOMA_RESEND_ALL && end - *start > mss &&
	    (pkt->extended || since_sent < homa_rtt_timeout(&delays->network)))
		*start = end - mss;
	return min_t(u64, end - *start, HOMA_MAX_RESEND);
}
