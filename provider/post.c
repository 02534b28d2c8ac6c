// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Checks an operation of any kind, and hands it to the sending or the receiving side. */
#include <errno.h>

#include "address.h"
#include "av.h"
#include "match.h"
#include "post.h"
#include "progress.h"
#include "stream.h"

static int find_peer(struct endpoint *ep, fi_addr_t index, struct peer **peer)
{
	const union homa_addr *addr = av_address(ep->av, index);

	if (!addr)
		return EINVAL;
	*peer = peer_get(ep, addr);
	return *peer ? 0 : ENOMEM;
}

static int post_send(struct endpoint *ep, struct operation *op, fi_addr_t to)
{
	size_t length = op->buffer.length;
	struct peer *peer;
	int error;

	if (!ep->reporter.tx)
		return FI_ENOCQ;
	if (op->flags & DEFAULTS)
		op->flags |= ep->tx_flags;
	if (!ep->tx_selective)
		op->flags |= FI_COMPLETION;
	if (op->flags & SILENT)
		op->flags &= ~FI_COMPLETION;
	if (op->result.length && !length)
		op->flags &= ~FI_INJECT;
	if (MAX(length, op->result.length) > (op->flags & FI_INJECT ? EAGER_MAX : LENGTH_MAX))
		return EMSGSIZE;
	error = find_peer(ep, to, &peer);
	if (error)
		return error;
	op->mark = address_mark(av_address(ep->av, to));
	error = stream_post(ep, peer, op);

	/*
	 * Some callers retry without reading their completion queue, so nothing
	 * else would ever make room for the send.
	 */
	if (error == EAGAIN)
		progress_run(ep);
	return error;
}

static int post_receive(struct endpoint *ep, struct operation *op, fi_addr_t from)
{
	bool claimed = (op->flags & (FI_PEEK | FI_CLAIM)) == FI_CLAIM;
	struct peer *peer;

	if (!ep->reporter.rx)
		return FI_ENOCQ;
	if (op->flags & DEFAULTS)
		op->flags |= ep->rx_flags & (op->flags & FI_TAGGED ? ~FI_MULTI_RECV : ~0ULL);
	if (!ep->rx_selective)
		op->flags |= FI_COMPLETION;
	if ((op->flags & FI_MULTI_RECV) && op->buffer.count != 1)
		return EINVAL;
	if (from == FI_ADDR_UNSPEC || !(ep->caps & FI_DIRECTED_RECV) || claimed)
		return match_post(ep, &ep->anyone, op);
	return find_peer(ep, from, &peer) ?: match_post(ep, &peer->inbox, op);
}

ssize_t post(struct fid_ep *fid, struct operation *op, fi_addr_t addr)
{
	struct endpoint *ep = container_of(fid, struct endpoint, fid);
	int error;

	pthread_mutex_lock(&ep->domain->lock);
	if (ep->state != ENDPOINT_ENABLED)
		error = FI_EOPBADSTATE;
	else if (op->flags & FI_RECV)
		error = post_receive(ep, op, addr);
	else
		error = post_send(ep, op, addr);
	pthread_mutex_unlock(&ep->domain->lock);
	return -error;
}
