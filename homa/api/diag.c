// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The generic netlink family of <linux/homa_netlink.h>. */
#include <linux/module.h>
#include <linux/rhashtable.h>

#include "../rpc/port.h"
#include "../rpc/way.h"
#include "api.h"
#include "netlink.h"

/* In netlink_callback.args: where a dump resumes, and who reads it */
enum { CURSOR_PORT, CURSOR_INDEX, CURSOR_WALK, READER_IS_ADMIN, READER_TENANT };

/* A tenant that shares a namespace sees only its own sockets and RPCs. The rest is everyone's. */
static u64 reader_tenant(struct netlink_callback *cb)
{
	struct homa_net *hn = homa_net(sock_net(cb->skb->sk));

	if (netlink_net_capable(cb->skb, CAP_NET_ADMIN))
		return 0;
	return homa_policy_confines(hn, hn, homa_cgroup_of(NETLINK_CB(cb->skb).sk));
}

static int start_own(struct netlink_callback *cb)
{
	cb->args[READER_TENANT] = reader_tenant(cb);
	return 0;
}

static int start_shared(struct netlink_callback *cb)
{
	return reader_tenant(cb) ? -EPERM : 0;
}

static bool may_see(struct netlink_callback *cb, const struct homa_sock *hsk)
{
	const struct homa_rule *rule = homa_outlet_rule(&hsk->outlet);

	return !cb->args[READER_TENANT] ||
	       (rule && (long)rule->tenant->serial == cb->args[READER_TENANT]);
}

static int start_walk(struct netlink_callback *cb, struct rhashtable *table)
{
	struct rhashtable_iter *walk = kmalloc(sizeof(*walk), GFP_KERNEL);

	if (!walk)
		return -ENOMEM;
	rhashtable_walk_enter(table, walk);
	cb->args[CURSOR_WALK] = (long)walk;
	return 0;
}

/* Returns true if there is more. If the table changes size meanwhile, the walk
 * starts again and repeats some.
 */
static bool dump_walk(struct sk_buff *skb, struct netlink_callback *cb, homa_put_fn *put)
{
	struct rhashtable_iter *walk = (void *)cb->args[CURSOR_WALK];
	void *object;

	rhashtable_walk_start(walk);
	for (object = rhashtable_walk_peek(walk); object;
	     object = rhashtable_walk_next(walk))
		if (!IS_ERR(object) && put(skb, cb, object))
			break;
	rhashtable_walk_stop(walk);
	return object;
}

static int end_walk(struct netlink_callback *cb)
{
	struct rhashtable_iter *walk = (void *)cb->args[CURSOR_WALK];

	rhashtable_walk_exit(walk);
	kfree(walk);
	return 0;
}

static int put_u64(struct sk_buff *skb, int type, u64 value)
{
	return nla_put_u64_64bit(skb, type, value, HOMA_A_PAD);
}

/* @loss may be NULL. */
static bool put_traffic(struct sk_buff *skb, const struct homa_traffic *traffic,
			const struct homa_traffic *loss)
{
	return put_u64(skb, HOMA_A_SENT_BYTES, atomic64_read(&traffic->out)) ||
	       put_u64(skb, HOMA_A_RECEIVED_BYTES, atomic64_read(&traffic->in)) ||
	       put_u64(skb, HOMA_A_RESENT_BYTES, loss ? atomic64_read(&loss->out) : 0) ||
	       put_u64(skb, HOMA_A_REPAIRED_BYTES, loss ? atomic64_read(&loss->in) : 0);
}

static bool put_socket(struct sk_buff *skb, struct netlink_callback *cb,
		       void *object)
{
	struct user_namespace *user_ns = sk_user_ns(NETLINK_CB(cb->skb).sk);
	struct homa_sock *hsk = object;
	struct sock *sk = &hsk->inet.sk;
	u32 uid = from_kuid_munged(user_ns, READ_ONCE(sk->sk_uid));
	u64 inode = sock_i_ino(sk);
	bool full;

	spin_lock_bh(&hsk->lock);
	full = nla_put_u8(skb, HOMA_A_FAMILY, sk->sk_family) ||
	       nla_put_in6_addr(skb, HOMA_A_LOCAL_ADDR, &hsk->addr) ||
	       nla_put_u16(skb, HOMA_A_LOCAL_PORT, READ_ONCE(hsk->port)) ||
	       put_u64(skb, HOMA_A_INODE, inode) ||
	       nla_put_u32(skb, HOMA_A_UID, uid) ||
	       (READ_ONCE(hsk->is_server) && nla_put_flag(skb, HOMA_A_SERVER)) ||
	       (hsk->draining && nla_put_flag(skb, HOMA_A_DRAINING)) ||
	       put_u64(skb, HOMA_A_POOL_BYTES, homa_pool_size(hsk->inbox.pool)) ||
	       put_u64(skb, HOMA_A_POOL_FREE, homa_pool_room(hsk->inbox.pool)) ||
	       nla_put_u32(skb, HOMA_A_POOL_WAITERS, hsk->inbox.num_stalled) ||
	       nla_put_u32(skb, HOMA_A_SEND_BYTES,
			   atomic_long_read(&hsk->charges.send_bytes)) ||
	       nla_put_u32(skb, HOMA_A_SEND_LIMIT, READ_ONCE(sk->sk_sndbuf)) ||
	       nla_put_u32(skb, HOMA_A_RPCS, hsk->num_rpcs);
	spin_unlock_bh(&hsk->lock);
	return full || put_traffic(skb, &hsk->traffic, &hsk->loss);
}

/* Returns true if there is more. */
static bool dump_port(struct sk_buff *skb, struct netlink_callback *cb, struct homa_port *port)
{
	u32 i = cb->args[CURSOR_INDEX];
	struct homa_sock *hsk;

	while ((hsk = homa_port_next(port, &i))) {
		if (may_see(cb, hsk) && homa_put_message(skb, cb, put_socket, hsk))
			return true;
		cb->args[CURSOR_INDEX] = i;
	}
	return false;
}

static int dump_sockets(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct homa_net *hn = homa_net(sock_net(skb->sk));
	struct homa_port *port;
	unsigned long number;

	rcu_read_lock();
	xa_for_each_start(&hn->ports, number, port, cb->args[CURSOR_PORT]) {
		if (number != cb->args[CURSOR_PORT])
			cb->args[CURSOR_INDEX] = 0;
		cb->args[CURSOR_PORT] = number;
		if (dump_port(skb, cb, port))
			break;
	}
	rcu_read_unlock();
	return skb->len;
}

/* These attributes have 32 bits, so they stop at 4 GiB. */
static int put_bytes(struct sk_buff *skb, int type, u64 bytes)
{
	return nla_put_u32(skb, type, min_t(u64, bytes, U32_MAX));
}

static bool put_progress(struct sk_buff *skb, const struct homa_rpc *rpc)
{
	const struct homa_tx *tx = &rpc->tx;
	const struct homa_rx *rx = &rpc->rx;

	lockdep_assert_held(&rpc->lock);
	if (tx->source.length &&
	    (put_bytes(skb, HOMA_A_TX_LENGTH, tx->source.length) ||
	     put_bytes(skb, HOMA_A_TX_SENT, tx->sent) ||
	     put_bytes(skb, HOMA_A_TX_GRANTED, tx->granted)))
		return true;
	if (rx->sink.length &&
	    (put_bytes(skb, HOMA_A_RX_LENGTH, rx->sink.length) ||
	     put_bytes(skb, HOMA_A_RX_RECEIVED, rx->sink.received) ||
	     put_bytes(skb, HOMA_A_RX_GRANTED, rx->expected.granted)))
		return true;
	return nla_put_u8(skb, HOMA_A_WAITING_FOR, homa_rpc_waits_for(rpc));
}

/* An id is all that it takes to forge a response, so it is private. */
static bool may_see_ids(struct netlink_callback *cb, const struct sock *sk)
{
	return cb->args[READER_IS_ADMIN] ||
	       uid_eq(NETLINK_CB(cb->skb).sk->sk_uid, READ_ONCE(sk->sk_uid));
}

static bool put_rpc(struct sk_buff *skb, struct netlink_callback *cb,
		    void *object)
{
	struct homa_rpc *rpc = object;
	struct sock *sk = &rpc->hsk->inet.sk;
	bool full;

	spin_lock_bh(&rpc->lock);
	full = put_progress(skb, rpc);
	spin_unlock_bh(&rpc->lock);
	return full ||
	       nla_put_in6_addr(skb, HOMA_A_LOCAL_ADDR, &rpc->flow.saddr) ||
	       nla_put_u16(skb, HOMA_A_LOCAL_PORT, rpc->flow.sport) ||
	       put_u64(skb, HOMA_A_INODE, sock_i_ino(sk)) ||
	       nla_put_in6_addr(skb, HOMA_A_PEER_ADDR, &rpc->flow.daddr) ||
	       nla_put_u16(skb, HOMA_A_PEER_PORT, rpc->flow.dport) ||
	       (!homa_is_client(rpc) && nla_put_flag(skb, HOMA_A_SERVER)) ||
	       (may_see_ids(cb, sk) && put_u64(skb, HOMA_A_ID, rpc->key.id)) ||
	       put_u64(skb, HOMA_A_AGE_US,
		       div_u64(ktime_get_ns() - rpc->birth, NSEC_PER_USEC));
}

static bool dump_rpc(struct sk_buff *skb, struct netlink_callback *cb, void *object)
{
	struct homa_rpc *rpc = object;

	return may_see(cb, rpc->hsk) && homa_put_message(skb, cb, put_rpc, rpc);
}

static int start_rpcs(struct netlink_callback *cb)
{
	start_own(cb);
	cb->args[READER_IS_ADMIN] = netlink_net_capable(cb->skb, CAP_NET_ADMIN);
	return start_walk(cb, &homa_net(sock_net(cb->skb->sk))->rpcs[0].table);
}

static int dump_rpcs(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct rhashtable_iter *walk = (void *)cb->args[CURSOR_WALK];
	struct homa_net *hn = homa_net(sock_net(skb->sk));

	while (!dump_walk(skb, cb, dump_rpc) && cb->args[CURSOR_INDEX] + 1 < HOMA_RPC_TABLES) {
		rhashtable_walk_exit(walk);
		rhashtable_walk_enter(&hn->rpcs[++cb->args[CURSOR_INDEX]].table, walk);
	}
	return skb->len;
}

static bool put_peer(struct sk_buff *skb, struct netlink_callback *cb,
		     void *object)
{
	struct homa_peer *peer = object;
	u64 last_used = READ_ONCE(peer->last_used);
	u64 idle_ms = div_u64(ktime_get_ns() - last_used, NSEC_PER_MSEC);
	u32 rtt = READ_ONCE(peer->delays.network.smoothed);
	struct homa_trouble *trouble = READ_ONCE(peer->trouble);
	u8 version = READ_ONCE(peer->version);
	u16 mtu = homa_peer_mtu(peer);

	return nla_put_in6_addr(skb, HOMA_A_PEER_ADDR, &peer->addr) ||
	       (rtt && nla_put_u32(skb, HOMA_A_RTT_NS, rtt)) ||
	       (version != HOMA_VERSION_UNKNOWN &&
		nla_put_u8(skb, HOMA_A_VERSION, version)) ||
	       nla_put_u32(skb, HOMA_A_IDLE_MS, min_t(u64, idle_ms, U32_MAX)) ||
	       (mtu && nla_put_u32(skb, HOMA_A_PATH_MTU, mtu)) ||
	       (homa_peer_is_translated(homa_net(sock_net(skb->sk)), peer) &&
		nla_put_flag(skb, HOMA_A_TRANSLATED)) ||
	       put_traffic(skb, &peer->traffic, trouble ? &trouble->loss : NULL);
}

static bool dump_peer(struct sk_buff *skb, struct netlink_callback *cb, void *peer)
{
	return homa_put_message(skb, cb, put_peer, peer);
}

static int start_peers(struct netlink_callback *cb)
{
	return start_shared(cb) ?: start_walk(cb, &homa_net(sock_net(cb->skb->sk))->peers);
}

static int dump_peers(struct sk_buff *skb, struct netlink_callback *cb)
{
	dump_walk(skb, cb, dump_peer);
	return skb->len;
}

static bool put_counter(struct sk_buff *skb, struct netlink_callback *cb,
			void *hn)
{
	enum homa_counter counter = cb->args[CURSOR_INDEX];

	return nla_put_string(skb, HOMA_A_NAME, homa_counter_name(counter)) ||
	       put_u64(skb, HOMA_A_VALUE, homa_counter_sum(hn, counter));
}

static bool put_histogram(struct sk_buff *skb, struct netlink_callback *cb, void *hn)
{
	u8 which = cb->args[CURSOR_INDEX];
	struct homa_histogram total;

	homa_histogram_sum(hn, which, &total);
	return nla_put_string(skb, HOMA_A_NAME, homa_histogram_name(which)) ||
	       put_u64(skb, HOMA_A_VALUE, total.sum) ||
	       nla_put_64bit(skb, HOMA_A_BUCKETS, sizeof(total.buckets), total.buckets, HOMA_A_PAD);
}

static int dump_metrics(struct sk_buff *skb, struct netlink_callback *cb, homa_put_fn *put,
			long count)
{
	while (cb->args[CURSOR_INDEX] < count &&
	       !homa_put_message(skb, cb, put, homa_net(sock_net(skb->sk))))
		cb->args[CURSOR_INDEX]++;
	return skb->len;
}

static int dump_counters(struct sk_buff *skb, struct netlink_callback *cb)
{
	return dump_metrics(skb, cb, put_counter, HOMA_NUM_COUNTERS);
}

static int dump_histograms(struct sk_buff *skb, struct netlink_callback *cb)
{
	return dump_metrics(skb, cb, put_histogram, HOMA_NUM_HISTOGRAMS);
}

static const struct genl_ops homa_commands[] = {
	{ .cmd = HOMA_CMD_GET_SOCKETS, .dumpit = dump_sockets, .start = start_own },
	{ .cmd = HOMA_CMD_GET_RPCS, .dumpit = dump_rpcs,
	  .start = start_rpcs, .done = end_walk },
	{ .cmd = HOMA_CMD_GET_PEERS, .dumpit = dump_peers,
	  .start = start_peers, .done = end_walk },
	{ .cmd = HOMA_CMD_GET_COUNTERS, .dumpit = dump_counters, .start = start_shared },
	{ .cmd = HOMA_CMD_GET_HISTOGRAMS, .dumpit = dump_histograms, .start = start_shared },
	{ .cmd = HOMA_CMD_GET_TENANTS, .dumpit = homa_dump_tenants, .flags = GENL_ADMIN_PERM },
	{ .cmd = HOMA_CMD_SET_TENANTS, .doit = homa_change_tenants, .flags = GENL_ADMIN_PERM,
	  .policy = homa_set_tenants_attrs, .maxattr = HOMA_A_REPLACE },
	{ .cmd = HOMA_CMD_DEL_TENANT, .doit = homa_change_tenants, .flags = GENL_ADMIN_PERM,
	  .policy = homa_del_tenant_attrs, .maxattr = HOMA_A_NAME },
};

static struct genl_family homa_family __ro_after_init = {
	.name = HOMA_GENL_NAME,
	.version = HOMA_GENL_VERSION,
	.module = THIS_MODULE,
	.netnsok = true,
	.parallel_ops = true,
	.ops = homa_commands,
	.n_ops = ARRAY_SIZE(homa_commands),
};

int homa_diag_start(void)
{
	return genl_register_family(&homa_family);
}

void homa_diag_stop(void)
{
	genl_unregister_family(&homa_family);
}
