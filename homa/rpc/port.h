/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Which sockets have each port, and which of them takes a new request. */
#ifndef _HOMA_RPC_PORT_H
#define _HOMA_RPC_PORT_H

#include "../net/input.h"
#include "sock.h"

/* The namespace's ports_lock covers changes. A socket that joins replaces the whole, and one
 * that leaves only clears its place, so that leaving cannot fail. Readers hold RCU.
 */
struct homa_port {
	struct rcu_head rcu;
	u32 size;
	struct homa_sock *socks[];
};

/* @addr is the local address that the socket had when this packet's RPC began. */
static inline bool homa_is_bound_for(const struct homa_sock *hsk, const struct in6_addr *addr,
				     const struct homa_inbound *wire)
{
	int device = READ_ONCE(hsk->inet.sk.sk_bound_dev_if);

	if (!ipv6_addr_any(&hsk->addr) && !ipv6_addr_equal(addr, &wire->flow.saddr))
		return false;
	return !device || device == homa_inbound_device(wire) || device == homa_inbound_slave(wire);
}

struct homa_sock *homa_port_next(const struct homa_port *port, u32 *i);
int homa_port_assign(struct homa_sock *hsk);
int homa_port_bind(struct homa_sock *hsk, const struct in6_addr *addr, u16 number);
int homa_port_share(struct homa_sock *hsk, struct homa_sock *holder);
void homa_port_leave(struct homa_sock *hsk);
void homa_port_has_pool(struct homa_sock *hsk);
struct homa_sock *homa_port_find(const struct homa_inbound *wire, bool *served);
bool homa_port_is_draining(const struct homa_inbound *wire);

#endif /* _HOMA_RPC_PORT_H */
