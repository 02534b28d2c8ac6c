// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/module.h>
#include <net/ipv6.h>

#include "rpc.h"

static void homa_write_space(struct sock *sk)
{
	struct socket_wq *wq;

	if (!homa_sock_writable(homa_sk(sk)))
		return;
	rcu_read_lock();
	wq = rcu_dereference(sk->sk_wq);
	if (skwq_has_sleeper(wq))
		wake_up_interruptible_poll(&wq->wait, EPOLLOUT | EPOLLWRNORM);
	sk_wake_async(sk, SOCK_WAKE_IO, POLL_OUT);
	rcu_read_unlock();
}

static struct homa_last_route __percpu *alloc_routes(void)
{
	struct homa_last_route __percpu *routes;
	int cpu;

	routes = alloc_percpu_gfp(struct homa_last_route, GFP_KERNEL_ACCOUNT);
	if (!routes)
		return NULL;
	for_each_possible_cpu(cpu)
		local_lock_init(&per_cpu_ptr(routes, cpu)->lock);
	return routes;
}

static void free_routes(struct homa_last_route __percpu *routes)
{
	int cpu;

	if (!routes)
		return;
	for_each_possible_cpu(cpu)
		dst_release(per_cpu_ptr(routes, cpu)->dst);
	free_percpu(routes);
}

/* With the last reference, in softirq. */
void homa_sock_free(struct homa_sock *hsk)
{
	hrtimer_cancel(&hsk->timer);
	free_routes(hsk->routes);
	kvfree(hsk->pool);
	homa_account_put(hsk->account);
}

/* The table already has the socket at @port. */
static void take_port(struct homa_sock *hsk, u16 port)
{
	WRITE_ONCE(hsk->port, port);
	rcu_assign_pointer(hsk->hn->port_hints[homa_port_slot(port)], hsk);
}

/* At worst this clears the hint of another socket, which does without. */
static void release_port(struct homa_sock *hsk)
{
	unsigned int slot = homa_port_slot(hsk->port);
	struct homa_net *hn = hsk->hn;

	if (rcu_access_pointer(hn->port_hints[slot]) == hsk)
		RCU_INIT_POINTER(hn->port_hints[slot], NULL);
	xa_erase(&hn->ports, hsk->port);
}

/* Even on failure, homa_sock_stop() and homa_sock_free() follow. */
int homa_sock_init(struct homa_sock *hsk)
{
	struct sock *sk = &hsk->inet.sk;
	struct homa_net *hn = homa_net(sock_net(sk));
	u32 port;
	int err;

	hsk->hn = hn;
	atomic_set(&hsk->holds_module, 1);	/* from sk_alloc() */
	mutex_init(&hsk->name_lock);
	xa_init(&hsk->borrowers);
	spin_lock_init(&hsk->lock);
	INIT_LIST_HEAD(&hsk->rpcs);
	INIT_LIST_HEAD(&hsk->ready);
	INIT_LIST_HEAD(&hsk->partial);
	timerqueue_init_head(&hsk->alarms);
	homa_hrtimer_setup(&hsk->timer, homa_timer_expired, HRTIMER_MODE_ABS_SOFT);
	hsk->timer_expires = U64_MAX;

	sk->sk_write_space = homa_write_space;
	sk->sk_sndbuf = homa_setting(hn, wmem_max);
	/* Send memory is freed by the end of an RPC, not by that of an skb. */
	sock_set_flag(sk, SOCK_USE_WRITE_QUEUE);

	hsk->routes = alloc_routes();
	hsk->account = homa_account_get(sk);
	if (!hsk->routes || !hsk->account)
		return -ENOMEM;
	err = xa_alloc_cyclic(&hn->ports, &port, hsk,
			      XA_LIMIT(HOMA_MIN_DEFAULT_PORT, U16_MAX),
			      &hn->next_port, GFP_KERNEL);
	if (err < 0)
		return err == -EBUSY ? -EADDRNOTAVAIL : err;
	take_port(hsk, port);
	homa_sock_publish_name(hsk);
	return 0;
}

/* Under name_lock. Free the port, and take no more RPCs. May be repeated. */
void homa_sock_stop(struct homa_sock *hsk)
{
	if (!hsk->shut_down && hsk->port)
		release_port(hsk);
	spin_lock_bh(&hsk->lock);
	WRITE_ONCE(hsk->shut_down, true);
	spin_unlock_bh(&hsk->lock);
}

/* A closed socket holds the module only while it has skbs; see close.c. Returns
 * false if the module is already being unloaded.
 */
bool homa_sock_hold_module(struct homa_sock *hsk)
{
	if (atomic_read(&hsk->holds_module))
		return true;
	if (!try_module_get(THIS_MODULE))
		return false;
	if (atomic_xchg(&hsk->holds_module, 1))
		module_put(THIS_MODULE);
	return true;
}

void homa_sock_release_module(struct homa_sock *hsk)
{
	if (atomic_xchg(&hsk->holds_module, 0))
		module_put(THIS_MODULE);
}

/* Show our name to getsockname() and to BPF programs. */
void homa_sock_publish_name(struct homa_sock *hsk)
{
	struct inet_sock *inet = &hsk->inet;

	inet->inet_num = hsk->port;
	inet->inet_sport = htons(hsk->port);
	inet->inet_saddr = ipv6_addr_v4mapped(&hsk->addr) ?
			   hsk->addr.s6_addr32[3] : 0;
	inet->inet_rcv_saddr = inet->inet_saddr;
#if IS_ENABLED(CONFIG_IPV6)
	if (inet->sk.sk_family == AF_INET6) {
		inet->sk.sk_v6_rcv_saddr = hsk->addr;
		inet->pinet6->saddr = hsk->addr;
	}
#endif
}

/* Under name_lock. A @port of 0 keeps the current one. */
int homa_sock_rename(struct homa_sock *hsk, const struct in6_addr *addr,
		     u16 port)
{
	int err;

	if (hsk->shut_down)
		return -ESHUTDOWN;
	if (port >= HOMA_MIN_DEFAULT_PORT)
		return -EINVAL;
	if (port && port != hsk->port) {
		err = xa_insert(&hsk->hn->ports, port, hsk, GFP_KERNEL);
		if (err)
			return err == -EBUSY ? -EADDRINUSE : err;
		release_port(hsk);
		take_port(hsk, port);
	}
	if (port)
		WRITE_ONCE(hsk->is_server, true);
	hsk->addr = *addr;
	return 0;
}

bool homa_sock_charge_memcg(struct homa_sock *hsk, u32 bytes)
{
	struct sock *sk = &hsk->inet.sk;
	bool charged;

	spin_lock_bh(&hsk->lock);
	charged = sk_wmem_schedule(sk, bytes);
	if (charged)
		sk_mem_charge(sk, bytes);
	spin_unlock_bh(&hsk->lock);
	return charged;
}

void homa_sock_uncharge_memcg(struct homa_sock *hsk, u32 bytes)
{
	spin_lock_bh(&hsk->lock);
	sk_mem_uncharge(&hsk->inet.sk, bytes);
	spin_unlock_bh(&hsk->lock);
}

/* An outgoing message keeps its RPC alive, so that counts against SO_SNDBUF. Returns
 * false if the user has its share of the host.
 */
bool homa_sock_charge_send(struct homa_sock *hsk, u32 length)
{
	long bytes = length + sizeof(struct homa_rpc);
	long after = atomic_long_add_return(bytes, &hsk->send_bytes);

	homa_account_follow(hsk->account, HOMA_MESSAGES, after - bytes, after);
	if (after < HOMA_ACCOUNT_UNIT || homa_account_is_within(hsk->account, HOMA_MESSAGES))
		return true;
	homa_sock_uncharge_send(hsk, length);
	return false;
}

void homa_sock_uncharge_send(struct homa_sock *hsk, u32 length)
{
	long bytes = length + sizeof(struct homa_rpc);
	long before = atomic_long_fetch_sub(bytes, &hsk->send_bytes);

	homa_account_follow(hsk->account, HOMA_MESSAGES, before, before - bytes);
	if (before >= READ_ONCE(hsk->inet.sk.sk_sndbuf))
		homa_write_space(&hsk->inet.sk);
}

/* Packets that are not yet in the pool, and the RPCs of unread requests. */
void homa_sock_add_unread(struct homa_sock *hsk, int bytes)
{
	int after = atomic_add_return(bytes, &hsk->inet.sk.sk_rmem_alloc);

	homa_account_follow(hsk->account, HOMA_UNREAD, after - bytes, after);
}

static enum homa_pressure pressure_of(long used, long limit)
{
	if (used < limit / 2)
		return HOMA_PRESSURE_NONE;
	if (used < limit - limit / 4)
		return HOMA_PRESSURE_HIGH;
	if (used < limit - limit / 8)
		return HOMA_PRESSURE_SEVERE;
	return used < limit ? HOMA_PRESSURE_CRITICAL : HOMA_PRESSURE_FULL;
}

/* @slack is added to SO_RCVBUF. Against the other limits the socket counts beside its
 * user, so that it leaves room for that user's other sockets.
 */
enum homa_pressure homa_sock_pressure(const struct homa_sock *hsk, u32 slack)
{
	long unread = sk_rmem_alloc_get(&hsk->inet.sk);
	enum homa_pressure own, shared;

	own = pressure_of(unread, min_t(u32, READ_ONCE(hsk->inet.sk.sk_rcvbuf), SZ_1G) + slack);
	if (unread < HOMA_ACCOUNT_UNIT)
		return own;
	shared = pressure_of(unread + homa_account_used(hsk->account, HOMA_UNREAD),
			     homa_account_room(hsk->account, HOMA_UNREAD));
	return max(own, shared);
}
