/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef PROVIDER_RPC_H
#define PROVIDER_RPC_H

#include "peer.h"
#include "wire.h"

/* The send memory that we allow for an RPC, beyond its bytes. It also limits their number. */
#define RPC_COST	(UNACCEPTED_BYTES / UNACCEPTED_MAX)

/* A request of ours. The kernel reports the end of each one, even after an abort. */
struct rpc {
	LIST_ENTRY(rpc) link;
	struct header header;
	struct header sent;		/* these two are lent, in the wire's byte order */
	struct reply placed;
	struct peer *peer;
	struct send *send;		/* NULL if it needs no word of the reply */
	uint64_t id;
};

/* How an RPC ended */
struct outcome {
	int error;
	struct reply reply;		/* zeros if there was none */
	struct buffer result;		/* what follows it in the pool */
};

size_t rpc_cost(const struct header *header);
int rpc_send(struct endpoint *ep, struct homa_out *out);
int rpc_start(struct endpoint *ep, struct peer *peer, const struct header *header,
	      const struct buffer *payload, const struct buffer *into, struct rpc **started);
void rpc_abort(struct endpoint *ep, const struct rpc *rpc);
struct rpc *rpc_take(struct endpoint *ep, int error, struct outcome *outcome);
void rpc_close(struct endpoint *ep);

#endif /* PROVIDER_RPC_H */
