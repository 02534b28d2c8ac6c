/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* At most once. A request is addressed to one incarnation of its server, which
 * takes each id once. The client sends it again only to the same host, and only
 * if that host would know a repeat.
 */
#ifndef _HOMA_ONCE_H
#define _HOMA_ONCE_H

#include "input.h"

/* The client, before the RPC is added */
void homa_once_address(struct homa_rpc *rpc);
void homa_once_check_source(struct homa_rpc *rpc);

/* The client, with the RPC locked */
void homa_once_bind(struct homa_rpc *rpc, const struct homa_arrival *in);
void homa_once_confirm(struct homa_rpc *rpc, u64 now);
bool homa_once_check_sender(struct homa_rpc *rpc, const struct homa_packet *pkt);
bool homa_once_may_repeat(struct homa_rpc *rpc, const struct homa_arrival *in);
int homa_once_refused(const struct homa_rpc *rpc, int error);

/* The server */
int homa_once_take(struct homa_rpc *rpc, const struct homa_arrival *in);
int homa_once_judge(const struct homa_arrival *in, struct homa_peer *peer,
		    struct homa_packet *reply);
u32 homa_once_memory_age(struct homa_net *hn, struct homa_peer *peer);

#endif /* _HOMA_ONCE_H */
