// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/sched/signal.h>

#include "../rpc/ack.h"
#include "../rpc/cancel.h"
#include "../rpc/loan.h"
#include "../rpc/once.h"
#include "../rpc/spray.h"
#include "../rpc/table.h"
#include "../rpc/transmit.h"
#include "../rpc/watch.h"
#include "../rpc/way.h"
#include "send.h"

#define HOMA_SEND_LENDS	(HOMA_SEND_ZEROCOPY | HOMA_SEND_PIECEMEAL)

/* @large is the length of a large message that is to be copied whole, or else 0. */
static bool has_memory(struct homa_sock *hsk, size_t large)
{
	return homa_is_writable(&hsk->charges) &&
	       (likely(!large) || homa_large_may_go(&hsk->charges, large));
}

static noinline int wait_for_memory(struct homa_send *send, size_t large)
{
	struct homa_sock *hsk = send->hsk;
	long left = send->timeout;

	if (send->deadline)
		left = min_t(u64, left,
			     nsecs_to_jiffies(max_t(s64, send->deadline - ktime_get_ns(), 0)) + 2);
	if (left && !READ_ONCE(hsk->shut_down))
		left = wait_event_interruptible_timeout(*sk_sleep(&hsk->inet.sk),
							has_memory(hsk, large) ||
							READ_ONCE(hsk->shut_down), left);
	if (READ_ONCE(hsk->shut_down) && !has_memory(hsk, large))
		return homa_error(hsk, -ESHUTDOWN, "the socket is shut down");
	if (send->deadline && ktime_get_ns() >= send->deadline)
		return homa_error(hsk, -ETIME, "send memory was full until the deadline");
	return left > 0 ? 0 : homa_error(hsk, left ? -EINTR : -EAGAIN, "send memory is full");
}

/* Decide how a large message is copied, and leave that in the flags. A sender that may wait
 * does better to wait for its own receiver than for memory that others hold.
 */
static noinline int choose_copying(struct homa_send *send, size_t length)
{
	struct homa_charges *charges = &send->hsk->charges;
	long limit = READ_ONCE(charges->sk->sk_sndbuf);

	if (send->flags & HOMA_SEND_ZEROCOPY ||
	    (!(send->flags & HOMA_SEND_PRIVATE) &&
	     homa_large_fits(charges, length,
			     min(limit, homa_account_limit(charges->account, HOMA_UNREAD)))))
		send->flags &= ~HOMA_SEND_PIECEMEAL;
	if (length > limit && !(send->flags & HOMA_SEND_LENDS))
		return homa_error(send->hsk, -EMSGSIZE, "the message is longer than SO_SNDBUF");
	return 0;
}

static int take_message(struct homa_send *send, const struct homa_flow *flow,
			struct homa_outgoing *message)
{
	size_t length = iov_iter_count(send->data);
	struct homa_sock *hsk = send->hsk;
	size_t large = 0;
	int err = 0;

	if (unlikely(homa_is_large(length))) {
		err = choose_copying(send, length);
		large = send->flags & HOMA_SEND_LENDS ? 0 : length;
	} else {
		send->flags &= ~HOMA_SEND_PIECEMEAL;
	}
	if (!err && unlikely(!has_memory(hsk, large)))
		err = wait_for_memory(send, large);
	if (err)
		return err;
	message->lent = send->flags & HOMA_SEND_LENDS;
	if (unlikely(message->lent)) {
		err = homa_source_borrow(&message->source, &hsk->charges, send->lendable,
					 send->flags & HOMA_SEND_ZEROCOPY);
		send->lendable = NULL;
	} else {
		err = homa_source_copy_in(&message->source, &hsk->charges, send->data);
	}
	if (err)
		return homa_error(hsk, err, err != -ENOMEM ? "cannot copy the message" :
				  "no memory, or this user's messages fill its share of the host");
	message->trail = homa_flow_alloc_trail(flow, length);
	return 0;
}

/* Free the message, unless an RPC has taken it. */
static void drop_message(struct homa_sock *hsk, struct homa_outgoing *message)
{
	if (likely(!message->source.length))
		return;
	homa_source_free(&message->source, &hsk->charges);
	kfree(message->trail);
}

/* This also chooses the source address, if the socket is not bound to one. */
static int find_route(struct homa_sock *hsk, struct homa_flow *flow, u16 label,
		      struct homa_route *route)
{
	int err;

	if (!ipv6_addr_any(&flow->saddr) &&
	    ipv6_addr_v4mapped(&flow->saddr) != ipv6_addr_v4mapped(&flow->daddr))
		return homa_error(hsk, -ENETUNREACH, "bound to the other family");
	err = homa_outlet_route(&hsk->outlet, flow, label, route, &flow->saddr);
	return err ? homa_error(hsk, err, "no usable route to that address") : 0;
}

static struct homa_rpc *create_request(struct homa_sock *hsk, const struct homa_flow *flow)
{
	u64 now = ktime_get_ns();
	struct homa_peer *peer;
	struct homa_rpc *rpc;

	rcu_read_lock();
	peer = homa_peer_hold(hsk->hn, &flow->daddr, now);
	rcu_read_unlock();
	/* An address becomes a peer only once it is known to have a route. */
	if (unlikely(!peer)) {
		struct homa_flow trial = *flow;
		struct homa_route route;
		int err;

		homa_sending_begin();
		err = find_route(hsk, &trial, 0, &route);
		homa_sending_end();
		if (err)
			return ERR_PTR(err);
		peer = homa_peer_add(hsk->hn, &flow->daddr, now, GFP_KERNEL);
	}
	rpc = peer ? homa_rpc_alloc(hsk, peer, flow, now, GFP_KERNEL) : NULL;
	return rpc ?: ERR_PTR(homa_error(hsk, -ENOMEM, "no memory for the RPC or peer"));
}

/* Ask who is at the address, with the probe that every implementation answers. */
static noinline void greet(struct homa_rpc *rpc)
{
	struct homa_packet pkt = {
		.type = HOMA_RESEND,
		.length = HOMA_RESEND_ALL,
		.priority = homa_top_priority(rpc->hsk->hn),
	};
	u64 start = ktime_get_ns();

	if (READ_ONCE(rpc->trial)) {
		homa_rpc_greet_both_ways(rpc, &pkt);
		return;
	}
	homa_rpc_send_control(rpc, &pkt);
	homa_rtt_packet_cost(&rpc->peer->delays.network, ktime_get_ns() - start);
}

/* Native IPv4 has no field for a path, so a container could leave its own by turning UDP off. */
static bool evades_paths(const struct homa_rpc *rpc, const struct homa_route *route)
{
	const struct homa_rule *rule = homa_rpc_rule(rpc);

	return rule && rule->terms.paths && !route->label &&
	       !(route->dst->dev->flags & IFF_LOOPBACK) &&
	       homa_setting(homa_net(&init_net), udp_port) && !homa_setting(rpc->hsk->hn, udp_port);
}

/* Add the RPC to its socket and send. The caller keeps its reference. */
static int launch(struct homa_rpc *rpc, struct homa_outgoing *message)
{
	struct homa_route route;
	bool known, held_back;
	int err;

	err = find_route(rpc->hsk, &rpc->flow, homa_rpc_steady_label(rpc), &route);
	if (err)
		return err;
	if (evades_paths(rpc, &route))
		return homa_error(rpc->hsk, -ENETUNREACH, "the tenant's paths need udp_port");
	homa_rpc_limit_route(rpc, &route);
	homa_rpc_check_source(rpc);

	spin_lock(&rpc->lock);
	/* While the server holds back older requests, this one has to wait behind them. */
	held_back = homa_watch_retry_held(rpc);
	if (unlikely(held_back)) {
		rpc->recovery.held_back = true;
		rpc->server = (struct homa_server_name) {};
	}
	known = rpc->server.known;
	err = homa_rpc_add(rpc, known ? HOMA_STATE_CALLING : HOMA_STATE_GREETING);
	if (!err) {
		err = homa_rpc_start(homa_rpc_hold(rpc), message, &route, rpc->birth);
		if (err)
			homa_rpc_end(rpc);
		else if (unlikely(rpc->deadline) && homa_rpc_live(rpc))
			homa_rpc_set_alarm(rpc, rpc->deadline);
	}
	spin_unlock(&rpc->lock);
	if (err)
		return homa_error(rpc->hsk, err, "cannot start the RPC");
	if (likely(known))
		homa_rpc_send(rpc, message, &route, rpc->birth);
	else if (held_back)
		homa_rpc_send_carried_ack(rpc);
	else
		greet(rpc);
	return 0;
}

static int start_request(struct homa_send *send, struct homa_outgoing *message)
{
	struct homa_sock *hsk = send->hsk;
	struct homa_rpc *rpc = create_request(hsk, &send->flow);
	int err;

	if (IS_ERR(rpc))
		return PTR_ERR(rpc);
	homa_rpc_address(rpc);
	if (unlikely(READ_ONCE(rpc->peer->trouble)))
		homa_rpc_recall_way(rpc);
	homa_rpc_choose_lane(rpc);
	rpc->cookie = send->cookie;
	rpc->deadline = send->deadline;
	rpc->recovery.companions = send->companions;
	rpc->private = send->flags & HOMA_SEND_PRIVATE;
	rpc->flow.ecn = READ_ONCE(rpc->peer->version);
	swap(rpc->rx.sink.buffer, send->into);

	/* The caller must have the id before another thread can receive the response. */
	if (put_user(rpc->key.id, send->user_id)) {
		err = homa_error(hsk, -EFAULT, "cannot write the RPC's id");
	} else {
		homa_sending_begin();
		err = launch(rpc, message);
		homa_sending_end();
		/* Clear it again, so that a retry with the same arguments is still a request. */
		if (err && clear_user(send->user_id, sizeof(*send->user_id)))
			err = -EFAULT;
	}
	homa_rpc_put(rpc);
	return err;
}

static int send_request(struct homa_send *send)
{
	struct homa_sock *hsk = send->hsk;
	struct homa_outgoing message __uninitialized;
	int err;

	if (READ_ONCE(hsk->shut_down))
		return homa_error(hsk, -ESHUTDOWN, "the socket is shut down");
	homa_flow_choose_way(hsk->hn, &send->flow);
	err = take_message(send, &send->flow, &message);
	if (err)
		return err;
	send->flow.saddr = hsk->addr;
	send->flow.sport = READ_ONCE(hsk->port);
	err = start_request(send, &message);
	drop_message(hsk, &message);
	return err;
}

/* Returns 1 for a request that is ready for its reply, and 0 if it has gone. */
static int check_answerable(const struct homa_rpc *rpc)
{
	lockdep_assert_held(&rpc->lock);
	if (homa_is_client(rpc))
		return homa_error(rpc->hsk, -EINVAL, "not a request");
	if (rpc->state == HOMA_STATE_REQUEST_IN)
		return homa_error(rpc->hsk, -EINVAL, "that request is unread");
	if (rpc->state == HOMA_STATE_RESPONDING)
		return homa_error(rpc->hsk, -EINVAL, "that request is answered");
	return rpc->state == HOMA_STATE_SERVING;
}

static int launch_reply(struct homa_rpc *rpc, struct homa_outgoing *message, u64 cookie)
{
	struct homa_route found, *route = &found;
	u64 now = ktime_get_ns();
	int ret;

	if (homa_rpc_route(rpc, homa_rpc_steady_label(rpc), route))
		route = NULL;
	spin_lock(&rpc->lock);
	ret = check_answerable(rpc);
	if (ret > 0 && unlikely(rpc->deadline)) {
		if (homa_request_expire(rpc, now))
			ret = 0;
		else
			homa_service_sample(&rpc->hsk->service, now - min(now, rpc->wait_began));
	}
	if (ret > 0) {
		rpc->cookie = cookie;
		ret = homa_rpc_start(rpc, message, route, now) ?: 1;
	}
	spin_unlock(&rpc->lock);
	if (ret > 0)
		homa_rpc_send(rpc, message, route, now);
	return ret;
}

/* The client's host cannot be told why, but its call must not hang. */
static noinline int refuse_reply(struct homa_rpc *rpc)
{
	struct homa_actions actions = {};

	homa_sending_begin();
	spin_lock(&rpc->lock);
	if (rpc->server.version && rpc->state == HOMA_STATE_SERVING)
		homa_rpc_refuse(rpc, &actions);
	spin_unlock(&rpc->lock);
	homa_rpc_act(rpc, &actions, ktime_get_ns());
	homa_sending_end();
	return homa_error(rpc->hsk, -EMSGSIZE, "the client's host cannot take large messages");
}

/* Returns 1 if the reply is on its way, and 0 if the RPC has gone. */
static int send_reply(struct homa_send *send, struct homa_rpc *rpc)
{
	struct homa_outgoing message __uninitialized;
	int ret;

	/* A reply that cannot be sent must not wait for memory. We look again under the lock. */
	if (unlikely(READ_ONCE(rpc->state) != HOMA_STATE_SERVING)) {
		spin_lock_bh(&rpc->lock);
		ret = check_answerable(rpc);
		spin_unlock_bh(&rpc->lock);
		if (ret <= 0)
			return ret;
	}
	if (homa_is_large(iov_iter_count(send->data)) &&
	    !homa_version_knows_large(rpc->server.version))
		return refuse_reply(rpc);
	ret = take_message(send, &rpc->flow, &message);
	if (ret)
		return ret;
	homa_sending_begin();
	ret = launch_reply(rpc, &message, send->cookie);
	homa_sending_end();
	drop_message(rpc->hsk, &message);
	return ret;
}

homa_fast_path int homa_send(struct homa_send *send)
{
	struct homa_rpc *rpc;
	int ret = 0;

	if (!send->id)
		return send_request(send);
	rpc = homa_rpc_get(send->hsk, send->id, &send->flow.daddr);
	if (rpc) {
		ret = send_reply(send, rpc);
		homa_rpc_put(rpc);
	}
	/* A client may give up at any time, so a reply to nothing is no error. */
	if (!ret)
		send->flags &= ~HOMA_SEND_LENDS;
	return min(ret, 0);
}
