/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The types that the files of an endpoint's data path share. */
#ifndef PROVIDER_STATE_H
#define PROVIDER_STATE_H

#include <rdma/fi_endpoint.h>

#include "buffer.h"
#include "completion.h"
#include "object.h"

/* A send or a receive, as the application asked for it. */
struct operation {
	struct buffer buffer;
	const union homa_addr *peer;	/* NULL receives from anyone */
	uint64_t flags;			/* include FI_MSG or FI_TAGGED */
	uint64_t tag;
	uint64_t ignore;
	uint64_t data;
	void *context;
};

STAILQ_HEAD(call_list, call);
TAILQ_HEAD(dest_list, dest);
TAILQ_HEAD(rpc_list, rpc);
TAILQ_HEAD(receive_list, receive);
TAILQ_HEAD(message_list, message);

struct match_queue {
	struct receive_list posted;
	struct message_list unexpected;
};

/* The domain's lock guards all of this. The trees are those of tsearch(). */
struct endpoint {
	struct fid_ep fid;
	struct domain *domain;
	struct av *av;
	struct cq_binding tx, rx;
	uint64_t caps, tx_flags, rx_flags;
	bool enabled;

	struct homa_socket *sock;
	union homa_addr name;
	size_t send_memory;

	/* rpc.c, answer.c and progress.c */
	struct homa_msg msg;		/* the message that is being handled */
	struct rpc_list rpcs;
	struct rpc_list unsent_rpcs;	/* these two wait for send memory */
	struct call_list unsent_answers;
	struct call *spare_call;

	/* send.c */
	void *dests;			/* a tree, by address */
	void *announced;		/* a tree of sends, by stream and seq */
	struct dest_list backlog;
	size_t in_flight;
	bool out_of_send_memory;
	int64_t next_ping;

	/* source.c, pull.c and match.c */
	void *sources;			/* a tree, by stream */
	struct match_queue tagged, untagged;
	struct message_list claimed;
	int pulls;
};

#endif /* PROVIDER_STATE_H */
