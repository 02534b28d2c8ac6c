/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Packets on their way in: input.c takes them off the wire, and passes DATA and
 * START_MSG to receive.c and the rest to control.c. All in softirq, under RCU.
 */
#ifndef _HOMA_INPUT_H
#define _HOMA_INPUT_H

#include "../edge/metrics.h"
#include "../object/rpc.h"

/* A handler's verdict is this, or else the counter for its reason to drop. */
#define HOMA_ACCEPTED HOMA_NUM_COUNTERS

struct homa_arrival {
	struct homa_packet pkt;
	struct homa_flow flow;		/* for an answer */
	struct homa_net *hn;
	struct homa_rpc *rpc;		/* or NULL; it may end at any time */
	struct homa_sock *hsk;		/* the RPC's or the port's; or NULL */
	struct sk_buff *skb;
	u64 now;
	bool congested;
};

static inline bool homa_input_is_served(const struct homa_arrival *in)
{
	return in->hsk && READ_ONCE(in->hsk->is_server) &&
	       !READ_ONCE(in->hsk->shut_down);
}

int homa_input_native(struct sk_buff *skb);
int homa_input_udp(struct sock *sk, struct sk_buff *skb);
struct homa_rpc *homa_input_find(const struct homa_arrival *in);
bool homa_input_reaches(const struct homa_arrival *in, struct homa_rpc *rpc);

enum homa_counter homa_receive(struct homa_arrival *in);
bool homa_receive_has_room(const struct homa_sock *hsk, const struct homa_peer *peer);
enum homa_counter homa_control(struct homa_arrival *in);
void homa_control_take_acks(const struct homa_arrival *in);
enum homa_counter homa_control_unknown(const struct homa_arrival *in);

#endif /* _HOMA_INPUT_H */
