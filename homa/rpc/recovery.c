// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "../sched/skip.h"
#include "granting.h"
#include "once.h"
#include "recovery.h"
#include "spray.h"
#include "table.h"
#include "trace.h"
#include "watch.h"
#include "way.h"

static bool needs_ack(const struct homa_rpc *rpc)
{
	const struct homa_charges *charges = &rpc->hsk->charges;

	return rpc->lingering || rpc->owner.process ||
	       atomic_long_read(&charges->send_bytes) > READ_ONCE(charges->sk->sk_sndbuf) / 2;
}

static __always_inline struct homa_wait wait_of(const struct homa_rpc *rpc)
{
	enum homa_wait_reason reason = homa_rpc_waits_for(rpc);

	return (struct homa_wait) {
		.reason = reason,
		.delays = &rpc->peer->delays,
		.patience = homa_patience(rpc->hsk->hn),
		.num_rpcs = READ_ONCE(rpc->hsk->num_rpcs),
		.is_client = homa_is_client(rpc),
		.greeting = rpc->state == HOMA_STATE_GREETING,
		.needs_ack = reason == HOMA_WAIT_ACK && needs_ack(rpc),
	};
}

/* Call this after any change that may bring the next probe forward, once its time is noted. */
homa_fast_path void homa_rpc_rearm(struct homa_rpc *rpc)
{
	struct homa_wait wait = wait_of(rpc);
	u64 delay = homa_recovery_delay(&rpc->recovery, &wait);

	homa_rpc_wait_for(rpc, wait.reason, max(rpc->recovery.heard, rpc->recovery.quiet_since));
	homa_watch_leave(rpc, false);
	/* Another RPC may soon measure the round trip, so a guess is looked at again early. */
	if (unlikely(delay == HOMA_FIRST_TIMEOUT))
		delay /= 16;
	if (delay)
		homa_rpc_set_alarm(rpc, homa_recovery_probe_time(&rpc->recovery, wait.patience,
								 delay));
}

/* Start the wait for the peer afresh from @now. A time of 0 makes the RPC probe at once. */
void homa_rpc_progress(struct homa_rpc *rpc, u64 now)
{
	homa_recovery_progress(&rpc->recovery, now);
	homa_rpc_rearm(rpc);
}

/* The server may have begun to respond, and will not say so again. Time that from @now. */
void homa_rpc_expect_response(struct homa_rpc *rpc, u64 now)
{
	rpc->recovery.being_served = false;
	homa_rpc_progress(rpc, now);
}

/* The peer has shown that it knows of our message. */
void homa_rpc_contacted(struct homa_rpc *rpc, u64 now)
{
	homa_recovery_heard(&rpc->recovery, now);
	rpc->recovery.contacted = true;
	rpc->recovery.held_back = false;
	rpc->recovery.may_restart = false;
	homa_rpc_rearm(rpc);
}

/* The server has no room. The request joins the line at once, ahead of newer ones. */
void homa_rpc_hold_back(struct homa_rpc *rpc, u64 now)
{
	u64 delay = homa_rtt_timeout(&rpc->peer->delays.network);

	homa_recovery_heard(&rpc->recovery, now);
	if (rpc->watch.line != HOMA_LINE_HELD_BACK)
		homa_watch_leave(rpc, false);
	rpc->recovery.held_back = true;
	if (homa_watch_join(rpc, HOMA_LINE_HELD_BACK))
		homa_rpc_set_alarm(rpc, homa_recovery_probe_time(&rpc->recovery,
								 homa_patience(rpc->hsk->hn),
								 delay));
}

/* The peer has answered what we sent at @sent. Its own time may be in that, so this can
 * only lower the round trip; if that is too low, the probes that follow bring pings.
 */
void homa_rpc_time_answer(struct homa_rpc *rpc, u64 sent, u64 now)
{
	struct homa_rtt *rtt = &rpc->peer->delays.network;
	u32 known = READ_ONCE(rtt->smoothed);

	lockdep_assert_held(&rpc->lock);
	if (now <= sent || (known ? now - sent >= known - known / 8 : rpc->recovery.probes))
		return;
	spin_lock(&rpc->peer->lock);
	homa_rtt_sample(rtt, now - sent);
	spin_unlock(&rpc->peer->lock);
}

/* A response has begun. After a retransmission we could not tell what it answers. */
void homa_rpc_time_response(struct homa_rpc *rpc, const struct homa_arrival *in)
{
	if (rpc->recovery.resent || in->wire.pkt.retransmit || in->now <= rpc->tx.last_sent)
		return;
	homa_rpc_time_answer(rpc, rpc->tx.last_sent, in->now);
	homa_recovery_time_response(&rpc->peer->delays, in->now - rpc->tx.last_sent);
}

/* DATA has arrived out of order, and is about to be recorded. */
noinline void homa_rpc_note_disorder(struct homa_rpc *rpc, const struct homa_arrival *in)
{
	struct homa_ranges *ranges = &rpc->rx.sink.ranges;
	struct homa_delays *delays = &rpc->peer->delays;

	lockdep_assert_held(&rpc->lock);
	if (in->wire.pkt.offset < ranges->end)
		homa_recovery_late_data(&rpc->recovery, delays, ranges, &in->wire.pkt, in->now);
	else
		homa_rpc_set_alarm(rpc, in->now + homa_reorder_allowance(delays));
}

/* The client asks after a response that does not exist yet. Returns the flags for our BUSY. */
static u8 ask_to_wait(struct homa_rpc *rpc, const struct homa_packet *probe)
{
	rpc->recovery.probed = true;
	if (!homa_sink_complete(&rpc->rx.sink) || !probe->extended)
		return 0;
	if (probe->flags & HOMA_FLAG_DEFER)
		rpc->rx.reply_limit = HOMA_TINY_REPLY;
	return HOMA_FLAG_SERVING | (probe->flags & HOMA_FLAG_DEFER);
}

/* Charge the RPC's tenant for @length bytes that go again. Returns when they may, or 0 for now. */
static noinline u64 pay_for_repeat(struct homa_rpc *rpc, u32 length, bool can_wait, u64 now)
{
	struct homa_link *link = rpc->tx.link;
	struct homa_send_offer offer;
	struct homa_route route;

	if (!link && !homa_rpc_route(rpc, homa_rpc_steady_label(rpc), &route))
		link = homa_rpc_link(rpc, route.dst->dev);
	if (!link || link->loopback)
		return 0;
	offer = homa_rpc_offer(rpc, link, length);
	return homa_skip_repeat(&link->sendq, &offer, can_wait, now);
}

/* Returns false if the bytes are put off until their tenant may send. The peer's requests for
 * them might never fall within a window. It has to ask again for any others, though.
 */
static bool repeat(struct homa_rpc *rpc, u64 start, u32 length, enum homa_attempt attempt, u64 now,
		   struct homa_actions *actions)
{
	/* Only an incarnation makes it safe to repeat a request later than was meant. */
	bool can_wait = !homa_is_client(rpc) || rpc->server.incarnation.high;
	unsigned long rate = READ_ONCE(rpc->hsk->pacing_rate);
	struct homa_tx *tx = &rpc->tx;

	if (tx->owed)
		return false;
	tx->owed_at = 0;
	if (static_branch_unlikely(&homa_policed))
		tx->owed_at = pay_for_repeat(rpc, length, can_wait, now);
	if (tx->owed_at && !can_wait)
		return false;
	if (rate)
		WRITE_ONCE(rpc->hsk->pace, homa_pace(READ_ONCE(rpc->hsk->pace), rate, length, now));
	if (tx->owed_at) {
		tx->owed_from = start;
		tx->owed = length;
		homa_rpc_set_alarm(rpc, tx->owed_at);
		return false;
	}
	actions->doubt_mtu = rpc->recovery.resent;
	rpc->recovery.resent = true;
	homa_rpc_describe(rpc, start, length, attempt, &actions->answer);
	return true;
}

/* The alarm of an RPC that has put off some bytes has gone off. They are paid for already. */
void homa_rpc_send_owed(struct homa_rpc *rpc, u64 now, struct homa_actions *actions)
{
	const struct homa_rule *rule = homa_rpc_rule(rpc);
	struct homa_tx *tx = &rpc->tx;
	u64 wait = rule ? homa_terms_closed_for(&rule->terms, homa_moment(now).wall_time) : 0;

	lockdep_assert_held(&rpc->lock);
	if (wait || now < tx->owed_at) {
		homa_rpc_set_alarm(rpc, max(tx->owed_at, now + wait));
		return;
	}
	if (rpc->state != HOMA_STATE_RESPONSE_IN && homa_source_has(&tx->source, tx->owed_from)) {
		rpc->recovery.resent = true;
		homa_rpc_describe(rpc, tx->owed_from, tx->owed, HOMA_REPEAT, &actions->answer);
	}
	tx->owed = 0;
}

/* Answer a RESEND with DATA, or else with BUSY to show that we are alive. */
void homa_rpc_resend(struct homa_rpc *rpc, const struct homa_arrival *in,
		     struct homa_actions *actions)
{
	const struct homa_packet *pkt = &in->wire.pkt;
	struct homa_tx *tx = &rpc->tx;
	u32 length;
	u64 start;

	lockdep_assert_held(&rpc->lock);
	actions->answer.pkt.type = HOMA_BUSY;
	actions->ping = true;
	if (!tx->source.length) {
		if (rpc->state == HOMA_STATE_SERVING)
			homa_recovery_heard(&rpc->recovery, in->now);
		actions->answer.pkt.flags = ask_to_wait(rpc, pkt);
		return;
	}
	if (!homa_is_client(rpc))
		homa_recovery_heard(&rpc->recovery, in->now);
	else if (rpc->state == HOMA_STATE_CALLING && pkt->offset == tx->source.length)
		homa_rpc_expect_response(rpc, 0);
	actions->announce = tx->announced && pkt->length == HOMA_RESEND_ALL;
	homa_rpc_note_progress(rpc, pkt);
	/* A RESEND for particular bytes also grants them. */
	if (pkt->length && pkt->length != HOMA_RESEND_ALL && tx->link)
		actions->transmit = homa_rpc_allow(rpc, pkt->offset + pkt->length);

	length = homa_recovery_resend(&rpc->peer->delays, pkt, tx->sent, READ_ONCE(tx->node.mss),
				      in->now - tx->last_sent, &start);
	if (!length || rpc->state == HOMA_STATE_RESPONSE_IN || !homa_source_has(&tx->source, start))
		return;
	if (homa_is_client(rpc) && !homa_rpc_may_repeat(rpc, in)) {
		actions->answer.pkt.type = 0;
		return;
	}
	/* A last packet that stands for the others must not overtake them. */
	if (repeat(rpc, start, length, HOMA_REPEAT, in->now, actions) && start == pkt->offset)
		actions->answer.pkt.priority = pkt->priority;
}

/* The server does not have the request. If we asked, and it is safe, send the beginning
 * again. The server will ask for the rest.
 */
void homa_rpc_restart(struct homa_rpc *rpc, const struct homa_arrival *in,
		      struct homa_actions *actions)
{
	struct homa_recovery *recovery = &rpc->recovery;
	struct homa_tx *tx = &rpc->tx;
	u32 length;
	u64 start;

	if (homa_sink_complete(&rpc->rx.sink) || !homa_rpc_may_repeat(rpc, in))
		return;
	if (rpc->state != HOMA_STATE_CALLING || !recovery->may_restart ||
	    (!tx->sent && !tx->announced) || !homa_source_has(&tx->source, 0))
		return;
	length = homa_recovery_restart(recovery, min_t(u64, tx->sent, tx->unsched),
				       READ_ONCE(tx->node.mss), in->wire.pkt.extended, &start);
	recovery->may_restart = false;
	recovery->being_served = false;
	recovery->contacted = false;
	recovery->held_back = false;
	recovery->quiet_since = in->now;
	actions->announce = tx->announced;
	if (length)
		repeat(rpc, start, length, HOMA_RESTART, in->now, actions);
	homa_watch_leave(rpc, true);
	homa_rpc_rearm(rpc);
}

/* A firewall or NAT may refuse our packets until the client's next probe opens a way. */
static bool client_may_move(const struct homa_rpc *rpc)
{
	return !homa_is_client(rpc) && homa_version_knows_nat(rpc->server.version);
}

/* A message that has arrived whole is delivered, whatever has become of its sender. */
void homa_rpc_icmp_error(struct homa_rpc *rpc, int error)
{
	lockdep_assert_held(&rpc->lock);
	if (error == -EHOSTUNREACH || client_may_move(rpc))
		rpc->recovery.soft_error = -EHOSTUNREACH;
	else if (!homa_sink_complete(&rpc->rx.sink) || rpc->state == HOMA_STATE_RESPONDING)
		homa_rpc_refused(rpc, error);
}

/* Hosts limit their rate of ICMP errors, so an RPC also heeds one that another has drawn
 * since it last heard the peer. Another socket's packets may be routed or filtered in another
 * way, so its errors do not count.
 */
static void heed_icmp(struct homa_rpc *rpc)
{
	struct homa_trouble *trouble = READ_ONCE(rpc->peer->trouble);
	struct homa_icmp_report icmp;

	if (!trouble)
		return;
	spin_lock(&rpc->peer->lock);
	icmp = trouble->icmp;
	spin_unlock(&rpc->peer->lock);
	if (icmp.time > rpc->recovery.heard && icmp.sport == rpc->flow.sport &&
	    (icmp.error != -ENOTCONN || icmp.dport == rpc->flow.dport))
		homa_rpc_icmp_error(rpc, icmp.error);
}

/* Returns when to give up on the peer, or 0 if the RPC has failed. */
static u64 check_peer(struct homa_rpc *rpc, u64 patience, u64 now)
{
	struct homa_recovery *recovery = &rpc->recovery;
	u64 give_up;

	recovery->heard = max(recovery->heard, READ_ONCE(rpc->watch.heard));
	if (recovery->unanswered)
		heed_icmp(rpc);
	if (!homa_rpc_live(rpc))
		return 0;
	give_up = homa_recovery_give_up_time(recovery, patience);
	if (now < give_up)
		return give_up;

	homa_count(rpc->hsk->hn, rpc_timeouts);
	homa_rpc_end_lease(rpc);
	/* The peer may have changed to a format in which our messages never begin. */
	if (!(READ_ONCE(rpc->peer->dialect) & HOMA_PEER_EXTENDED))
		WRITE_ONCE(rpc->peer->dialect, 0);
	homa_rpc_fail(rpc, recovery->soft_error ?: -ETIMEDOUT);
	return 0;
}

/* Ask for overdue gaps. Returns how many other messages' windows may be queued before ours. */
static u32 check_gaps(struct homa_rpc *rpc, struct homa_wait *wait, u64 now,
		      struct homa_probes *probes)
{
	struct homa_rx *rx = &rpc->rx;

	/* A queue of other protocols' packets shows only in its ECN marks. */
	wait->link_busy = rx->link &&
			  (homa_grantq_is_busy(&rx->link->grantq, &wait->delays->network, now) ||
			   READ_ONCE(rpc->peer->congestion.reduction));
	homa_rpc_set_alarm(rpc, homa_recovery_request_gaps(&rpc->recovery, wait, &rx->sink.ranges,
							   &rx->expected, now, probes));
	return wait->link_busy ? homa_grantq_backlog(&rx->link->grantq, &rx->node) : 0;
}

static bool may_never_be_granted(const struct homa_rpc *rpc, const struct homa_wait *wait)
{
	return wait->reason == HOMA_WAIT_GRANT && rpc->tx.announced &&
	       !(READ_ONCE(rpc->peer->dialect) & HOMA_PEER_GRANTS);
}

/* Returns false if another RPC will probe for this one. Another implementation does not look
 * for the lost start of a response itself, so each RPC to such a server has to ask.
 */
static bool probe(struct homa_rpc *rpc, const struct homa_wait *wait, u64 now,
		  struct homa_actions *actions)
{
	bool passive = may_never_be_granted(rpc, wait) ||
		       (wait->reason == HOMA_WAIT_RESPONSE && !rpc->server.incarnation.high);
	enum homa_line line = homa_recovery_line(&rpc->recovery, wait->reason, passive);
	struct homa_rx *rx = &rpc->rx;

	if (line != HOMA_LINE_NONE && !homa_watch_join(rpc, line))
		return false;
	trace_homa_rpc_probe(rpc);
	if (wait->reason == HOMA_WAIT_DATA && rx->link &&
	    rx->sink.ranges.end != rx->expected.granted)
		homa_grantq_overdue(&rx->link->grantq, &rx->node, &wait->delays->network,
				    rpc->recovery.probes, now, &actions->grants);
	homa_recovery_probe(&rpc->recovery, wait, &rx->expected, rx->sink.ranges.end, now,
			    &actions->probes);
	if (wait->is_client)
		homa_rpc_doubt_way(rpc, now);
	if (wait->reason == HOMA_WAIT_RESPONSE && rpc->tx.unsched_limit &&
	    homa_allowance_is_short(&rpc->hsk->allowance, rx->reply_limit))
		actions->probes.probe[0].flags = HOMA_FLAG_DEFER;
	/* Only a first probe says that the estimate may be wrong. */
	actions->ping = rpc->recovery.probes == 1;
	return true;
}

/* The RPC's alarm has gone off, perhaps early. */
void homa_rpc_check_progress(struct homa_rpc *rpc, u64 now, struct homa_actions *actions)
{
	struct homa_recovery *recovery = &rpc->recovery;
	struct homa_wait wait = wait_of(rpc);
	u64 delay = homa_recovery_delay(recovery, &wait), give_up;
	bool sent_out;

	actions->progress = homa_sink_progress(&rpc->rx.sink);
	if (!delay)
		homa_watch_leave(rpc, false);
	if (!delay || homa_watch_is_covered(rpc))
		return;
	give_up = check_peer(rpc, wait.patience, now);
	if (!give_up)
		return;

	if (wait.reason == HOMA_WAIT_DATA)
		delay *= 1 + check_gaps(rpc, &wait, now, &actions->probes);
	/* The sender's share may have come free on another link. */
	if (wait.reason == HOMA_WAIT_SCHEDULER && !actions->grants.count)
		homa_granting_update(rpc, 0, false, now, &actions->grants);
	if (may_never_be_granted(rpc, &wait) &&
	    now >= rpc->tx.last_sent + homa_keepalive(wait.patience)) {
		actions->transmit = homa_rpc_allow(rpc, rpc->tx.source.length);
		return;
	}

	/* A server that has had room lately may soon have more, so the backoff starts again. */
	sent_out = READ_ONCE(rpc->watch.state) == HOMA_WATCH_SENT_OUT;
	if (sent_out && recovery->held_back)
		recovery->probes = 0;
	if ((sent_out || now >= homa_recovery_probe_time(recovery, wait.patience, delay)) &&
	    !actions->grants.count && !probe(rpc, &wait, now, actions)) {
		if (recovery->unanswered)
			homa_rpc_set_alarm(rpc, give_up);
		return;
	}
	/* A probe ends the long wait for a server that was at work. */
	if (wait.reason == HOMA_WAIT_RESPONSE)
		delay = homa_recovery_delay(recovery, &wait);
	for (; actions->probes.suspicions; actions->probes.suspicions--)
		homa_rpc_change_path(rpc);
	homa_rpc_set_alarm(rpc, min(homa_recovery_probe_time(recovery, wait.patience, delay),
				    give_up));
}
