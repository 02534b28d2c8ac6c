/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Handlers for the packets that carry no part of a message. */
#ifndef _HOMA_RPC_CONTROL_H
#define _HOMA_RPC_CONTROL_H

#include "arrival.h"

enum homa_counter homa_control(struct homa_arrival *in);
enum homa_counter homa_control_unknown(const struct homa_arrival *in);

#endif /* _HOMA_RPC_CONTROL_H */
