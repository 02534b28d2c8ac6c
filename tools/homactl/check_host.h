/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef HOMACTL_CHECK_HOST_H
#define HOMACTL_CHECK_HOST_H

#include <stdbool.h>
#include <homa.h>

bool check_module(void);
void check_sockets(void);

/* Checks the device that has address @source, or all of them if it is NULL. */
void check_devices(const union homa_addr *source);

#endif /* HOMACTL_CHECK_HOST_H */
