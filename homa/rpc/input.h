/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Where IP and UDP hand us packets and ICMP errors. */
#ifndef _HOMA_RPC_INPUT_H
#define _HOMA_RPC_INPUT_H

#include "../base/namespace.h"

int homa_input_start(void);
void homa_input_stop(void);
int homa_input_set_udp_port(struct homa_net *hn, u16 port);

#endif /* _HOMA_RPC_INPUT_H */
