/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef HOMACTL_CHECK_NAT_H
#define HOMACTL_CHECK_NAT_H

#include <stdbool.h>
#include <homa.h>

/* Reports what this namespace's NAT does to native Homa, its containers' included. */
void check_nat(void);

/* If our own NAT keeps us from calling @server natively, reports that and returns true. */
bool report_own_clash(const union homa_addr *server);

#endif /* HOMACTL_CHECK_NAT_H */
