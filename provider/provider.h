/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef PROVIDER_PROVIDER_H
#define PROVIDER_PROVIDER_H

#include <rdma/providers/fi_prov.h>

extern struct fi_provider provider;

struct fi_provider *fi_prov_ini(void);

#endif /* PROVIDER_PROVIDER_H */
