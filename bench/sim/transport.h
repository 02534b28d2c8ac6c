/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Homa on each host: what homa/sched and homa/rpc do around the policy units. */
#ifndef SIM_TRANSPORT_H
#define SIM_TRANSPORT_H

#include "host.h"

void transport_init(void);

/* Start an RPC. Both of its ends must be all zeros but for @read. */
void transport_request(struct homa_rpc *client, int from, struct homa_rpc *server, int to,
		       u32 length);
void transport_reply(struct homa_rpc *server, u32 length);

/* A frame has reached its host. */
void transport_input(struct frame *frame);

#endif
