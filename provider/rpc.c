// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The requests that an endpoint makes, and their replies. Nothing here blocks. */
#include <errno.h>
#include <stdlib.h>

#include "rpc.h"

/* Only a stream's bytes are copied into send memory; the kernel borrows all others. */
size_t rpc_cost(const struct header *header)
{
	if (!header_in_stream(header))
		return RPC_COST;
	return RPC_COST + header_payload(header) + header_result(header);
}

/*
 * A request holds send memory until it is answered, and answers need send memory too.
 * If requests could take all of it, two endpoints would deadlock, so they get a
 * quarter. Peers that sleep may hold that, so there is another for first requests.
 */
static bool affordable(const struct endpoint *ep, const struct peer *peer, size_t cost)
{
	return ep->in_flight + cost <= ep->send_memory / (peer->in_flight ? 4 : 2);
}

/* Sends a request or a reply. Returns EAGAIN if a retry may work. */
int rpc_send(struct endpoint *ep, struct homa_out *out)
{
	int count = 1;

	if (homa_exchange(ep->sock, out, &count, NULL, 0, MSG_DONTWAIT) >= 0)
		return 0;
	if (errno != EAGAIN && errno != ENOMEM && errno != ENOBUFS)
		return errno;
	ep->short_of_memory = true;
	return EAGAIN;
}

/*
 * Sends a request now or not at all. The kernel borrows @into, and @payload too unless
 * the request is in a stream. Either may be NULL.
 */
int rpc_start(struct endpoint *ep, struct peer *peer, const struct header *header,
	      const struct buffer *payload, const struct buffer *into, struct rpc **started)
{
	struct iovec iov[1 + IOV_LIMIT], place[1 + IOV_LIMIT];
	struct homa_out out = { .to = &peer->addr.sa, .iov = iov, .into = place };
	size_t cost = rpc_cost(header);
	struct rpc *rpc;
	int error;

	if (!affordable(ep, peer, cost))
		return EAGAIN;
	rpc = malloc(sizeof(*rpc));
	if (!rpc) {
		ep->short_of_memory = true;
		return EAGAIN;
	}
	*rpc = (struct rpc) { .header = *header, .peer = peer };
	rpc->header.prefix.version = WIRE_VERSION;
	rpc->sent = header_swap(rpc->header);
	out.cookie = (uintptr_t)rpc;
	out.iovcnt = buffer_prepend(iov, &rpc->sent, sizeof(rpc->sent), payload);
	if (out.iovcnt > 1 && !header_in_stream(header))
		out.flags = MSG_ZEROCOPY;
	if (into)
		out.intocnt = buffer_prepend(place, &rpc->placed, sizeof(rpc->placed), into);

	error = rpc_send(ep, &out);
	if (error) {
		free(rpc);
		return error;
	}
	rpc->id = out.id;
	LIST_INSERT_HEAD(&peer->rpcs, rpc, link);
	peer->in_flight += cost;
	ep->in_flight += cost;
	if (started)
		*started = rpc;
	return 0;
}

void rpc_abort(struct endpoint *ep, const struct rpc *rpc)
{
	homa_abort(ep->sock, rpc->id, ECANCELED);
}

static int read_reply(const struct homa_msg *msg, const struct rpc *rpc, struct outcome *outcome)
{
	const struct prefix *prefix = &outcome->reply.prefix;
	struct reply raw = rpc->placed;

	if (msg->kind != HOMA_PLACED) {
		homa_copy(msg, 0, &raw, sizeof(raw));
		outcome->result = buffer_of_msg(msg, sizeof(raw));
	}
	outcome->reply = reply_swap(raw);
	if (prefix->version != WIRE_VERSION || prefix->status == WIRE_BAD_VERSION)
		return EPROTO;
	if (prefix->status == WIRE_RESET)
		return ECONNRESET;
	if (prefix->status == WIRE_MISDIRECTED)
		return EADDRNOTAVAIL;
	if (prefix->status == WIRE_DENIED && rpc->header.prefix.type >= WIRE_WRITE)
		return EACCES;
	if (prefix->status != WIRE_OK || prefix->type != WIRE_REPLY ||
	    homa_length(msg) != sizeof(raw) + header_result(&rpc->header))
		return EPROTO;
	return 0;
}

/* Returns the request that @ep->msg ends, for the caller to finish and free. */
struct rpc *rpc_take(struct endpoint *ep, int error, struct outcome *outcome)
{
	struct rpc *rpc = (struct rpc *)(uintptr_t)ep->msg.cookie;

	LIST_REMOVE(rpc, link);
	rpc->peer->in_flight -= rpc_cost(&rpc->header);
	ep->in_flight -= rpc_cost(&rpc->header);
	rpc->peer->reached |= !error;
	*outcome = (struct outcome) {};
	outcome->error = error ?: read_reply(&ep->msg, rpc, outcome);
	return rpc;
}

/* The socket must have been closed, since it borrows parts of these. */
void rpc_close(struct endpoint *ep)
{
	struct rpc *rpc, *next;
	struct peer *peer;

	LIST_FOREACH(peer, &ep->peers, link) {
		for (rpc = LIST_FIRST(&peer->rpcs); rpc; rpc = next) {
			next = LIST_NEXT(rpc, link);
			free(rpc);
		}
	}
}
