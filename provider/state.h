/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The types that the files of an endpoint's data path share. */
#ifndef PROVIDER_STATE_H
#define PROVIDER_STATE_H

#include <rdma/fi_endpoint.h>

#include "buffer.h"
#include "completion.h"
#include "object.h"

/* How often we check on peers that we wait for without an RPC open. */
#define TICK_MS		1000

/* A send, a receive or an access, as the application asked for it. */
struct operation {
	struct buffer buffer;
	struct buffer compare;
	struct buffer result;		/* of a read or an atomic operation */
	uint64_t flags;			/* include its kind and its direction */
	union {
		uint64_t tag;
		uint64_t key;
	};
	uint64_t ignore;
	uint64_t data;
	uint64_t offset;
	uint32_t mark;			/* of the peer's name */
	uint32_t op;
	uint32_t datatype;
	uint8_t atomic_flags;
	void *context;
};

TAILQ_HEAD(call_list, call);
TAILQ_HEAD(message_list, message);
TAILQ_HEAD(receive_list, receive);
TAILQ_HEAD(send_list, send);
LIST_HEAD(peer_list, peer);
TAILQ_HEAD(peer_queue, peer);
LIST_HEAD(source_list, source);
TAILQ_HEAD(source_queue, source);

struct match_queue {
	struct receive_list posted;
	struct message_list unexpected;
};

/* The receives for one peer or for anyone, and the messages that they could take. */
struct inbox {
	struct match_queue tagged, untagged;
	int untold;			/* why completed sends were lost, until that is reported */
};

enum endpoint_state {
	ENDPOINT_NEW,
	ENDPOINT_ENABLED,
	ENDPOINT_CLOSING,		/* it no longer touches the application's memory */
	ENDPOINT_INHERITED,		/* it is our parent's */
};

/* The domain's lock guards all of this but @in_process. The trees are those of tsearch(). */
struct endpoint {
	struct fid_ep fid;
	struct domain *domain;

	LIST_ENTRY(endpoint) in_domain;
	LIST_ENTRY(endpoint) in_process;
	enum endpoint_state state;
	struct av *av;
	struct reporter reporter;
	struct binding bindings[2 + COUNTER_KINDS];
	bool tx_selective, rx_selective;
	uint64_t caps, tx_flags, rx_flags;
	atomic_size_t min_multi_recv;

	struct homa_socket *sock;
	union homa_addr name;
	size_t send_memory;

	/* progress.c, peer.c and rpc.c */
	struct homa_msg msg;		/* the message that is being handled */
	int64_t next_tick;
	bool version_reported;
	void *peer_tree;		/* by address */
	struct peer_list peers;
	size_t in_flight;		/* the cost of our RPCs */
	bool short_of_memory;		/* something waits for it, and no event will tell */

	/* call.c */
	struct call_list unanswered;	/* these wait for send memory */
	struct call_list lending;	/* the kernel has their buffers */

	/* send.c, stream.c and bulk.c */
	void *announced;		/* a tree of sends, by stream and seq */
	struct peer_queue backlog;	/* with sends in their queues */
	size_t owed;			/* what has completed but is not yet accepted */
	size_t parked_bytes;
	size_t parking_raised;
	bool parking_refused;
	size_t lent_bytes;
	int hopeful;

	/* source.c, land.c and match.c */
	void *source_tree;		/* by stream */
	struct source_list sources;
	struct source_queue clearing;	/* with receives in @to_clear */
	uint64_t shared_credit_used;
	struct call_list offers;	/* of payloads that came before their receives */
	int offer_count;
	struct inbox anyone;
	struct message_list claimed;
	uint64_t receives_posted;
	int64_t peek_missed_until;
};

#endif /* PROVIDER_STATE_H */
