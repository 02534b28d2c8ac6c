// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/jhash.h>

#include "port.h"
#include "table.h"

/* Each new request looks at all the sockets of its port. */
#define HOMA_MAX_PORT_SOCKS	1024

/* Returns the next socket from place *@i on, and moves past it. @port may be NULL. */
struct homa_sock *homa_port_next(const struct homa_port *port, u32 *i)
{
	struct homa_sock *hsk = NULL;

	while (!hsk && port && *i < port->size)
		hsk = READ_ONCE(port->socks[(*i)++]);
	return hsk;
}

/* Returns the sockets of @old, which may be NULL, and @hsk. */
static struct homa_port *port_with(const struct homa_port *old, struct homa_sock *hsk)
{
	struct homa_sock *other;
	struct homa_port *port;
	u32 i = 0;

	port = kzalloc(struct_size(port, socks, (old ? old->size : 0) + 1), GFP_KERNEL_ACCOUNT);
	if (!port)
		return NULL;
	while ((other = homa_port_next(old, &i)))
		port->socks[port->size++] = other;
	port->socks[port->size++] = hsk;
	return port;
}

/* Give a new socket a port of its own. */
int homa_port_assign(struct homa_sock *hsk)
{
	struct homa_port *port = port_with(NULL, hsk);
	struct homa_net *hn = hsk->hn;
	u32 number;
	int err;

	if (!port)
		return -ENOMEM;
	mutex_lock(&hn->ports_lock);
	err = xa_alloc_cyclic(&hn->ports, &number, port, XA_LIMIT(HOMA_MIN_DEFAULT_PORT, U16_MAX),
			      &hn->next_port, GFP_KERNEL);
	mutex_unlock(&hn->ports_lock);
	if (err < 0) {
		kfree(port);
		return err == -EBUSY ? -EADDRNOTAVAIL : err;
	}
	WRITE_ONCE(hsk->port, number);
	homa_sock_publish_name(hsk);
	return 0;
}

static void leave_port(struct homa_sock *hsk)
{
	struct homa_port *port = xa_load(&hsk->hn->ports, hsk->port);
	u32 i, others = 0;

	lockdep_assert_held(&hsk->hn->ports_lock);
	for (i = 0; port && i < port->size; i++) {
		if (port->socks[i] == hsk)
			WRITE_ONCE(port->socks[i], NULL);
		others += !!port->socks[i];
	}
	if (port && !others) {
		xa_erase(&hsk->hn->ports, hsk->port);
		kfree_rcu(port, rcu);
	}
}

void homa_port_leave(struct homa_sock *hsk)
{
	mutex_lock(&hsk->hn->ports_lock);
	leave_port(hsk);
	mutex_unlock(&hsk->hn->ports_lock);
}

/* Whether @hsk, if it had the address @addr, would take some packets for @other. */
static bool covers(const struct homa_sock *hsk, const struct in6_addr *addr,
		   const struct in6_addr *other)
{
	if (!ipv6_addr_any(addr))
		return ipv6_addr_equal(addr, other);
	return hsk->inet.sk.sk_family == AF_INET6 || ipv6_addr_any(other) ||
	       ipv6_addr_v4mapped(other);
}

/* These are TCP's rules, with a draining socket in the part of a closed listener. */
static bool clashes(const struct homa_sock *hsk, const struct in6_addr *addr,
		    const struct homa_sock *other)
{
	const struct sock *a = &hsk->inet.sk, *b = &other->inet.sk;
	int device = READ_ONCE(a->sk_bound_dev_if), other_device = READ_ONCE(b->sk_bound_dev_if);

	if (hsk == other || READ_ONCE(other->draining) ||
	    (device && other_device && device != other_device) ||
	    !(covers(hsk, addr, &other->addr) || covers(other, &other->addr, addr)))
		return false;
	return !a->sk_reuseport || !b->sk_reuseport ||
	       !uid_eq(READ_ONCE(a->sk_uid), READ_ONCE(b->sk_uid));
}

static bool is_taken(const struct homa_port *port, const struct homa_sock *hsk,
		     const struct in6_addr *addr, bool invited)
{
	struct homa_sock *other;
	u32 i = 0, count = 0;

	while ((other = homa_port_next(port, &i))) {
		count += other != hsk;
		if (count == HOMA_MAX_PORT_SOCKS || (!invited && clashes(hsk, addr, other)))
			return true;
	}
	return false;
}

static int move_to_port(struct homa_sock *hsk, const struct in6_addr *addr, u16 number,
			bool invited)
{
	struct xarray *ports = &hsk->hn->ports;
	struct homa_port *old = xa_load(ports, number), *port;

	lockdep_assert_held(&hsk->hn->ports_lock);
	if (is_taken(old, hsk, addr, invited))
		return -EADDRINUSE;
	if (number == hsk->port) {
		hsk->addr = *addr;
		return 0;
	}
	port = port_with(old, hsk);
	if (!port || xa_reserve(ports, number, GFP_KERNEL)) {
		kfree(port);
		return -ENOMEM;
	}
	/* Nothing fails from here on, so no packet finds the socket under half of its name. */
	leave_port(hsk);
	hsk->addr = *addr;
	WRITE_ONCE(hsk->port, number);
	xa_store(ports, number, port, GFP_KERNEL);
	if (old)
		kfree_rcu(old, rcu);
	return 0;
}

/* A @number of 0 keeps the current port. */
int homa_port_bind(struct homa_sock *hsk, const struct in6_addr *addr, u16 number)
{
	int err;

	lockdep_assert_held(&hsk->name_lock);
	if (READ_ONCE(hsk->draining))
		return -ESHUTDOWN;
	if (number >= HOMA_MIN_DEFAULT_PORT)
		return -EINVAL;
	mutex_lock(&hsk->hn->ports_lock);
	err = move_to_port(hsk, addr, number ?: hsk->port, false);
	mutex_unlock(&hsk->hn->ports_lock);
	if (!err && number)
		WRITE_ONCE(hsk->is_server, true);
	return err;
}

/* Give a new socket the name of @holder. One that drains may have lost it to another user. */
int homa_port_share(struct homa_sock *hsk, struct homa_sock *holder)
{
	int err = -ESHUTDOWN;

	lockdep_assert_held(&holder->name_lock);
	if (holder->port >= HOMA_MIN_DEFAULT_PORT)
		return -EINVAL;
	mutex_lock(&hsk->hn->ports_lock);
	hsk->inet.sk.sk_bound_dev_if = READ_ONCE(holder->inet.sk.sk_bound_dev_if);
	if (!holder->draining)
		err = move_to_port(hsk, &holder->addr, holder->port, true);
	mutex_unlock(&hsk->hn->ports_lock);
	WRITE_ONCE(hsk->is_server, !err);
	return err;
}

/* The requests that have found no pool behind the socket's name will now go to it. */
void homa_port_has_pool(struct homa_sock *hsk)
{
	struct homa_sock *other;
	struct homa_port *port;
	u32 i = 0;

	if (hsk->port >= HOMA_MIN_DEFAULT_PORT)
		return;
	/* A packet may already have chosen another socket. */
	synchronize_net();
	rcu_read_lock();
	port = xa_load(&hsk->hn->ports, hsk->port);
	while ((other = homa_port_next(port, &i)))
		WRITE_ONCE(other->wanted, false);
	rcu_read_unlock();
}

static bool takes(const struct homa_sock *hsk, const struct homa_inbound *wire)
{
	return (!homa_flow_is_ipv6(&wire->flow) || hsk->inet.sk.sk_family == AF_INET6) &&
	       homa_is_bound_for(hsk, &hsk->addr, wire);
}

#define HOMA_RANK_ROOM	BIT_ULL(32)

/* A server comes first, then the closest match, then one with a pool, then one with room. Among
 * equals the id decides, so that all the packets of a request choose alike.
 */
static u64 best_rank(const struct homa_sock *hsk, bool serves, u64 id)
{
	u64 merit = 8 * serves + 4 * !ipv6_addr_any(&hsk->addr) +
		    2 * !!READ_ONCE(hsk->inet.sk.sk_bound_dev_if) + !!READ_ONCE(hsk->inbox.pool);

	return merit << 33 | HOMA_RANK_ROOM |
	       jhash_2words(lower_32_bits(id), upper_32_bits(id), hsk->salt);
}

/* A request that is held back holds up its client's later ones, so it must find any room. */
static bool has_room(const struct homa_sock *hsk, const struct homa_peer *peer)
{
	return !READ_ONCE(hsk->inbox.num_stalled) && homa_request_within_limits(hsk, peer) &&
	       homa_request_has_memory(hsk);
}

static noinline struct homa_sock *choose_socket(const struct homa_inbound *wire, bool *served)
{
	struct homa_peer *peer = homa_peer_find(wire->hn, &wire->flow.daddr);
	struct homa_sock *hsk, *best = NULL;
	struct homa_port *port;
	u64 highest, score;
	bool serves;
	u32 i;

	do {
		port = xa_load(&wire->hn->ports, wire->pkt.dport);
		*served = false;
		for (i = 0, highest = 0; (hsk = homa_port_next(port, &i));) {
			serves = homa_sock_serves(hsk);
			score = best_rank(hsk, serves, wire->pkt.id);
			if (score >= highest && !has_room(hsk, peer))
				score -= HOMA_RANK_ROOM;
			if (score < highest || !takes(hsk, wire))
				continue;
			highest = score;
			best = hsk;
			*served = serves;
		}
		/* If a server has just stopped, we must also see the one that replaced it. */
		smp_rmb();
	} while (!*served && port != xa_load(&wire->hn->ports, wire->pkt.dport));
	return best;
}

/* Returns the socket for a packet that has no RPC, and whether it takes requests. The answer
 * holds for this packet even if the socket stops, or we would call a served port closed.
 */
struct homa_sock *homa_port_find(const struct homa_inbound *wire, bool *served)
{
	struct homa_port *port = xa_load(&wire->hn->ports, wire->pkt.dport);
	struct homa_sock *hsk = port && port->size == 1 ? READ_ONCE(port->socks[0]) : NULL;

	if (unlikely(!homa_sock_serves(hsk) || !takes(hsk, wire)))
		return choose_socket(wire, served);
	*served = true;
	return hsk;
}

/* Whether any socket of the packet's port still has requests to finish */
bool homa_port_is_draining(const struct homa_inbound *wire)
{
	struct homa_port *port = xa_load(&wire->hn->ports, wire->pkt.dport);
	struct homa_sock *hsk;
	u32 i = 0;

	while ((hsk = homa_port_next(port, &i)))
		if (READ_ONCE(hsk->draining) && READ_ONCE(hsk->num_server_rpcs))
			return true;
	return false;
}
