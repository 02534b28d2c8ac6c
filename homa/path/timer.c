// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "../edge/trace.h"
#include "../object/alarm.h"
#include "../object/buffers.h"
#include "../object/watch.h"
#include "granting.h"
#include "ip.h"
#include "timer.h"
#include "transmit.h"

/* While probes go unanswered, they are this many times as frequent. */
#define HOMA_URGENCY			4

/* After so many unanswered probes, an RPC lets another probe for it. */
#define HOMA_LONE_PROBES		3

#define HOMA_MAX_PROBES			8
#define HOMA_ALARMS_PER_RUN		64

/* Whole messages that wait for the pool try for it, this many in each heartbeat. */
#define HOMA_POOL_TRIES			64

struct homa_probes {
	unsigned int count;
	struct {
		u8 type;
		u8 priority;
		u32 offset;
		u32 length;
	} probe[HOMA_MAX_PROBES];
	struct homa_grant_batch grants;
	struct homa_link *transmit;
};

static u64 patience(const struct homa_rpc *rpc)
{
	return homa_patience(rpc->hsk->hn);
}

static u64 keepalive(const struct homa_rpc *rpc)
{
	return homa_heartbeat(rpc->hsk->hn) / HOMA_URGENCY;
}

static u64 network_timeout(const struct homa_rpc *rpc)
{
	return homa_rtt_timeout(&rpc->peer->rtt);
}

static u64 response_timeout(const struct homa_rpc *rpc)
{
	if (!READ_ONCE(rpc->peer->response_time.smoothed))
		return network_timeout(rpc);
	return homa_rtt_timeout(&rpc->peer->response_time);
}

/* A client that was told to wait may have stopped probing, and so would not notice
 * that the response was lost.
 */
static bool client_may_be_unaware(const struct homa_rpc *rpc)
{
	return rpc->probed && !rpc->contacted;
}

/* The quiet that calls for a first probe, or 0 if the wait is on our side. */
static u64 first_probe_delay(const struct homa_rpc *rpc,
			     enum homa_wait_reason reason)
{
	const struct homa_sock *hsk = rpc->hsk;

	if (rpc->held_back && (reason == HOMA_WAIT_GRANT || reason == HOMA_WAIT_RESPONSE))
		return network_timeout(rpc);
	switch (reason) {
	case HOMA_WAIT_GRANT:
		if (!rpc->server.known || client_may_be_unaware(rpc))
			return network_timeout(rpc);
		/* A receiver that knows of the message repairs lost grants. */
		if (rpc->contacted || !homa_is_client(rpc))
			return keepalive(rpc);
		return response_timeout(rpc);
	case HOMA_WAIT_RESPONSE:
		return response_timeout(rpc);
	case HOMA_WAIT_DATA:
		return network_timeout(rpc);
	case HOMA_WAIT_ACK:
		if (rpc->lingering || client_may_be_unaware(rpc) ||
		    atomic_long_read(&hsk->send_bytes) >
		    READ_ONCE(hsk->inet.sk.sk_sndbuf) / 2)
			return network_timeout(rpc);
		return keepalive(rpc);
	case HOMA_WAIT_SCHEDULER:
	case HOMA_WAIT_POOL:
		return keepalive(rpc);
	default:
		return 0;
	}
}

static u64 probe_time(const struct homa_rpc *rpc, u64 delay)
{
	u64 limit;

	if (likely(!rpc->probes))
		return rpc->quiet_since + min(delay, patience(rpc) / 4);
	limit = keepalive(rpc);
	if (rpc->heard >= rpc->quiet_since)
		limit *= HOMA_URGENCY;
	return rpc->quiet_since + homa_backoff(min(delay, limit), rpc->probes, limit);
}

/* Call after any change that may bring the next probe forward. */
void homa_timer_update(struct homa_rpc *rpc)
{
	u64 delay = first_probe_delay(rpc, homa_rpc_waits_for(rpc));

	homa_watch_leave(rpc, false);
	if (delay)
		homa_alarm_set(rpc, probe_time(rpc, delay));
}

/* The server has no room. The request takes its place at once, ahead of newer ones. */
void homa_timer_hold_back(struct homa_rpc *rpc)
{
	if (rpc->watch.line != HOMA_LINE_HELD_BACK)
		homa_watch_leave(rpc, false);
	rpc->held_back = true;
	if (homa_watch_join(rpc, HOMA_LINE_HELD_BACK))
		homa_alarm_set(rpc, probe_time(rpc, network_timeout(rpc)));
}

void homa_timer_probe_now(struct homa_rpc *rpc)
{
	homa_rpc_progress(rpc, 0);
	homa_timer_update(rpc);
}

static u32 reorder_allowance(const struct homa_rpc *rpc)
{
	return homa_reorder_allowance(&rpc->peer->rtt,
				      READ_ONCE(rpc->peer->reorder_delay));
}

void homa_timer_watch_gap(struct homa_rpc *rpc, u64 now)
{
	homa_alarm_set(rpc, now + reorder_allowance(rpc));
}

static void add_probe(struct homa_probes *out, u8 type, u32 offset, u32 length,
		      u8 priority)
{
	out->probe[out->count].type = type;
	out->probe[out->count].offset = offset;
	out->probe[out->count].length = length;
	out->probe[out->count++].priority = priority;
}

/* Waiting as long again as we have so far makes the backoff exponential. */
static u64 gap_time(const struct homa_rpc *rpc, const struct homa_gap *gap)
{
	u64 waited = gap->requested - gap->noticed;

	if (!gap->requested)
		return gap->noticed + reorder_allowance(rpc);
	waited -= min_t(u64, waited, reorder_allowance(rpc));
	return gap->requested + min(max(waited, network_timeout(rpc)),
				    keepalive(rpc));
}

static void request_gap(struct homa_rpc *rpc, struct homa_gap *gap, u64 now,
			struct homa_probes *out)
{
	if (gap->requested)
		homa_peer_change_path(rpc->peer);
	gap->requested = now;
	rpc->rx.asked = true;
	add_probe(out, HOMA_RESEND, gap->start, gap->end - gap->start,
		  homa_top_priority(rpc->hsk->hn));
}

/* Bytes granted at a low priority may be waiting for @queueing in the switch. */
static void request_gaps(struct homa_rpc *rpc, u64 now, u64 queueing,
			 struct homa_probes *out)
{
	u64 next = U64_MAX, due, extra;
	struct homa_gap *gap;

	homa_for_each_gap(gap, &rpc->rx.ranges) {
		extra = gap->start < rpc->rx.promoted_at ? queueing : 0;
		due = gap_time(rpc, gap) + extra;
		/* One slot stays free for the tail. */
		if (due <= now && out->count < HOMA_MAX_PROBES - 1) {
			request_gap(rpc, gap, now, out);
			due = gap_time(rpc, gap) + extra;
		}
		next = min(next, due);
	}
	homa_alarm_set(rpc, next);
}

/* The missing bytes may only be queued behind better messages. So ask for just
 * the last packet, at their priority: it cannot overtake them, and if it comes
 * without them it leaves a gap. Only a long starvation earns more.
 */
static void request_tail(struct homa_rpc *rpc, u64 now, struct homa_probes *out)
{
	struct homa_rx *rx = &rpc->rx;
	u32 start = rx->ranges.end;
	u8 priority = rx->priority;

	if (start == rx->granted)
		return;
	if (start && rx->granted - start > rx->mss)
		start = rx->granted - rx->mss;
	if (now > rpc->heard + homa_heartbeat(rpc->hsk->hn))
		priority = homa_top_priority(rpc->hsk->hn);
	add_probe(out, HOMA_RESEND, start, rx->granted - start, priority);
	if (rx->link)
		homa_granting_silence(rpc, now, &out->grants);
}

/* Silence speaks against a path only if bytes are overdue or a probe was sent. */
static bool path_is_suspect(const struct homa_rpc *rpc,
			    enum homa_wait_reason reason)
{
	if (!rpc->flow.spray || rpc->heard > rpc->quiet_since)
		return false;
	return rpc->probes || reason == HOMA_WAIT_DATA ||
	       reason == HOMA_WAIT_RESPONSE;
}

static void probe(struct homa_rpc *rpc, enum homa_wait_reason reason, u64 now,
		  struct homa_probes *out)
{
	u8 top = homa_top_priority(rpc->hsk->hn);

	trace_homa_rpc_probe(rpc);
	if (reason == HOMA_WAIT_DATA) {
		request_tail(rpc, now, out);
	} else if (reason == HOMA_WAIT_ACK) {
		add_probe(out, HOMA_NEED_ACK, 0, 0, 0);
	} else if (rpc->rx.length) {
		/* Asks for nothing, and draws BUSY. */
		add_probe(out, HOMA_RESEND, rpc->rx.granted, 0, top);
	} else {
		add_probe(out, HOMA_RESEND, 0, HOMA_RESEND_ALL, top);
		rpc->may_restart = true;
	}
	if (path_is_suspect(rpc, reason))
		homa_peer_change_path(rpc->peer);
	rpc->quiet_since = now;
	rpc->probes += rpc->probes < U8_MAX;
	rpc->unanswered += rpc->unanswered < U8_MAX;
}

static void check_pool(struct homa_rpc *rpc, u64 now, struct homa_probes *out)
{
	struct homa_rx *rx = &rpc->rx;

	if (!homa_buffers_claim(rpc))
		return;
	rx->stalled = false;
	homa_watch_leave(rpc, true);
	homa_rpc_progress(rpc, now);
	if (homa_rx_complete(rx))
		homa_buffers_filled(rpc);
	else if (rx->link)
		homa_granting_arrival(rpc, 0, false, now, &out->grants);
	homa_rpc_notify(rpc);
}

static bool may_never_be_granted(const struct homa_rpc *rpc)
{
	return rpc->tx.announced && !(READ_ONCE(rpc->peer->dialect) & HOMA_PEER_GRANTS);
}

static bool is_sent_out(const struct homa_rpc *rpc)
{
	return READ_ONCE(rpc->watch.state) == HOMA_WATCH_SENT_OUT;
}

/* Whether the RPC must send its own probe, or another may stand for it. Missing
 * bytes must be asked for by name, and so must the lost start of a response from
 * another implementation, which does not look for that itself.
 */
static bool must_probe(struct homa_rpc *rpc, enum homa_wait_reason reason)
{
	if (reason == HOMA_WAIT_DATA || (!rpc->probes && !rpc->held_back))
		return true;
	if (rpc->unanswered)
		return rpc->unanswered < HOMA_LONE_PROBES ||
		       homa_watch_join(rpc, HOMA_LINE_UNANSWERED);
	if (reason == HOMA_WAIT_RESPONSE ? !rpc->server.incarnation.high :
	    reason == HOMA_WAIT_GRANT && may_never_be_granted(rpc))
		return true;
	return homa_watch_join(rpc, rpc->held_back ? HOMA_LINE_HELD_BACK :
						     HOMA_LINE_KNOWN);
}

/* Returns when to give up on the peer, or 0 having done so. */
static u64 check_peer(struct homa_rpc *rpc, u64 now)
{
	struct homa_peer *peer = rpc->peer;
	u64 give_up;
	int error = 0;

	rpc->heard = max(rpc->heard, READ_ONCE(rpc->watch.heard));
	if (rpc->unanswered)
		error = homa_peer_icmp_error(peer, rpc->flow.sport, rpc->flow.dport,
					     rpc->heard);
	if (error)
		homa_icmp_apply(rpc, error);
	if (!homa_rpc_live(rpc))
		return 0;

	give_up = rpc->heard + patience(rpc) / (rpc->soft_error ? 2 : 1);
	if (now < give_up)
		return give_up;
	homa_count(rpc->hsk->hn, rpc_timeouts);
	homa_peer_doubt_server(peer);
	/* It may have changed to a format in which our messages never begin. */
	if (!(READ_ONCE(peer->dialect) & HOMA_PEER_MARKS))
		WRITE_ONCE(peer->dialect, 0);
	homa_rpc_fail(rpc, rpc->soft_error ?: -ETIMEDOUT);
	return 0;
}

static void check_progress(struct homa_rpc *rpc, u64 now, struct homa_probes *out)
{
	enum homa_wait_reason reason = homa_rpc_waits_for(rpc);
	u64 delay = first_probe_delay(rpc, reason), give_up;

	if (!delay)
		homa_watch_leave(rpc, false);
	if (!delay || homa_watch_is_covered(rpc))
		return;
	give_up = check_peer(rpc, now);
	if (!give_up)
		return;

	if (reason == HOMA_WAIT_DATA) {
		u64 queueing = delay * homa_granting_backlog(rpc, now);

		request_gaps(rpc, now, queueing, out);
		delay += queueing;
	}
	/* Its sender's share may have been freed on another link. */
	if (reason == HOMA_WAIT_SCHEDULER && !out->grants.count)
		homa_granting_arrival(rpc, 0, false, now, &out->grants);
	if (reason == HOMA_WAIT_GRANT && may_never_be_granted(rpc) &&
	    now >= rpc->tx.last_sent + keepalive(rpc)) {
		out->transmit = homa_tx_grant(rpc, rpc->tx.message.length);
		return;
	}
	/* The server has had room lately, so it may soon have more. */
	if (rpc->held_back && is_sent_out(rpc))
		rpc->probes = 0;
	if ((now >= probe_time(rpc, delay) || is_sent_out(rpc)) && !out->grants.count) {
		if (!must_probe(rpc, reason)) {
			if (rpc->unanswered)
				homa_alarm_set(rpc, give_up);
			return;
		}
		probe(rpc, reason, now, out);
	}
	homa_alarm_set(rpc, min(probe_time(rpc, delay), give_up));
}

static void check_rpc(struct homa_rpc *rpc, u64 now, struct homa_probes *out)
{
	struct homa_sock *hsk = rpc->hsk;
	u64 linger_until = READ_ONCE(hsk->linger_until);

	if (unlikely(linger_until)) {
		if (now >= linger_until) {
			homa_count(hsk->hn, unsent_responses);
			homa_rpc_end(rpc);
			return;
		}
		homa_alarm_set(rpc, linger_until);
	}
	if (rpc->rx.stalled)
		check_pool(rpc, now, out);
	if (rpc->rx.stalled && homa_rx_complete(&rpc->rx))
		homa_alarm_set(rpc, now + homa_heartbeat(hsk->hn) *
				    (READ_ONCE(hsk->num_stalled) / HOMA_POOL_TRIES + 1));
	else
		check_progress(rpc, now, out);
}

static void run_alarm(struct homa_rpc *rpc, u64 now)
{
	struct homa_probes out;
	unsigned int i;

	out.count = 0;
	out.grants.count = 0;
	out.transmit = NULL;
	spin_lock(&rpc->lock);
	if (homa_rpc_live(rpc))
		check_rpc(rpc, now, &out);
	spin_unlock(&rpc->lock);

	for (i = 0; i < out.count; i++) {
		struct homa_packet pkt = {
			.type = out.probe[i].type,
			.offset = out.probe[i].offset,
			.length = out.probe[i].length,
			.priority = out.probe[i].priority,
		};

		homa_send_about(rpc, &pkt);
	}
	homa_granting_send(&out.grants, now);
	if (out.transmit)
		homa_transmit(out.transmit);
}

/* In softirq. Freeing the socket waits for this. */
enum hrtimer_restart homa_timer_expired(struct hrtimer *timer)
{
	struct homa_sock *hsk = container_of(timer, struct homa_sock, timer);
	int quota = HOMA_ALARMS_PER_RUN;
	u64 now = ktime_get_ns();
	struct homa_rpc *rpc;

	rcu_read_lock();
	while (quota-- && (rpc = homa_alarm_take(hsk, now))) {
		run_alarm(rpc, now);
		homa_rpc_put(rpc);
	}
	rcu_read_unlock();
	homa_alarm_rearm(hsk);
	return HRTIMER_NORESTART;
}
