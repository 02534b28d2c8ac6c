/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef PROVIDER_RPC_H
#define PROVIDER_RPC_H

#include "state.h"
#include "wire.h"

/*
 * A request that we make. When it ends, progress.c tells its owner and frees
 * it. If the owner cancels it first, it is freed at once and nobody is told.
 */
struct rpc {
	TAILQ_ENTRY(rpc) link;
	struct header header;
	const union homa_addr *to;
	uint64_t id;			/* 0 until the kernel has it */
	void *owner;			/* a dest or a source */
	void *operation;		/* a send, a receive or NULL */
};

void rpc_init(struct endpoint *ep);
int rpc_send_error(void);
struct rpc *rpc_new(enum wire_type type, uint64_t stream,
		    const union homa_addr *to, void *owner);
int rpc_try(struct endpoint *ep, struct rpc *rpc, const struct buffer *payload);
void rpc_start(struct endpoint *ep, struct rpc *rpc);
void rpc_cancel(struct endpoint *ep, const void *owner);
struct rpc *rpc_retry(struct endpoint *ep, int *error);
struct rpc *rpc_take(struct endpoint *ep);
void rpc_close(struct endpoint *ep);

#endif /* PROVIDER_RPC_H */
