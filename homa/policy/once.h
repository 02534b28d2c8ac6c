/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* At most once. A client addresses each request to one incarnation of its server, and
 * that incarnation takes each id once. The client sends a request again only to the
 * same host, and only if that host would recognise a repeat.
 */
#ifndef _HOMA_POLICY_ONCE_H
#define _HOMA_POLICY_ONCE_H

#include <linux/atomic.h>

#include "history.h"
#include "recovery.h"

/* Who answers at an address. Another implementation has no name, so all but @known
 * is zero for it.
 */
struct homa_server_name {
	u64 identity;
	struct homa_incarnation incarnation;
	u16 source;		/* our address, folded, to which it gave this name */
	bool known;
	u8 version;		/* of the other end's extensions */
};

/* What a client knows of one server. @heard needs no lock. */
struct homa_once_client {
	u64 next_id;
	struct homa_server_name server;
	u64 heard;		/* when @server was last seen to be right, or 0 */
};

/* What a server remembers of one client */
struct homa_once_server {
	struct homa_history history;
	u64 last_refused;	/* a request that did not run; plus 1 if too long */
	struct homa_incarnation incarnation;
	u16 salt;		/* its address, folded; see incarnation_for() */
};

struct homa_once_host {
	u64 identity;		/* random, and never 0 */
	u64 started;
	u32 max_excess;
	atomic_t excess;	/* history records beyond each client's first */
	u32 first_stream;
	atomic_t next_stream;

	/* These two stand for every client of which there is no record. */
	struct homa_incarnation incarnation;
	u64 remembers_since;
};

/* What has become of a request so far */
struct homa_once_request {
	const struct homa_server_name *server;
	const struct homa_recovery *recovery;
	u64 birth;
	bool all_sent;
	bool responding;	/* part of the response has come */
};

void homa_once_host_init(struct homa_once_host *host, unsigned long ram_pages, u64 now);
void homa_once_meet(const struct homa_once_host *host, struct homa_once_server *server);
void homa_once_forget(struct homa_once_host *host, const struct homa_once_server *server,
		      u64 last_used);

u64 homa_once_next_id(struct homa_once_host *host, struct homa_once_client *client);
bool homa_once_issued(const struct homa_once_host *host, u64 id);
bool homa_once_has_lease(const struct homa_once_client *client, u64 refused_at, u64 now);
bool homa_once_is_from(const struct homa_server_name *server, const struct homa_packet *pkt);
int homa_once_judge_repeat(const struct homa_once_request *request,
			   const struct homa_packet *pkt, u64 now);

struct homa_server_name homa_once_name(const struct homa_once_host *host,
				       const struct homa_once_server *server,
				       const struct homa_packet *pkt);
int homa_once_take(struct homa_once_host *host, struct homa_once_server *server,
		   const struct homa_packet *pkt, u32 clients, u64 now);
void homa_once_too_long(struct homa_once_server *server, u64 id);
int homa_once_report(struct homa_once_host *host, struct homa_once_server *server,
		     const struct homa_packet *pkt, bool served, u32 clients, u64 now);

#endif /* _HOMA_POLICY_ONCE_H */
