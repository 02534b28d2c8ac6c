// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* sendmsg(): requests and replies. A call that fails changes nothing. */
#include <linux/sched/signal.h>

#include "../object/watch.h"
#include "ip.h"
#include "once.h"
#include "socket.h"
#include "transmit.h"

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
	return homa_sock_writable(hsk) || READ_ONCE(hsk->shut_down);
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
	if (READ_ONCE(hsk->shut_down) && !homa_sock_writable(hsk))
		return homa_error(hsk, -ESHUTDOWN, "the socket is shut down");
	return 0;
}

static int take_message(struct homa_sock *hsk, struct msghdr *msg, u32 length,
			struct homa_message *message)
{
	int err = wait_for_memory(hsk, msg->msg_flags & MSG_DONTWAIT);

	if (err)
		return err;
	if (!homa_sock_charge_send(hsk, length))
		return homa_error(hsk, -ENOMEM, "this user's messages fill its share of the host");
	err = homa_message_fill(message, &hsk->inet.sk, &msg->msg_iter, length);
	if (!err)
		return 0;
	homa_sock_uncharge_send(hsk, length);
	return homa_error(hsk, err, err == -ENOMEM ? "no memory for the message" :
						     "cannot copy the message");
}

static void drop_message(struct homa_sock *hsk, struct homa_message *message)
{
	homa_message_free(message);
	homa_sock_uncharge_send(hsk, message->length);
}

static void choose_way(struct homa_sock *hsk, struct homa_flow *flow)
{
	flow->saddr = hsk->addr;
	flow->sport = READ_ONCE(hsk->port);
	flow->udp_dport = homa_setting(hsk->hn, udp_port);
	flow->udp_sport = flow->udp_dport;
	flow->spray = (flow->udp_dport || homa_flow_is_ipv6(flow)) &&
		      homa_setting(hsk->hn, spray);
}

/* Under RCU with BH disabled. Chooses the source address if it is not bound. */
static int find_route(struct homa_sock *hsk, struct homa_flow *flow, u16 label,
		      struct homa_route *route)
{
	int err;

	if (!ipv6_addr_any(&flow->saddr) &&
	    ipv6_addr_v4mapped(&flow->saddr) != ipv6_addr_v4mapped(&flow->daddr))
		return homa_error(hsk, -ENETUNREACH, "bound to the other family");
	err = homa_route_get(route, hsk, flow, label, &flow->saddr);
	return err ? homa_error(hsk, err, "no usable route to that address") : 0;
}

/* An address becomes a peer only once it is known to have a route. */
static struct homa_rpc *create_request(struct homa_sock *hsk,
				       const struct homa_flow *flow)
{
	struct homa_rpc *rpc = NULL;
	int err = 0;

	rcu_read_lock();
	if (unlikely(!homa_peer_find(hsk->hn, &flow->daddr))) {
		struct homa_flow trial = *flow;
		struct homa_route route;

		local_bh_disable();
		err = find_route(hsk, &trial, 0, &route);
		local_bh_enable();
	}
	if (!err)
		rpc = homa_rpc_alloc(hsk, flow, ktime_get_ns());
	rcu_read_unlock();
	if (!err && !rpc)
		err = homa_error(hsk, -ENOMEM, "no memory for the RPC or peer");
	return rpc ?: ERR_PTR(err);
}

/* The server may be short of room for want of this very ack. */
static void send_ack_alone(struct homa_rpc *rpc)
{
	struct homa_packet pkt = { .type = HOMA_ACK, .id = rpc->tx.ack.id };
	struct homa_flow flow = rpc->flow;

	flow.dport = rpc->tx.ack.port;
	pkt.num_acks = homa_peer_take_acks(rpc->peer, pkt.acks);
	homa_send_answer(rpc->hsk->hn, rpc->hsk, &flow, rpc->peer, &pkt);
}

/* Add the RPC to its socket and send. The caller keeps its reference. */
static int launch(struct homa_rpc *rpc, struct homa_message *message)
{
	struct homa_sock *hsk = rpc->hsk;
	struct homa_route route;
	bool known, held_back;
	int err;

	err = find_route(hsk, &rpc->flow, homa_steady_label(rpc), &route);
	if (err)
		return err;
	homa_once_check_source(rpc);

	spin_lock(&rpc->lock);
	/* Room that comes free is for the older ones. */
	held_back = homa_watch_retry_held(rpc);
	if (unlikely(held_back)) {
		rpc->held_back = true;
		rpc->server = (struct homa_server) {};
	}
	known = rpc->server.known;
	err = homa_rpc_add(rpc);
	if (!err) {
		homa_rpc_hold(rpc);
		err = homa_tx_start(rpc, message, &route, rpc->birth);
		if (err)
			homa_rpc_end(rpc);
	}
	spin_unlock(&rpc->lock);
	if (err)
		return homa_error(hsk, err, "cannot start the RPC");
	if (likely(known))
		homa_tx_push(rpc, &route, rpc->birth);
	else if (!held_back)
		homa_tx_greet(rpc);
	else if (rpc->tx.ack.id)
		send_ack_alone(rpc);
	return 0;
}

static int send_request(struct homa_sock *hsk, struct homa_flow *flow,
			const struct homa_sendmsg_args *args,
			struct homa_sendmsg_args __user *uargs,
			struct homa_message *message)
{
	struct homa_rpc *rpc;
	int err;

	choose_way(hsk, flow);
	rpc = create_request(hsk, flow);
	if (IS_ERR(rpc))
		return PTR_ERR(rpc);
	homa_once_address(rpc);
	rpc->cookie = args->completion_cookie;
	rpc->private = args->flags & HOMA_SENDMSG_PRIVATE;
	rpc->flow.ecn = READ_ONCE(rpc->peer->version);

	/* Before another thread can possibly receive the response. */
	if (put_user(rpc->key.id, &uargs->id)) {
		err = homa_error(hsk, -EFAULT, "cannot write msg_control");
	} else {
		local_bh_disable();
		rcu_read_lock();
		err = launch(rpc, message);
		rcu_read_unlock();
		local_bh_enable();
		/* So that the same arguments make a request next time too. */
		if (err && clear_user(&uargs->id, sizeof(uargs->id)))
			err = -EFAULT;
	}
	homa_rpc_put(rpc);
	return err;
}

/* Returns 1 for a request that is ready for its reply, and 0 if it has gone. */
static int check_answerable(const struct homa_rpc *rpc)
{
	if (rpc->ended)
		return 0;
	if (!rpc->rx.delivered)
		return homa_error(rpc->hsk, -EINVAL, "that request is unread");
	if (rpc->tx.message.length)
		return homa_error(rpc->hsk, -EINVAL, "that request is answered");
	return 1;
}

/* Returns 1 if the RPC took the message. */
static int launch_reply(struct homa_rpc *rpc, struct homa_message *message)
{
	struct homa_route route, *way = &route;
	u16 label = homa_steady_label(rpc);
	u64 now = ktime_get_ns();
	int ret;

	if (homa_route_get(&route, rpc->hsk, &rpc->flow, label, NULL))
		way = NULL;
	spin_lock(&rpc->lock);
	ret = check_answerable(rpc);
	if (ret > 0)
		ret = homa_tx_start(rpc, message, way, now) ?: 1;
	spin_unlock(&rpc->lock);
	if (ret > 0)
		homa_tx_push(rpc, way, now);
	return ret;
}

/* A client may give up at any time, so a reply to nothing is no error. */
static int send_reply(struct homa_sock *hsk, const struct homa_flow *flow, u64 id,
		      struct msghdr *msg, u32 length)
{
	struct homa_message message;
	struct homa_rpc *rpc;
	int ret;

	rpc = homa_rpc_get(hsk, id, &flow->daddr);
	if (!rpc)
		return 0;
	spin_lock_bh(&rpc->lock);
	ret = homa_is_client(rpc) ? homa_error(hsk, -EINVAL, "not a request") :
				    check_answerable(rpc);
	spin_unlock_bh(&rpc->lock);
	if (ret <= 0)
		goto out;
	ret = take_message(hsk, msg, length, &message);
	if (ret)
		goto out;

	local_bh_disable();
	rcu_read_lock();
	ret = launch_reply(rpc, &message);
	rcu_read_unlock();
	local_bh_enable();
	if (ret <= 0)
		drop_message(hsk, &message);
out:
	homa_rpc_put(rpc);
	return min(ret, 0);
}

int homa_sendmsg(struct socket *sock, struct msghdr *msg, size_t length)
{
	struct homa_sock *hsk = homa_sk(sock->sk);
	struct homa_sendmsg_args args;
	struct homa_message message;
	struct homa_flow flow = {};
	int err;

	err = homa_address_read(hsk, msg->msg_name, msg->msg_namelen, &flow) ?:
	      read_args(hsk, msg, length, &args);
	if (err)
		return err;
	if (args.id)
		return send_reply(hsk, &flow, args.id, msg, length);
	if (READ_ONCE(hsk->shut_down))
		return homa_error(hsk, -ESHUTDOWN, "the socket is shut down");

	err = take_message(hsk, msg, length, &message);
	if (err)
		return err;
	err = send_request(hsk, &flow, &args, msg->msg_control_user, &message);
	if (err)
		drop_message(hsk, &message);
	return err;
}
