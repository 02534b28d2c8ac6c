/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef HOMACTL_TENANT_H
#define HOMACTL_TENANT_H

int run_tenant(char **words);

#endif /* HOMACTL_TENANT_H */
