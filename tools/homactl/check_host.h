/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef HOMACTL_CHECK_HOST_H
#define HOMACTL_CHECK_HOST_H

#include <stdbool.h>
#include <homa.h>

bool check_module(void);

/* Checks the device that has address @source, or all of them if it is NULL. */
void check_devices(const union homa_addr *source);

enum route_kind {
	ROUTE_DIRECT,		/* within one subnet */
	ROUTE_GATEWAY,
	ROUTE_FROM_CONTAINER,	/* through a gateway at the other end of a veth */
};

enum route_kind route_toward(const union homa_addr *source, const union homa_addr *host);

#endif /* HOMACTL_CHECK_HOST_H */
