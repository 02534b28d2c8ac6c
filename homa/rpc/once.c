// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "once.h"
#include "table.h"

/* Give a new request its id, and its server's name if we hold a lease on that. The same
 * visit to the peer picks up a pending ack for the request to carry.
 */
void homa_rpc_address(struct homa_rpc *rpc)
{
	struct homa_peer *peer = rpc->peer;
	struct homa_trouble *trouble = READ_ONCE(peer->trouble);
	u64 refused_at = 0;

	spin_lock_bh(&peer->lock);
	rpc->key.id = homa_once_next_id(&rpc->hsk->hn->once, &peer->as_client);
	if (unlikely(trouble) && trouble->icmp.dport == rpc->flow.dport)
		refused_at = trouble->icmp.time;
	if (homa_once_has_lease(&peer->as_client, refused_at, rpc->birth))
		rpc->server = peer->as_client.server;
	rpc->tx.ack = homa_acks_take(&peer->acks);
	spin_unlock_bh(&peer->lock);
}

static u16 source_of(const struct homa_rpc *rpc)
{
	return homa_address_fold(&rpc->flow.saddr);
}

/* A server remembers each of our addresses apart. We can work out its incarnation for another,
 * unless it has forgotten some client or sees us through NAT. The request then has to greet it.
 */
void homa_rpc_check_source(struct homa_rpc *rpc)
{
	u16 change = rpc->server.source ^ source_of(rpc);

	if (likely(!change))
		return;
	if (READ_ONCE(rpc->peer->by_source))
		rpc->server = (struct homa_server_name) {};
	else if (homa_version_knows_nat(rpc->server.version))
		rpc->server.incarnation.low ^= change;
}

/* Address this request, and later ones, to the sender of the packet. */
static void bind_to_sender(struct homa_rpc *rpc, const struct homa_arrival *in)
{
	struct homa_peer *peer = rpc->peer;

	lockdep_assert_held(&rpc->lock);
	rpc->server = (struct homa_server_name) {
		.identity = in->wire.pkt.identity,
		.incarnation = in->wire.pkt.incarnation,
		.source = source_of(rpc),
		.known = true,
		.version = in->wire.pkt.version,
	};
	spin_lock(&peer->lock);
	peer->as_client.server = rpc->server;
	WRITE_ONCE(peer->as_client.heard, in->now);
	spin_unlock(&peer->lock);
}

static noinline void fail(struct homa_rpc *rpc, int error)
{
	/* A server that has dropped an expired request may say so before our alarm goes off. */
	if (error == -ECONNRESET && rpc->deadline && ktime_get_ns() >= rpc->deadline) {
		homa_count(rpc->hsk->hn, expired_rpcs);
		error = -ETIME;
	} else if (error == -ECONNRESET) {
		homa_count(rpc->hsk->hn, rpc_resets);
	}
	homa_rpc_fail(rpc, error);
}

/* A greeting has its answer. Nothing of the request has been sent, so whoever answers may
 * have it. Returns false if that host refuses it, in which case the RPC has failed.
 */
bool homa_rpc_greeted(struct homa_rpc *rpc, const struct homa_arrival *in)
{
	u8 refusal = in->wire.pkt.flags & (HOMA_FLAG_UNSERVED | HOMA_FLAG_FINISHED);

	homa_peer_learn(rpc->peer, &in->wire.pkt);
	bind_to_sender(rpc, in);
	/* The answer to another greeting must not pass for a refusal of our first bytes. */
	rpc->recovery.resent |= rpc->recovery.probes > 0;
	if (refusal)
		fail(rpc, refusal & HOMA_FLAG_UNSERVED ? -ENOTCONN : -ECONNRESET);
	else
		homa_rpc_set_state(rpc, HOMA_STATE_CALLING);
	return !refusal;
}

/* A response has begun, which shows that its sender is still at the address. */
void homa_rpc_renew_lease(struct homa_rpc *rpc, u64 now)
{
	struct homa_once_client *client = &rpc->peer->as_client;

	lockdep_assert_held(&rpc->lock);
	if (rpc->server.incarnation.high == READ_ONCE(client->server.incarnation.high))
		WRITE_ONCE(client->heard, now);
}

/* Make the next request ask who is at the address. */
void homa_rpc_end_lease(struct homa_rpc *rpc)
{
	WRITE_ONCE(rpc->peer->as_client.heard, 0);
}

/* Whether a packet belongs to the incarnation that the RPC is bound to. If another host
 * answers a client, the address has moved or its host has restarted. Only the old host could
 * say whether the request ran, so the RPC fails.
 */
bool homa_rpc_check_sender(struct homa_rpc *rpc, const struct homa_packet *pkt)
{
	lockdep_assert_held(&rpc->lock);
	if (!homa_is_client(rpc))
		return !pkt->incarnation.high ||
		       pkt->incarnation.high == rpc->server.incarnation.high;
	if (likely(rpc->state == HOMA_STATE_GREETING || homa_once_is_from(&rpc->server, pkt)))
		return true;
	homa_rpc_end_lease(rpc);
	if (!homa_sink_complete(&rpc->rx.sink))
		fail(rpc, -ECONNRESET);
	return false;
}

/* The server asks for the request again. If that is not safe, this fails the RPC. */
bool homa_rpc_may_repeat(struct homa_rpc *rpc, const struct homa_arrival *in)
{
	struct homa_once_request request = {
		.server = &rpc->server,
		.recovery = &rpc->recovery,
		.birth = rpc->birth,
		.all_sent = rpc->tx.sent == rpc->tx.source.length,
		.responding = rpc->state == HOMA_STATE_RESPONSE_IN,
	};
	int error = homa_once_judge_repeat(&request, &in->wire.pkt, in->now);

	lockdep_assert_held(&rpc->lock);
	if (error) {
		fail(rpc, error);
	} else if (!homa_same_incarnation(rpc->server.incarnation, in->wire.pkt.incarnation)) {
		if (rpc->server.source != source_of(rpc))
			WRITE_ONCE(rpc->peer->by_source, true);
		/* The new incarnation has refused all that we sent, so we need no probe. */
		bind_to_sender(rpc, in);
		rpc->recovery.may_restart = true;
	}
	return !error;
}

/* ICMP has refused a packet. That says nothing of other copies, so it proves that the
 * request did not run only if part of it was never sent.
 */
void homa_rpc_refused(struct homa_rpc *rpc, int error)
{
	fail(rpc, rpc->tx.sent < rpc->tx.source.length ? error : -ECONNRESET);
}

/* Returns -EEXIST if the request of this new RPC must not run, since it may have already. */
int homa_rpc_take_request(struct homa_rpc *rpc, const struct homa_arrival *in)
{
	struct homa_once_server *server = &rpc->peer->as_server;
	struct homa_net *hn = in->wire.hn;
	u32 size;
	int err;

	lockdep_assert_held(&rpc->lock);
	spin_lock(&rpc->peer->lock);
	size = server->history.size;
	rpc->server = homa_once_name(&hn->once, server, &in->wire.pkt);
	err = homa_once_take(&hn->once, server, &in->wire.pkt, READ_ONCE(hn->num_peers), in->now);
	if (unlikely(server->history.size > size))
		homa_peers_plan_sweep(hn);
	spin_unlock(&rpc->peer->lock);
	return err;
}

/* Fill in what we know of an extended request for which we have no RPC. */
int homa_report_request(const struct homa_arrival *in, struct homa_peer *peer,
			struct homa_packet *reply)
{
	struct homa_net *hn = in->wire.hn;
	struct homa_server_name name;
	int flags;

	spin_lock(&peer->lock);
	flags = homa_once_report(&hn->once, &peer->as_server, &in->wire.pkt, in->served,
				 READ_ONCE(hn->num_peers), in->now);
	name = homa_once_name(&hn->once, &peer->as_server, &in->wire.pkt);
	spin_unlock(&peer->lock);
	if (flags < 0)
		return flags;
	if (flags & HOMA_FLAG_FINISHED)
		homa_peers_plan_sweep(hn);
	reply->flags = flags;
	reply->identity = name.identity;
	reply->incarnation = name.incarnation;
	return 0;
}

/* Put the RPC's id and its server's name in a control packet. This needs no lock, because a
 * server's name is constant, and a client need only show whether it has learned one.
 */
void homa_rpc_sign(const struct homa_rpc *rpc, struct homa_packet *pkt)
{
	pkt->id = rpc->key.id;
	pkt->incarnation.high = READ_ONCE(rpc->server.incarnation.high);
	if (!homa_is_client(rpc) && homa_type_names_host(pkt->type)) {
		pkt->incarnation.low = rpc->server.incarnation.low;
		pkt->identity = rpc->server.identity;
	}
}

/* A server that asks for a request says how far back it remembers. @peer may be NULL. */
void homa_add_memory_age(struct homa_net *hn, struct homa_peer *peer, struct homa_packet *pkt)
{
	spinlock_t *lock = peer ? &peer->lock : &hn->peers_lock;
	u64 age;

	if (!homa_is_server_id(pkt->id) ||
	    (pkt->type != HOMA_RESEND && pkt->type != HOMA_RPC_UNKNOWN))
		return;
	spin_lock(lock);
	age = ktime_get_ns() - (peer ? peer->as_server.history.since : hn->once.remembers_since);
	spin_unlock(lock);
	pkt->memory_age_ms = min_t(u64, div_u64(age, NSEC_PER_MSEC), U32_MAX);
}
