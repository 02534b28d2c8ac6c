/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * An endpoint and its data path.
 *
 *   post.c -> send.c ---- rpc.c ----> order.c -> match.c <- post.c
 *               ^                                   |
 *               +-------- rpc.c <---- pull.c <------+
 *
 * Errors here are positive errno values, except in what goes back to libfabric.
 */
#ifndef PROVIDER_ENDPOINT_H
#define PROVIDER_ENDPOINT_H

#include "provider.h"

#define POOL_BYTES	(32 << 20)

/* An application's memory. */
struct buffer {
	struct iovec iov[IOV_LIMIT];
	int count;
	size_t length;
};

/* A send or a receive, as the application asked for it. */
struct operation {
	struct buffer buffer;
	const union homa_addr *peer;	/* NULL: receive from anyone */
	uint64_t flags;			/* with FI_MSG or FI_TAGGED */
	uint64_t tag;
	uint64_t ignore;
	uint64_t data;
	void *context;
};

/* A request that we make. */
struct rpc {
	TAILQ_ENTRY(rpc) link;
	struct header header;
	const union homa_addr *to;
	uint64_t id;			/* 0 until the kernel has it */
	void *owner;			/* a dest or a source */
	void *operation;		/* a send, a receive or NULL */

	/* Called once, unless the owner cancels. Then the rpc is freed. */
	void (*finish)(struct endpoint *ep, struct rpc *rpc, int error);
};

/* A request that we have yet to answer. */
struct call {
	STAILQ_ENTRY(call) link;
	struct header header;
	union homa_addr from;
	uint64_t id;
	enum wire_status status;
};

struct receive {
	struct completion completion;

	TAILQ_ENTRY(receive) link;	/* posted, then among the transfers */
	struct buffer buffer;
	union homa_addr from;		/* no family: anyone */
	uint64_t tag;
	uint64_t ignore;

	/* Once it has matched an announcement: */
	uint64_t seq;
	size_t requested;
	size_t received;
};

/* A message that came before its turn, or before a receive for it. */
struct message {
	TAILQ_ENTRY(message) link;
	struct header header;
	struct source *source;
	struct call *call;		/* until its turn */
	void *claimant;
	char payload[];
};

STAILQ_HEAD(call_list, call);
TAILQ_HEAD(dest_list, dest);
TAILQ_HEAD(rpc_list, rpc);
TAILQ_HEAD(receive_list, receive);
TAILQ_HEAD(message_list, message);

/* The receiving end of a stream. It lasts as long as the endpoint. */
struct source {
	uint64_t stream;		/* first: the key */
	union homa_addr addr;
	uint64_t accepted;
	struct message_list early;	/* by seq */
	struct receive_list to_pull;	/* by bytes not yet requested */
	struct receive_list pulled;	/* all requested; some yet to come */
	int pulls;
	int error;			/* which ended the stream */
};

struct match_queue {
	struct receive_list posted;
	struct message_list unexpected;
};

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

	/* rpc.c */
	struct homa_msg msg;		/* the one being handled */
	struct rpc_list rpcs;
	struct rpc_list unsent_rpcs;	/* these two wait for send memory */
	struct call_list unsent_answers;
	struct call *spare_call;

	/* send.c; the trees are those of tsearch() */
	void *dests;
	void *announced;
	struct dest_list backlog;
	size_t in_flight;
	bool out_of_send_memory;
	int64_t next_ping;

	/* order.c, match.c and pull.c */
	void *sources;
	struct match_queue tagged, untagged;
	struct message_list claimed;
	int pulls;
};

/* buffer.c */
int buffer_init(struct buffer *buffer, const struct iovec *iov, size_t count);
int buffer_slice(const struct buffer *buffer, size_t offset, size_t length,
		 struct iovec *slice);
void buffer_fill(const struct buffer *buffer, size_t offset, size_t length,
		 const struct homa_msg *msg, size_t skip);
void buffer_write(const struct buffer *buffer, const char *from, size_t length);

/* match.c */
void match_init(struct endpoint *ep);
int match_post(struct endpoint *ep, const struct operation *op);
int match_cancel(struct endpoint *ep, const void *context);
bool match_expected(struct endpoint *ep, struct source *source,
		    const struct header *header);
void match_message(struct endpoint *ep, struct message *message);
void match_close(struct endpoint *ep);

/* order.c */
void order_handle(struct endpoint *ep, struct call *call);
void order_fail(struct endpoint *ep, struct source *source, int error);
void order_close(struct endpoint *ep);

/* post.c */
extern struct fi_ops_msg msg_ops;
extern struct fi_ops_tagged tagged_ops;

/* pull.c */
void receive_complete(struct endpoint *ep, struct receive *receive, int error);
void pull_start(struct endpoint *ep, struct source *source,
		struct receive *receive);
void pull_finish(struct endpoint *ep, struct source *source, uint64_t seq);
void pull_fail(struct endpoint *ep, struct source *source);

/* rpc.c */
#define PING_MS		1000

void rpc_init(struct endpoint *ep);
struct rpc *rpc_new(enum wire_type type, uint64_t stream,
		    const union homa_addr *to, void *owner);
int rpc_try(struct endpoint *ep, struct rpc *rpc, const struct buffer *payload);
void rpc_start(struct endpoint *ep, struct rpc *rpc);
void rpc_cancel(struct endpoint *ep, const void *owner);
void rpc_answer(struct endpoint *ep, struct call *call, enum wire_status status);
void rpc_progress(struct endpoint *ep);
int rpc_patience_ms(const struct endpoint *ep);
void rpc_close(struct endpoint *ep);

/* send.c */
int send_post(struct endpoint *ep, const struct operation *op);
int send_slice(struct endpoint *ep, const struct header *pull,
	       struct iovec *slice);
void send_done(struct endpoint *ep, const struct header *done);
void send_progress(struct endpoint *ep);
void send_close(struct endpoint *ep);

/* socket.c */
int socket_probe(int family);
int socket_open(struct endpoint *ep);
void socket_close(struct homa_socket *sock);

#endif /* PROVIDER_ENDPOINT_H */
