/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The handler for DATA, and for START_MSG, which is like DATA without a payload. */
#ifndef _HOMA_RPC_RECEIVE_H
#define _HOMA_RPC_RECEIVE_H

#include "arrival.h"

enum homa_counter homa_receive(struct homa_arrival *in);

#endif /* _HOMA_RPC_RECEIVE_H */
