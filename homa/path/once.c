// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/mm.h>
#include <net/ipv6.h>

#include "once.h"

/* For so long after a server last answered, it is taken to be still at its address.
 * Longer would spare more round trips, and fail more calls after a restart.
 */
#define HOMA_LEASE_NS		(3ULL * NSEC_PER_SEC)

/* A first request of version 1 names no incarnation. It is taken only by a server
 * that has forgotten nothing for this long.
 */
#define HOMA_UNNAMED_NS		(10ULL * NSEC_PER_SEC)

/* Records of taken requests: for a peer, and for the namespace. Once that has used
 * its allowance, each peer may still grow to an equal share, within these bounds.
 */
#define HOMA_PEER_HISTORY	16384
#define HOMA_NET_HISTORY	SZ_1M
#define HOMA_LEAST_HISTORY	16
#define HOMA_CROWDED_HISTORY	256

static u64 next_id(struct homa_net *hn, struct homa_peer *peer)
{
	u32 stream;

	while (unlikely(!lower_32_bits(peer->next_id))) {
		stream = atomic_inc_return(&hn->next_stream);
		if (stream && stream != HOMA_PING_STREAM)
			peer->next_id = (u64)stream << 32 | 2;
	}
	peer->next_id += 2;
	return peer->next_id - 2;
}

/* Asking first is also the only way to be sure of an ICMP error. */
static bool server_is_known(const struct homa_peer *peer, u16 port, u64 now)
{
	u64 heard = READ_ONCE(peer->server_heard);

	if (peer->icmp.dport == port && now < peer->icmp.time + HOMA_LEASE_NS)
		return false;
	return heard && now < heard + HOMA_LEASE_NS;
}

/* Give a request its id, its server if that is known, and an ack to carry. */
void homa_once_address(struct homa_rpc *rpc)
{
	struct homa_peer *peer = rpc->peer;

	spin_lock_bh(&peer->lock);
	rpc->key.id = next_id(rpc->hsk->hn, peer);
	if (server_is_known(peer, rpc->flow.dport, rpc->birth))
		rpc->server = peer->server;
	if (peer->num_acks)
		rpc->tx.ack = peer->acks[--peer->num_acks];
	spin_unlock_bh(&peer->lock);
}

static u16 source_of(const struct homa_rpc *rpc)
{
	return hash_32(ipv6_addr_hash(&rpc->flow.saddr), 16);
}

/* Once the request has its source address. A server remembers each of ours apart,
 * and gives them one incarnation only until it forgets some client.
 */
void homa_once_check_source(struct homa_rpc *rpc)
{
	if (unlikely(READ_ONCE(rpc->peer->by_source)) && rpc->server.source != source_of(rpc))
		rpc->server = (struct homa_server) {};
}

/* Address the request, and later ones, to the sender of this answer. */
void homa_once_bind(struct homa_rpc *rpc, const struct homa_arrival *in)
{
	struct homa_peer *peer = rpc->peer;

	rpc->server = (struct homa_server) {
		.identity = in->pkt.identity,
		.incarnation = in->pkt.incarnation,
		.source = source_of(rpc),
		.known = true,
	};
	spin_lock(&peer->lock);
	peer->server = rpc->server;
	WRITE_ONCE(peer->server_heard, in->now);
	spin_unlock(&peer->lock);
}

/* A response has begun, which renews the lease on its sender. */
void homa_once_confirm(struct homa_rpc *rpc, u64 now)
{
	struct homa_peer *peer = rpc->peer;

	if (rpc->server.incarnation.high == READ_ONCE(peer->server.incarnation.high))
		WRITE_ONCE(peer->server_heard, now);
}

static void reset(struct homa_rpc *rpc)
{
	homa_count(rpc->hsk->hn, rpc_resets);
	homa_rpc_fail(rpc, -ECONNRESET);
}

static bool is_from_server(const struct homa_server *server,
			   const struct homa_packet *pkt)
{
	if (homa_type_names_host(pkt->type) && (server->identity || pkt->identity))
		return server->identity == pkt->identity;
	if (pkt->type == HOMA_DATA)
		return homa_same_incarnation(server->incarnation, pkt->incarnation);
	return server->incarnation.high == pkt->incarnation.high;
}

/* If another host answers, the address has moved or its host has restarted. Only
 * the old one could say whether the request ran, so the RPC fails.
 */
bool homa_once_check_sender(struct homa_rpc *rpc, const struct homa_packet *pkt)
{
	if (likely(!rpc->server.known || is_from_server(&rpc->server, pkt)))
		return true;
	homa_peer_doubt_server(rpc->peer);
	if (!homa_rx_complete(&rpc->rx))
		reset(rpc);
	return false;
}

/* Whether the server has forgotten nothing that it was sent of this request. Its
 * memory age is measured against our clock, which stands still while we are
 * suspended. So where the incarnation says that something was forgotten, the age
 * counts only in the direct answer to our first transmission.
 */
static bool server_remembers(const struct homa_rpc *rpc, const struct homa_arrival *in)
{
	const struct homa_packet *pkt = &in->pkt;

	if (pkt->identity) {
		if (homa_same_incarnation(rpc->server.incarnation, pkt->incarnation))
			return true;
		if (rpc->may_restart || rpc->contacted || rpc->tx.resent)
			return false;
	}
	return rpc->birth + (u64)pkt->memory_age_ms * NSEC_PER_MSEC >= in->now;
}

/* Another implementation remembers nothing. Unless it has shown that it once had
 * the whole request, we must assume that the request was lost on the way.
 */
static bool foreign_server_lost_it(const struct homa_rpc *rpc,
				   const struct homa_packet *pkt)
{
	return pkt->type == HOMA_RPC_UNKNOWN &&
	       (rpc->rx.length || (rpc->contacted && rpc->may_restart &&
				   rpc->tx.sent == rpc->tx.message.length));
}

/* For RESEND or RPC_UNKNOWN. If it is not safe to send again, fails the RPC. */
bool homa_once_may_repeat(struct homa_rpc *rpc, const struct homa_arrival *in)
{
	const struct homa_packet *pkt = &in->pkt;

	if (pkt->marked ? !server_remembers(rpc, in) : foreign_server_lost_it(rpc, pkt)) {
		reset(rpc);
		return false;
	}
	if (pkt->flags & HOMA_FLAG_FINISHED) {
		if (pkt->flags & HOMA_FLAG_UNSERVED && !rpc->rx.length)
			homa_rpc_fail(rpc, -ENOTCONN);
		else
			reset(rpc);
		return false;
	}
	if (!homa_same_incarnation(rpc->server.incarnation, pkt->incarnation)) {
		if (rpc->server.source != source_of(rpc))
			WRITE_ONCE(rpc->peer->by_source, true);
		/* It has refused all that we sent, so no probe is needed. */
		homa_once_bind(rpc, in);
		rpc->may_restart = true;
	}
	return true;
}

/* The error to report when ICMP refuses a packet. That says nothing of another
 * copy, so it proves that the request did not run only if part was never sent.
 */
int homa_once_refused(const struct homa_rpc *rpc, int error)
{
	return rpc->tx.sent < rpc->tx.message.length ? error : -ECONNRESET;
}

static u32 history_limit(const struct homa_net *hn, const struct homa_peer *peer)
{
	u32 allowance, share;

	/* A busy client has one stream and a few gaps, and needs no closer look. */
	if (likely(peer->history.size < HOMA_LEAST_HISTORY))
		return HOMA_LEAST_HISTORY + 1;
	allowance = min_t(unsigned long, totalram_pages(), HOMA_NET_HISTORY);
	if (atomic_read(&hn->history_excess) < allowance)
		return HOMA_PEER_HISTORY;
	share = allowance / (READ_ONCE(hn->num_peers) + 1);
	return max(peer->history.size, min_t(u32, share, HOMA_CROWDED_HISTORY));
}

/* With the peer locked. Returns -EEXIST if the id is taken already. */
static int record_id(const struct homa_arrival *in, struct homa_peer *peer)
{
	struct homa_net *hn = in->hn;
	u64 since = peer->history.since;
	int err, growth;

	growth = -homa_peer_history_excess(peer);
	err = homa_history_take(&peer->history, in->pkt.id, history_limit(hn, peer), in->now);
	growth += homa_peer_history_excess(peer);
	if (unlikely(growth)) {
		atomic_add(growth, &hn->history_excess);
		homa_peers_plan_sweep(hn);
	}
	if (peer->history.since != since)
		peer->incarnation = homa_new_incarnation();
	return err;
}

static bool is_for_us(const struct homa_arrival *in, const struct homa_peer *peer)
{
	const struct homa_packet *pkt = &in->pkt;

	if (homa_sender_greets(pkt))
		return homa_same_incarnation(pkt->incarnation, peer->incarnation);
	if (pkt->incarnation.high)
		return pkt->incarnation.high == peer->incarnation.high;
	return peer->history.since == in->hn->started ||
	       peer->history.since + HOMA_UNNAMED_NS < in->now;
}

/* With the peer locked. An earlier version is told only what it understands. */
static struct homa_server our_name(const struct homa_arrival *in,
				   const struct homa_peer *peer)
{
	struct homa_server name = {
		.identity = in->hn->identity,
		.incarnation = peer->incarnation,
		.known = true,
	};

	if (!homa_sender_greets(&in->pkt)) {
		name.identity = 0;
		name.incarnation.low = 0;
	}
	return name;
}

/* For a new server RPC. Returns -EEXIST if it must not run, since it may have
 * already. Other implementations reuse ids, so theirs cannot be remembered.
 */
int homa_once_take(struct homa_rpc *rpc, const struct homa_arrival *in)
{
	struct homa_peer *peer = rpc->peer;
	int err = 0;

	spin_lock(&peer->lock);
	rpc->server = our_name(in, peer);
	if (in->pkt.marked)
		err = is_for_us(in, peer) ? record_id(in, peer) : -EEXIST;
	spin_unlock(&peer->lock);
	return err;
}

/* Use up the id, so that a copy that is still on its way cannot run either. Once
 * it is used up we cannot tell why, except for the latest.
 */
static int refuse(const struct homa_arrival *in, struct homa_peer *peer, u8 *flags)
{
	int err = record_id(in, peer);

	if (!err)
		peer->last_refused = in->pkt.id;
	*flags = HOMA_FLAG_FINISHED;
	if (peer->last_refused == in->pkt.id)
		*flags |= HOMA_FLAG_UNSERVED;
	return err == -EEXIST ? 0 : err;
}

/* Fill in what we know of a marked request for which we have no RPC. */
int homa_once_judge(const struct homa_arrival *in, struct homa_peer *peer,
		    struct homa_packet *reply)
{
	const struct homa_packet *pkt = &in->pkt;
	bool unserved = homa_sender_greets(pkt) && !homa_input_is_served(in);
	struct homa_server name;
	int err = 0;

	spin_lock(&peer->lock);
	if (unserved && pkt->incarnation.high == peer->incarnation.high)
		err = refuse(in, peer, &reply->flags);
	else if (homa_history_has(&peer->history, pkt->id))
		reply->flags = HOMA_FLAG_FINISHED;
	else if (unserved)
		reply->flags = HOMA_FLAG_UNSERVED;
	name = our_name(in, peer);
	spin_unlock(&peer->lock);
	reply->identity = name.identity;
	reply->incarnation = name.incarnation;
	return err;
}

/* In ms. @peer is NULL for an address that has no record. */
u32 homa_once_memory_age(struct homa_net *hn, struct homa_peer *peer)
{
	spinlock_t *lock = peer ? &peer->lock : &hn->peers_lock;
	u64 age;

	spin_lock(lock);
	age = ktime_get_ns() - (peer ? peer->history.since : hn->remembers_since);
	spin_unlock(lock);
	return min_t(u64, div_u64(age, NSEC_PER_MSEC), U32_MAX);
}
