/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef PROVIDER_ORDER_H
#define PROVIDER_ORDER_H

#include "call.h"

void order_handle(struct endpoint *ep, struct call *call);
void order_tick(struct endpoint *ep);

#endif /* PROVIDER_ORDER_H */
