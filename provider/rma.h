/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef PROVIDER_RMA_H
#define PROVIDER_RMA_H

#include "call.h"

void rma_handle(struct endpoint *ep, struct call *call);
void rma_placed(struct endpoint *ep, struct call *call, int error);

#endif /* PROVIDER_RMA_H */
