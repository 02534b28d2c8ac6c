/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Socket addresses, to and from the mapped form that is used everywhere else. */
#ifndef _HOMA_API_ADDRESS_H
#define _HOMA_API_ADDRESS_H

#include "../rpc/rpc.h"

bool homa_address_is_any(const struct in6_addr *addr);
int homa_address_check(struct homa_sock *hsk, const void *name, int length);
int homa_address_read(struct homa_sock *hsk, const void *name, int length, struct homa_flow *flow);
int homa_address_write(const struct homa_rpc *rpc, void *name);

#endif /* _HOMA_API_ADDRESS_H */
