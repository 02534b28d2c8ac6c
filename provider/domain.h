/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef PROVIDER_DOMAIN_H
#define PROVIDER_DOMAIN_H

#include <rdma/fabric.h>

int fabric_open(struct fi_fabric_attr *attr, struct fid_fabric **result,
		void *context);

#endif /* PROVIDER_DOMAIN_H */
