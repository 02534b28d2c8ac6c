// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "../edge/trace.h"
#include "../object/alarm.h"
#include "../object/buffers.h"
#include "granting.h"
#include "output.h"
#include "timer.h"

#define HOMA_DEFAULT_PATIENCE_MS	8000

/* Fractions of the patience: the longest wait between probes, while they go
 * unanswered and while they are answered.
 */
#define HOMA_UNANSWERED_PROBES		32
#define HOMA_ANSWERED_PROBES		8

#define HOMA_MAX_PROBES			8
#define HOMA_ALARMS_PER_RUN		64

struct homa_probes {
	unsigned int count;
	struct {
		u8 type;
		u8 priority;
		u32 offset;
		u32 length;
	} probe[HOMA_MAX_PROBES];
	struct homa_grant_batch grants;
};

/* How long a peer may be silent. */
static u64 patience(const struct homa_rpc *rpc)
{
	int ms = homa_setting(rpc->hsk->hn, timeout_ticks);

	return (u64)(ms ?: HOMA_DEFAULT_PATIENCE_MS) * NSEC_PER_MSEC;
}

static u64 keepalive(const struct homa_rpc *rpc)
{
	return min_t(u64, patience(rpc), HOMA_DEFAULT_PATIENCE_MS * NSEC_PER_MSEC) /
	       HOMA_UNANSWERED_PROBES;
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

/* The quiet that calls for a first probe, or 0 if the wait is on our side. */
static u64 first_probe_delay(const struct homa_rpc *rpc,
			     enum homa_wait_reason reason)
{
	const struct homa_sock *hsk = rpc->hsk;

	switch (reason) {
	case HOMA_WAIT_GRANT:
		/* A receiver that knows of the message repairs lost grants. */
		if (rpc->contacted || !homa_is_client(rpc))
			return keepalive(rpc);
		return response_timeout(rpc);
	case HOMA_WAIT_RESPONSE:
		return response_timeout(rpc);
	case HOMA_WAIT_DATA:
		return network_timeout(rpc);
	case HOMA_WAIT_ACK:
		if (atomic_long_read(&hsk->send_bytes) >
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
		limit *= HOMA_UNANSWERED_PROBES / HOMA_ANSWERED_PROBES;
	return rpc->quiet_since + homa_backoff(min(delay, limit), rpc->probes, limit);
}

/* Call after any change that may bring the next probe forward. */
void homa_timer_update(struct homa_rpc *rpc)
{
	u64 delay = first_probe_delay(rpc, homa_rpc_waits_for(rpc));

	if (delay)
		homa_alarm_set(rpc, probe_time(rpc, delay));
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
	if (now > rpc->heard + patience(rpc) / HOMA_ANSWERED_PROBES)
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
}

static void check_pool(struct homa_rpc *rpc, u64 now, struct homa_probes *out)
{
	struct homa_rx *rx = &rpc->rx;

	if (!homa_buffers_claim(rpc))
		return;
	rx->stalled = false;
	homa_rpc_progress(rpc, now);
	if (homa_rx_complete(rx))
		homa_buffers_filled(rpc);
	else if (rx->link)
		homa_granting_arrival(rpc, 0, false, now, &out->grants);
	homa_rpc_notify(rpc);
}

static void check_rpc(struct homa_rpc *rpc, u64 now, struct homa_probes *out)
{
	enum homa_wait_reason reason;
	u64 delay, give_up;

	if (rpc->rx.stalled)
		check_pool(rpc, now, out);
	if (rpc->rx.stalled && homa_rx_complete(&rpc->rx)) {
		homa_alarm_set(rpc, now + patience(rpc) / HOMA_ANSWERED_PROBES);
		return;
	}
	reason = homa_rpc_waits_for(rpc);
	delay = first_probe_delay(rpc, reason);
	if (!delay)
		return;

	give_up = rpc->heard + patience(rpc) / (rpc->soft_error ? 2 : 1);
	if (now >= give_up) {
		homa_count(rpc->hsk->hn, rpc_timeouts);
		homa_rpc_fail(rpc, rpc->soft_error ?: -ETIMEDOUT);
		return;
	}
	if (reason == HOMA_WAIT_DATA) {
		u64 queueing = delay * homa_granting_backlog(rpc, now);

		request_gaps(rpc, now, queueing, out);
		delay += queueing;
	}
	/* Its sender's share may have been freed on another link. */
	if (reason == HOMA_WAIT_SCHEDULER && !out->grants.count)
		homa_granting_arrival(rpc, 0, false, now, &out->grants);
	if (now >= probe_time(rpc, delay) && !out->grants.count)
		probe(rpc, reason, now, out);
	homa_alarm_set(rpc, min(probe_time(rpc, delay), give_up));
}

static void run_alarm(struct homa_rpc *rpc, u64 now)
{
	struct homa_probes out;
	unsigned int i;

	out.count = 0;
	out.grants.count = 0;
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
}

/* In softirq. Closing the socket waits for this. */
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
