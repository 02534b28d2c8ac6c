/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* An ack tells a server that it may free a response. Most are left pending in the peer,
 * and ride in a later request to it.
 */
#ifndef _HOMA_RPC_ACK_H
#define _HOMA_RPC_ACK_H

#include "arrival.h"

void homa_acks_flush(struct homa_peer *peer, struct homa_packet *pkt);
void homa_acks_receive(const struct homa_arrival *in);
void homa_rpc_acknowledge(struct homa_rpc *rpc, bool batch);
void homa_rpc_send_carried_ack(struct homa_rpc *rpc);

#endif /* _HOMA_RPC_ACK_H */
