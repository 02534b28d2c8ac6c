// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "watch.h"

/* News sends this many RPCs out of their line. */
#define HOMA_SENT_OUT	2

#define watched(ptr) rb_entry_safe(ptr, struct homa_rpc, watch.node)

/* Behind NAT, clients with the same address and port differ in their streams. */
static u32 client_stream(const struct homa_rpc *rpc)
{
	return homa_is_client(rpc) ? 0 : upper_32_bits(rpc->key.id);
}

static int compare_lines(const void *key, const struct rb_node *node)
{
	const struct homa_rpc *a = key, *b = watched(node);
	int order;

	if (a->peer != b->peer)
		return a->peer < b->peer ? -1 : 1;
	if (client_stream(a) != client_stream(b))
		return client_stream(a) < client_stream(b) ? -1 : 1;
	order = a->flow.dport - b->flow.dport ?: a->flow.sport - b->flow.sport ?:
		a->watch.line - b->watch.line;
	if (!order && a->flow.scope != b->flow.scope)
		return a->flow.scope < b->flow.scope ? -1 : 1;
	return order ?: ipv6_addr_cmp(&a->flow.saddr, &b->flow.saddr);
}

/* Requests that are held back wait by age. Others join at the back, so that each
 * in turn gets to probe.
 */
static bool line_before(struct rb_node *a, const struct rb_node *b)
{
	int order = compare_lines(watched(a), b);

	if (!order && watched(a)->watch.line == HOMA_LINE_HELD_BACK)
		return watched(a)->birth < watched(b)->birth;
	return order < 0;
}

/* Returns the first in the line that @rpc is in, or was in last. */
static struct homa_rpc *first_in_line(const struct homa_rpc *rpc)
{
	lockdep_assert_held(&rpc->hsk->lock);
	return watched(rb_find_first(rpc, &rpc->hsk->watched, compare_lines));
}

/* Tell @rpc when its peer was last heard, unless the peer may never have heard of it. */
static void vouch(struct homa_rpc *rpc, u64 heard)
{
	lockdep_assert_held(&rpc->hsk->lock);
	if (rpc->watch.line != HOMA_LINE_UNANSWERED && heard > rpc->watch.heard)
		WRITE_ONCE(rpc->watch.heard, heard);
}

static void step_out(struct homa_rpc *rpc, enum homa_watch_state state)
{
	lockdep_assert_held(&rpc->hsk->lock);
	rb_erase(&rpc->watch.node, &rpc->hsk->watched);
	WRITE_ONCE(rpc->watch.state, state);
}

/* The RPC is due to probe. Returns false if another will do that for it. */
bool homa_watch_join(struct homa_rpc *rpc, enum homa_line line)
{
	struct homa_watch *watch = &rpc->watch;
	struct homa_sock *hsk = rpc->hsk;
	bool probes = true;

	lockdep_assert_held(&rpc->lock);
	spin_lock(&hsk->lock);
	if (watch->state == HOMA_WATCH_SENT_OUT) {
		WRITE_ONCE(watch->state, HOMA_WATCH_PROBED);
	} else {
		if (watch->state != HOMA_WATCH_IN_LINE) {
			WRITE_ONCE(watch->state, HOMA_WATCH_IN_LINE);
			watch->line = line;
			rb_add(&watch->node, &hsk->watched, line_before);
		}
		vouch(rpc, rpc->recovery.heard);
		probes = first_in_line(rpc) == rpc;
	}
	spin_unlock(&hsk->lock);
	return probes;
}

/* Whether another RPC will notice for this one that the peer has gone. */
bool homa_watch_is_covered(struct homa_rpc *rpc)
{
	bool covered;

	lockdep_assert_held(&rpc->lock);
	if (READ_ONCE(rpc->watch.state) == HOMA_WATCH_OFF)
		return false;
	spin_lock(&rpc->hsk->lock);
	covered = rpc->watch.state == HOMA_WATCH_IN_LINE &&
		  rpc->watch.line != HOMA_LINE_UNANSWERED && first_in_line(rpc) != rpc;
	spin_unlock(&rpc->hsk->lock);
	return covered;
}

/* Send @to_send RPCs out to probe, and put the next in charge of @rpc's line. We cannot
 * lock them, so their alarms tell them.
 */
static noinline void pass_on(const struct homa_rpc *rpc, u64 heard, int to_send)
{
	struct homa_sock *hsk = rpc->hsk;
	struct homa_rpc *first;
	bool news = to_send;

	while ((first = first_in_line(rpc))) {
		heard = max(heard, first->watch.heard);
		vouch(first, heard);
		__homa_alarm_set(&hsk->alarms, &first->alarm,
				 news ? 0 : heard + homa_heartbeat(homa_patience(hsk->hn)));
		if (!to_send--)
			break;
		step_out(first, HOMA_WATCH_SENT_OUT);
	}
}

noinline void __homa_watch_leave(struct homa_rpc *rpc, bool news)
{
	struct homa_watch *watch = &rpc->watch;
	struct homa_rpc *first = rpc;

	lockdep_assert_held(&rpc->lock);
	lockdep_assert_held(&rpc->hsk->lock);
	if (watch->state == HOMA_WATCH_OFF)
		return;
	if (watch->state == HOMA_WATCH_IN_LINE) {
		first = first_in_line(rpc);
		vouch(rpc, first->watch.heard);
		step_out(rpc, HOMA_WATCH_OFF);
	}
	WRITE_ONCE(watch->state, HOMA_WATCH_OFF);
	news |= watch->line != HOMA_LINE_KNOWN;
	if (first == rpc)
		pass_on(rpc, max(rpc->recovery.heard, watch->heard), news ? HOMA_SENT_OUT : 0);
}

/* Make the oldest request that @rpc's server has held back try again, and return whether
 * there was one. @rpc is new or has just ended, so it is in no line itself.
 */
bool homa_watch_retry_held(struct homa_rpc *rpc)
{
	struct homa_sock *hsk = rpc->hsk;
	bool behind;

	lockdep_assert_held(&rpc->lock);
	if (likely(RB_EMPTY_ROOT(&hsk->watched)))
		return false;
	spin_lock(&hsk->lock);
	rpc->watch.line = HOMA_LINE_HELD_BACK;
	behind = first_in_line(rpc);
	pass_on(rpc, 0, 1);
	spin_unlock(&hsk->lock);
	return behind;
}
