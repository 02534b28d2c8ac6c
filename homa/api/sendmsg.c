// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* sendmsg() starts a request or a reply. A call that fails changes nothing. */
#include <linux/sched/signal.h>

#include "../rpc/ack.h"
#include "../rpc/once.h"
#include "../rpc/spray.h"
#include "../rpc/table.h"
#include "../rpc/transmit.h"
#include "../rpc/watch.h"
#include "api.h"

/* Each call sends one whole message, and none raises SIGPIPE. */
#define HOMA_SEND_FLAGS (MSG_DONTWAIT | MSG_EOR | MSG_NOSIGNAL | MSG_BATCH | \
			 MSG_CMSG_COMPAT)

/* With msg_controllen 0, Linux leaves msg_control pointing to user memory. */
static int read_args(struct homa_sock *hsk, struct msghdr *msg, size_t length,
		     struct homa_sendmsg_args *args)
{
	if (msg->msg_flags & ~HOMA_SEND_FLAGS)
		return homa_error(hsk, -EOPNOTSUPP, "unsupported MSG_ flag");
	if (msg->msg_controllen)
		return homa_error(hsk, -EINVAL, "msg_controllen must be 0");
	if (!msg->msg_control || !msg->msg_control_is_user ||
	    copy_from_user(args, msg->msg_control_user, sizeof(*args)))
		return homa_error(hsk, -EFAULT, "cannot read msg_control");
	if (args->flags & ~HOMA_SENDMSG_VALID_FLAGS || args->reserved)
		return homa_error(hsk, -EINVAL, "unknown flag or reserved field");
	if (!length || length > HOMA_MAX_MESSAGE_LENGTH)
		return homa_error(hsk, -EINVAL,
				  "a message has 1 to 1,000,000 bytes");
	if (args->id && args->completion_cookie)
		return homa_error(hsk, -EINVAL, "a reply cannot have a cookie");
	return 0;
}

static bool may_proceed(struct homa_sock *hsk)
{
	return homa_is_writable(&hsk->charges) || READ_ONCE(hsk->shut_down);
}

static int wait_for_memory(struct homa_sock *hsk, bool nonblocking)
{
	struct sock *sk = &hsk->inet.sk;
	long left;

	if (unlikely(!may_proceed(hsk))) {
		left = sock_sndtimeo(sk, nonblocking);
		if (left)
			left = wait_event_interruptible_timeout(*sk_sleep(sk),
								may_proceed(hsk),
								left);
		if (left <= 0)
			return homa_error(hsk, left ? -EINTR : -EAGAIN,
					  "send memory is full");
	}
	if (READ_ONCE(hsk->shut_down) && !homa_is_writable(&hsk->charges))
		return homa_error(hsk, -ESHUTDOWN, "the socket is shut down");
	return 0;
}

static int take_message(struct homa_sock *hsk, struct msghdr *msg, u32 length,
			struct homa_source *source)
{
	int err = wait_for_memory(hsk, msg->msg_flags & MSG_DONTWAIT);

	if (err)
		return err;
	if (!homa_charge_send(&hsk->charges, HOMA_SEND_COST(length)))
		return homa_error(hsk, -ENOMEM, "this user's messages fill its share of the host");
	err = homa_source_fill(source, &hsk->inet.sk, &msg->msg_iter, length);
	if (!err)
		return 0;
	homa_uncharge_send(&hsk->charges, HOMA_SEND_COST(length));
	return homa_error(hsk, err, err == -ENOMEM ? "no memory for the message" :
						     "cannot copy the message");
}

/* Free the message, unless an RPC has taken it. */
static void drop_message(struct homa_sock *hsk, struct homa_outgoing *message)
{
	if (likely(!message->source.length))
		return;
	homa_source_free(&message->source);
	homa_uncharge_send(&hsk->charges, HOMA_SEND_COST(message->source.length));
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
	err = homa_sock_route(hsk, flow, label, route, &flow->saddr);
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
static void greet(struct homa_rpc *rpc)
{
	struct homa_packet pkt = {
		.type = HOMA_RESEND,
		.length = HOMA_RESEND_ALL,
		.priority = homa_top_priority(rpc->hsk->hn),
	};
	u64 start = ktime_get_ns();

	homa_rpc_send_control(rpc, &pkt);
	homa_rtt_packet_cost(&rpc->peer->delays.network, ktime_get_ns() - start);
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
	}
	spin_unlock(&rpc->lock);
	if (err)
		return homa_error(rpc->hsk, err, "cannot start the RPC");
	if (likely(known))
		homa_rpc_push(rpc, &route, rpc->birth);
	else if (held_back)
		homa_rpc_send_carried_ack(rpc);
	else
		greet(rpc);
	return 0;
}

static int send_request(struct homa_sock *hsk, struct homa_flow *flow,
			const struct homa_sendmsg_args *args,
			struct homa_sendmsg_args __user *uargs, struct homa_outgoing *message)
{
	struct homa_rpc *rpc;
	int err;

	flow->saddr = hsk->addr;
	flow->sport = READ_ONCE(hsk->port);
	rpc = create_request(hsk, flow);
	if (IS_ERR(rpc))
		return PTR_ERR(rpc);
	homa_rpc_address(rpc);
	rpc->cookie = args->completion_cookie;
	rpc->private = args->flags & HOMA_SENDMSG_PRIVATE;
	rpc->flow.ecn = READ_ONCE(rpc->peer->version);

	/* The caller must have the id before another thread can receive the response. */
	if (put_user(rpc->key.id, &uargs->id)) {
		err = homa_error(hsk, -EFAULT, "cannot write msg_control");
	} else {
		homa_sending_begin();
		err = launch(rpc, message);
		homa_sending_end();
		/* Clear it again, so that a retry with the same arguments is still a request. */
		if (err && clear_user(&uargs->id, sizeof(uargs->id)))
			err = -EFAULT;
	}
	homa_rpc_put(rpc);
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

static int launch_reply(struct homa_rpc *rpc, struct homa_outgoing *message)
{
	struct homa_route found, *route = &found;
	u64 now = ktime_get_ns();
	int ret;

	if (homa_sock_route(rpc->hsk, &rpc->flow, homa_rpc_steady_label(rpc), route, NULL))
		route = NULL;
	spin_lock(&rpc->lock);
	ret = check_answerable(rpc);
	if (ret > 0)
		ret = homa_rpc_start(rpc, message, route, now) ?: 1;
	spin_unlock(&rpc->lock);
	if (ret > 0)
		homa_rpc_push(rpc, route, now);
	return min(ret, 0);
}

static int send_reply(struct homa_rpc *rpc, struct msghdr *msg, u32 length)
{
	struct homa_outgoing message;
	int ret;

	spin_lock_bh(&rpc->lock);
	ret = check_answerable(rpc);
	spin_unlock_bh(&rpc->lock);
	if (ret <= 0)
		return ret;
	ret = take_message(rpc->hsk, msg, length, &message.source);
	if (ret)
		return ret;
	message.trail = homa_flow_alloc_trail(&rpc->flow, length);
	homa_sending_begin();
	ret = launch_reply(rpc, &message);
	homa_sending_end();
	drop_message(rpc->hsk, &message);
	return ret;
}

int homa_sendmsg(struct socket *sock, struct msghdr *msg, size_t length)
{
	struct homa_sock *hsk = homa_sk(sock->sk);
	struct homa_sendmsg_args args;
	struct homa_outgoing message;
	struct homa_flow flow = {};
	struct homa_rpc *rpc;
	int err;

	err = homa_address_read(hsk, msg->msg_name, msg->msg_namelen, &flow) ?:
	      read_args(hsk, msg, length, &args);
	if (err)
		return err;
	if (args.id) {
		/* A client may give up at any time, so a reply to nothing is no error. */
		rpc = homa_rpc_get(hsk, args.id, &flow.daddr);
		if (rpc) {
			err = send_reply(rpc, msg, length);
			homa_rpc_put(rpc);
		}
		return err;
	}
	if (READ_ONCE(hsk->shut_down))
		return homa_error(hsk, -ESHUTDOWN, "the socket is shut down");

	err = take_message(hsk, msg, length, &message.source);
	if (err)
		return err;
	homa_flow_choose_way(hsk->hn, &flow);
	message.trail = homa_flow_alloc_trail(&flow, length);
	err = send_request(hsk, &flow, &args, msg->msg_control_user, &message);
	drop_message(hsk, &message);
	return err;
}
