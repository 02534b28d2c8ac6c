/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef PROVIDER_PROCESS_H
#define PROVIDER_PROCESS_H

#include "state.h"

int process_open_endpoint(struct endpoint *ep);
void process_close_endpoint(struct endpoint *ep);
void process_exit(void);

#endif /* PROVIDER_PROCESS_H */
