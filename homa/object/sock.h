/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A Homa socket: its port, its memory, and the lists of its RPCs. */
#ifndef _HOMA_SOCK_H
#define _HOMA_SOCK_H

#include <linux/ipv6.h>
#include <linux/timerqueue.h>
#include <net/inet_sock.h>

#include "../compat.h"
#include "../policy/pool.h"
#include "../policy/srpt.h"
#include "../policy/turn.h"
#include "account.h"
#include "mapping.h"
#include "net.h"

#define HOMA_MAX_SERVER_RPCS	65536
#define HOMA_MAX_PEER_RPCS	16384

/* How near a socket, its cgroup or the host is to the limit on unread memory */
enum homa_pressure {
	HOMA_PRESSURE_NONE,
	HOMA_PRESSURE_HIGH,		/* grant no more */
	HOMA_PRESSURE_SEVERE,		/* queue only what is sure to be drained */
	HOMA_PRESSURE_CRITICAL,		/* take no more requests */
	HOMA_PRESSURE_FULL,
};

/* At least what one peer uses of a socket: beyond 256, some share a record. */
struct homa_share {
	u32 server_rpcs;
	u32 arriving;			/* pool bytes of incomplete messages */
};

/* Packets find a socket under RCU, without a reference, by its port or by one of
 * its RPCs. So the port and each RPC hold one until a grace period after they go.
 * Responses outlive close(), and the socket with them.
 */
struct homa_sock {
	struct inet_sock inet;
	struct homa_net *hn;
	struct homa_account *account;
	void (*inet_destruct)(struct sock *sk);
	struct homa_last_route __percpu *routes;
	const char *last_error;
	bool is_server;
	int invited;			/* a reader is ready for one more packet */
	atomic_long_t send_bytes;
	atomic_t promised;		/* unscheduled bytes, to replies */

	/* See close.c. */
	struct list_head closed_node;
	struct rcu_head rcu;
	u64 linger_until;		/* 0 while it is open */
	atomic_t holds_module;
	bool charged_closed;

	struct mutex name_lock;		/* for writing the next 6, and shutdown */
	struct xarray borrowers;	/* by process id */
	u32 num_borrowers;
	bool had_borrowers;
	struct homa_mapping mapping;
	struct in6_addr addr;		/* IPv4 is mapped; zero for any */
	u16 port;

	spinlock_t lock;		/* a leaf; for the rest, and memcg */
	bool shut_down;
	bool handed_over;		/* these two: see borrower.h */
	unsigned long last_reclaim;
	u64 undelivered;		/* pool bytes of messages not yet read */
	u32 num_rpcs;
	u32 num_server_rpcs;
	u32 num_stalled;
	struct list_head rpcs;		/* also readable under RCU */
	struct list_head ready;		/* complete, failed or paused */
	struct list_head partial;	/* worth copying already */
	struct homa_pool *pool;		/* set once */
	struct homa_srpt stalled;	/* messages that wait for the pool */
	struct homa_turn turn;		/* of the oldest of those */
	struct rb_root watched;		/* see watch.h */
	struct timerqueue_head alarms;
	struct hrtimer timer;
	u64 timer_expires;		/* U64_MAX while it is idle */
	struct homa_share shares[256];
};

static inline struct homa_sock *homa_sk(const struct sock *sk)
{
	return container_of(sk, struct homa_sock, inet.sk);
}

/* Automatic ports come and go, so they have slots apart from those of servers. */
static inline unsigned int homa_port_slot(u16 port)
{
	return (2 * port + port / HOMA_MIN_DEFAULT_PORT) % HOMA_PORT_HINTS;
}

/* Under RCU. */
static inline struct homa_sock *homa_sock_find(struct homa_net *hn, u16 port)
{
	struct homa_sock *hsk = rcu_dereference(hn->port_hints[homa_port_slot(port)]);

	if (likely(hsk && READ_ONCE(hsk->port) == port))
		return hsk;
	return xa_load(&hn->ports, port);
}

/* Keep @why for HOMAIOCINFO, and return @err. */
static inline int homa_error(struct homa_sock *hsk, int err, const char *why)
{
	WRITE_ONCE(hsk->last_error, why);
	return err;
}

static inline bool homa_sock_writable(const struct homa_sock *hsk)
{
	return atomic_long_read(&hsk->send_bytes) <
	       READ_ONCE(hsk->inet.sk.sk_sndbuf);
}

static inline bool homa_sock_readable(const struct homa_sock *hsk)
{
	return !list_empty(&hsk->ready) || !list_empty(&hsk->partial);
}

int homa_sock_init(struct homa_sock *hsk);
void homa_sock_stop(struct homa_sock *hsk);
void homa_sock_free(struct homa_sock *hsk);
int homa_sock_rename(struct homa_sock *hsk, const struct in6_addr *addr,
		     u16 port);
void homa_sock_publish_name(struct homa_sock *hsk);

bool homa_sock_hold_module(struct homa_sock *hsk);
void homa_sock_release_module(struct homa_sock *hsk);

bool homa_sock_charge_memcg(struct homa_sock *hsk, u32 bytes);
void homa_sock_uncharge_memcg(struct homa_sock *hsk, u32 bytes);
bool homa_sock_charge_send(struct homa_sock *hsk, u32 length);
void homa_sock_uncharge_send(struct homa_sock *hsk, u32 length);
void homa_sock_add_unread(struct homa_sock *hsk, int bytes);
enum homa_pressure homa_sock_pressure(const struct homa_sock *hsk, u32 slack);

/* Charge the socket's memory cgroup, if it has one. */
static inline bool homa_sock_charge(struct homa_sock *hsk, u32 bytes)
{
	return !homa_has_memcg(&hsk->inet.sk) || homa_sock_charge_memcg(hsk, bytes);
}

static inline void homa_sock_uncharge(struct homa_sock *hsk, u32 bytes)
{
	if (homa_has_memcg(&hsk->inet.sk))
		homa_sock_uncharge_memcg(hsk, bytes);
}

/* Supplied by the paths. */
enum hrtimer_restart homa_timer_expired(struct hrtimer *timer);

#endif /* _HOMA_SOCK_H */
