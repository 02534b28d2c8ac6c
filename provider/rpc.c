// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The requests that an endpoint makes. Nothing here blocks. */
#include <errno.h>
#include <stdlib.h>

#include "rpc.h"

void rpc_init(struct endpoint *ep)
{
	TAILQ_INIT(&ep->rpcs);
	TAILQ_INIT(&ep->unsent_rpcs);
}

/* Returns the error of a send that just failed, or EAGAIN if a retry may work. */
int rpc_send_error(void)
{
	return errno == ENOMEM || errno == ENOBUFS ? EAGAIN : errno;
}

struct rpc *rpc_new(enum wire_type type, uint64_t stream,
		    const union homa_addr *to, void *owner)
{
	struct rpc *rpc = malloc(sizeof(*rpc));

	if (!rpc)
		return NULL;
	*rpc = (struct rpc) {
		.header.prefix = { .version = WIRE_VERSION, .type = type },
		.header.stream = stream,
		.to = to,
		.owner = owner,
	};
	return rpc;
}

/* Sends @rpc now or not at all. After an error, it is still the caller's. */
int rpc_try(struct endpoint *ep, struct rpc *rpc, const struct buffer *payload)
{
	struct header header = header_swap(rpc->header);
	struct iovec iov[1 + IOV_LIMIT] = { { &header, sizeof(header) } };
	int count = 1;

	if (payload)
		count += buffer_slice(payload, 0, payload->length, iov + 1);
	if (homa_send(ep->sock, &rpc->to->sa, iov, count, (uintptr_t)rpc,
		      &rpc->id, MSG_DONTWAIT))
		return rpc_send_error();
	TAILQ_INSERT_TAIL(&ep->rpcs, rpc, link);
	return 0;
}

/*
 * Sends @rpc, or queues it for rpc_retry(). Errors surface only there, so the
 * caller's state cannot be torn down in the middle of this call.
 */
void rpc_start(struct endpoint *ep, struct rpc *rpc)
{
	if (rpc_try(ep, rpc, NULL))
		TAILQ_INSERT_TAIL(&ep->unsent_rpcs, rpc, link);
}

static void cancel_in(struct endpoint *ep, struct rpc_list *list,
		      const void *owner)
{
	struct rpc *rpc, *next;

	for (rpc = TAILQ_FIRST(list); rpc; rpc = next) {
		next = TAILQ_NEXT(rpc, link);
		if (rpc->owner != owner)
			continue;
		if (rpc->id)
			homa_abort(ep->sock, rpc->id, 0);
		TAILQ_REMOVE(list, rpc, link);
		free(rpc);
	}
}

void rpc_cancel(struct endpoint *ep, const void *owner)
{
	cancel_in(ep, &ep->rpcs, owner);
	cancel_in(ep, &ep->unsent_rpcs, owner);
}

/*
 * Sends queued requests until send memory runs out, and returns NULL. If one
 * fails for good first, returns that one, for the caller to finish and free.
 */
struct rpc *rpc_retry(struct endpoint *ep, int *error)
{
	struct rpc *rpc;

	while ((rpc = TAILQ_FIRST(&ep->unsent_rpcs))) {
		TAILQ_REMOVE(&ep->unsent_rpcs, rpc, link);
		*error = rpc_try(ep, rpc, NULL);
		if (*error == EAGAIN) {
			TAILQ_INSERT_HEAD(&ep->unsent_rpcs, rpc, link);
			break;
		}
		if (*error)
			return rpc;
	}
	return NULL;
}

/* Returns the request that @ep->msg ends, for the caller to finish and free. */
struct rpc *rpc_take(struct endpoint *ep)
{
	struct rpc *rpc = (struct rpc *)(uintptr_t)ep->msg.cookie;

	TAILQ_REMOVE(&ep->rpcs, rpc, link);
	return rpc;
}

/* Frees the requests without aborting them, so that socket_close() can wait. */
void rpc_close(struct endpoint *ep)
{
	struct rpc *rpc;

	TAILQ_CONCAT(&ep->rpcs, &ep->unsent_rpcs, link);
	while ((rpc = TAILQ_FIRST(&ep->rpcs))) {
		TAILQ_REMOVE(&ep->rpcs, rpc, link);
		free(rpc);
	}
}
