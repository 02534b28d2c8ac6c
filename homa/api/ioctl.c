// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The HOMAIOC requests. */
#include <linux/compat.h>
#include <linux/sockios.h>
#include <net/inet_common.h>

#include "../rpc/cancel.h"
#include "../rpc/loan.h"
#include "../rpc/table.h"
#include "../rpc/transmit.h"
#include "api.h"
#include "reader.h"

/* The fields are too narrow for the largest messages. */
static s32 narrow(u64 bytes)
{
	return min_t(u64, bytes, S32_MAX);
}

static void describe_rpc(struct homa_rpc *rpc, struct homa_rpc_info *info)
{
	const struct homa_tx *tx = &rpc->tx;
	const struct homa_rx *rx = &rpc->rx;
	const struct homa_gap *gap;

	lockdep_assert_held(&rpc->lock);
	info->id = rpc->key.id;
	homa_address_write(rpc, &info->peer);
	info->completion_cookie = rpc->cookie;
	info->tx_length = narrow(tx->source.length) ?: -1;
	info->tx_sent = narrow(tx->sent);
	info->tx_granted = narrow(tx->granted);
	info->tx_prio = tx->priority;
	info->rx_length = narrow(rx->sink.length) ?: -1;
	info->rx_remaining = narrow(rx->sink.length - rx->sink.received);
	info->rx_gaps = rx->sink.ranges.num_gaps;
	homa_for_each_gap(gap, &rx->sink.ranges)
		info->rx_gap_bytes += gap->end - gap->start;
	info->rx_granted = narrow(rx->expected.granted);
	if (rpc->private)
		info->flags |= HOMA_RPC_PRIVATE;
	if (rx->sink.state == HOMA_SINK_STALLED)
		info->flags |= HOMA_RPC_BUF_STALL;
	if (rx->sink.queued_truesize || rx->sink.copying)
		info->flags |= HOMA_RPC_RX_COPY;
	else if (homa_sink_complete(&rx->sink) && !homa_rpc_was_read(rpc) && !rpc->error)
		info->flags |= HOMA_RPC_RX_READY;
}

/* Describe up to @room RPCs, and correct *@total if some have gone. */
static int copy_rpcs(struct homa_sock *hsk, void __user *dest, u32 room,
		     u32 *total)
{
	struct homa_rpc_info *infos;
	struct homa_rpc *rpc;
	u32 count = 0;
	int err = 0;

	infos = kvcalloc(room, sizeof(*infos), GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!infos)
		return -ENOMEM;
	mutex_lock(&hsk->name_lock);
	rcu_read_lock();
	list_for_each_entry_rcu(rpc, &hsk->rpcs, node) {
		if (count == room)
			break;
		spin_lock_bh(&rpc->lock);
		if (rpc->state != HOMA_STATE_ENDED)
			describe_rpc(rpc, &infos[count++]);
		spin_unlock_bh(&rpc->lock);
	}
	rcu_read_unlock();
	mutex_unlock(&hsk->name_lock);
	if (count < room)
		*total = count;
	if (copy_to_user(dest, infos, array_size(count, sizeof(*infos))))
		err = -EFAULT;
	kvfree(infos);
	return err;
}

static int get_info(struct homa_sock *hsk, struct homa_info __user *uinfo)
{
	struct homa_info info;
	u64 room;
	int err;

	if (copy_from_user(&info, uinfo, sizeof(info)))
		return -EFAULT;
	if (READ_ONCE(hsk->shut_down))
		return -ESHUTDOWN;
	spin_lock_bh(&hsk->lock);
	info.bpool_avail_bytes = homa_pool_room(hsk->inbox.pool);
	info.num_rpcs = hsk->num_rpcs;
	spin_unlock_bh(&hsk->lock);
	info.port = READ_ONCE(hsk->port);
	strscpy_pad(info.error_msg, READ_ONCE(hsk->last_error) ?: "",
		    sizeof(info.error_msg));

	room = div_u64(info.rpc_info_length, sizeof(struct homa_rpc_info));
	if (info.rpc_info && room) {
		err = copy_rpcs(hsk, u64_to_user_ptr(info.rpc_info),
				min_t(u64, room, info.num_rpcs), &info.num_rpcs);
		if (err)
			return err;
	}
	return copy_to_user(uinfo, &info, sizeof(info)) ? -EFAULT : 0;
}

static void abort_rpc(struct homa_rpc *rpc, int error)
{
	struct homa_actions actions = {};

	homa_sending_begin();
	spin_lock(&rpc->lock);
	homa_rpc_abort(rpc, -error, &actions);
	spin_unlock(&rpc->lock);
	homa_rpc_act(rpc, &actions, ktime_get_ns());
	homa_sending_end();
}

static void abort_all(struct homa_sock *hsk, int error)
{
	struct homa_rpc *rpc;

	mutex_lock(&hsk->name_lock);
	rcu_read_lock();
	list_for_each_entry_rcu(rpc, &hsk->rpcs, node)
		if (homa_is_client(rpc))
			abort_rpc(rpc, error);
	rcu_read_unlock();
	mutex_unlock(&hsk->name_lock);
}

static int abort_rpcs(struct homa_sock *hsk, const void __user *uargs)
{
	struct homa_abort_args args;
	struct homa_rpc *rpc = NULL;

	if (copy_from_user(&args, uargs, sizeof(args)))
		return -EFAULT;
	/* Higher values mean things to the kernel, such as "restart the call". */
	if (args._pad1 || args._pad2[0] || args._pad2[1] ||
	    args.error >= ERESTARTSYS)
		return homa_error(hsk, -EINVAL, "bad errno or padding");
	if (!args.id) {
		abort_all(hsk, args.error);
		return 0;
	}
	if (!homa_is_server_id(args.id))
		rpc = homa_rpc_get(hsk, args.id, NULL);
	if (!rpc)
		return homa_error(hsk, -EINVAL, "no such client RPC");
	abort_rpc(rpc, args.error);
	homa_rpc_put(rpc);
	return 0;
}

/* With no *@buffer, this refuses the message. */
static int decide(struct homa_rpc *rpc, struct homa_buffer **buffer, u64 cookie)
{
	struct homa_actions actions = {};
	int err = 0;

	homa_sending_begin();
	spin_lock(&rpc->lock);
	if (rpc->owner.process ? !homa_owner_is_current(&rpc->owner) :
				 homa_rpc_live(rpc) && !homa_rpc_was_read(rpc))
		err = homa_error(rpc->hsk, -EINVAL, "that message was not offered to this process");
	else if (*buffer)
		err = homa_rpc_accept(rpc, buffer, cookie, &actions);
	else
		homa_rpc_refuse(rpc, &actions);
	spin_unlock(&rpc->lock);
	homa_rpc_act(rpc, &actions, ktime_get_ns());
	homa_sending_end();
	return err;
}

static int accept_offer(struct homa_sock *hsk, const void __user *uargs)
{
	struct homa_buffer *buffer = NULL;
	struct homa_accept_args args;
	struct homa_flow flow;
	struct homa_rpc *rpc;
	int err;

	if (copy_from_user(&args, uargs, sizeof(args)))
		return -EFAULT;
	err = homa_address_read(hsk, &args.peer, sizeof(args.peer), &flow);
	if (err)
		return err;
	if (args.into_count)
		buffer = homa_buffer_import(u64_to_user_ptr(args.into), args.into_count);
	if (IS_ERR(buffer))
		return homa_error(hsk, PTR_ERR(buffer), "cannot use that buffer");
	rpc = homa_rpc_get(hsk, args.id, &flow.daddr);
	if (rpc) {
		err = decide(rpc, &buffer, args.completion_cookie);
		homa_rpc_put(rpc);
	} else if (buffer) {
		err = homa_error(hsk, -ECONNRESET, "that RPC has gone");
	}
	kfree(buffer);
	return err;
}

static s64 ask_time_left(struct homa_rpc *rpc)
{
	struct homa_actions actions = {};
	u64 now = ktime_get_ns();
	s64 left;

	homa_sending_begin();
	spin_lock(&rpc->lock);
	left = homa_request_time_left(rpc, now, &actions);
	spin_unlock(&rpc->lock);
	homa_rpc_act(rpc, &actions, now);
	homa_sending_end();
	return left;
}

static int get_time_left(struct homa_sock *hsk, struct homa_time_left_args __user *uargs)
{
	struct homa_time_left_args args;
	struct homa_flow flow;
	struct homa_rpc *rpc;
	s64 left = 0;
	int err;

	if (copy_from_user(&args, uargs, sizeof(args)))
		return -EFAULT;
	if (!homa_is_server_id(args.id) || args.reserved)
		return homa_error(hsk, -EINVAL, "not a request, or a reserved field");
	err = homa_address_read(hsk, &args.peer, sizeof(args.peer), &flow);
	if (err)
		return err;
	rpc = homa_rpc_get(hsk, args.id, &flow.daddr);
	if (rpc) {
		left = ask_time_left(rpc);
		homa_rpc_put(rpc);
	}
	return put_user(left, &uargs->left_ns);
}

static int release_buffers(struct homa_sock *hsk, const void __user *uargs)
{
	struct homa_release_args args;

	if (copy_from_user(&args, uargs, sizeof(args)))
		return -EFAULT;
	if (args.num_bpages > HOMA_MAX_BPAGES || args.reserved)
		return homa_error(hsk, -EINVAL, "bad num_bpages or reserved field");
	return homa_release(hsk, args.bpage_offsets, args.num_bpages);
}

static int own_ioctl(struct homa_sock *hsk, unsigned int cmd, void __user *arg)
{
	switch (cmd) {
	case HOMAIOCEXCHANGE:
		return homa_exchange(hsk, arg);
	case HOMAIOCINFO:
		return get_info(hsk, arg);
	case HOMAIOCABORT:
		return abort_rpcs(hsk, arg);
	case HOMAIOCWAIT:
		return homa_wait_private(hsk, arg);
	case HOMAIOCRELEASE:
		return release_buffers(hsk, arg);
	case HOMAIOCACCEPT:
		return accept_offer(hsk, arg);
	case HOMAIOCRECALL:
		homa_recall(hsk);
		return 0;
	case HOMAIOCTIMELEFT:
		return get_time_left(hsk, arg);
	case HOMAIOCDRAIN:
		homa_drain(hsk);
		return 0;
	case HOMAIOCSIBLING:
		return homa_open_sibling(hsk);
	case HOMAIOCFREEZE:
		return 0;
	}
	return homa_error(hsk, -EINVAL, "unknown ioctl");
}

/* Requests about devices and routes work on any socket. */
int homa_ioctl(struct socket *sock, unsigned int cmd, unsigned long arg)
{
	if (_IOC_TYPE(cmd) != SOCK_IOC_TYPE)
		return own_ioctl(homa_sk(sock->sk), cmd, (void __user *)arg);
	if (sock->sk->sk_family != AF_INET)
		return -ENOIOCTLCMD;
	return inet_ioctl(sock, cmd, arg);
}

/* Our structures have the same layout for 32-bit programs. */
int homa_compat_ioctl(struct socket *sock, unsigned int cmd, unsigned long arg)
{
	if (_IOC_TYPE(cmd) == SOCK_IOC_TYPE)
		return -ENOIOCTLCMD;
	return own_ioctl(homa_sk(sock->sk), cmd, compat_ptr(arg));
}
