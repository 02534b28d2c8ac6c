/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef PROVIDER_ENDPOINT_H
#define PROVIDER_ENDPOINT_H

#include <rdma/fi_endpoint.h>

int endpoint_open(struct fid_domain *fid, struct fi_info *info,
		  struct fid_ep **result, void *context);

#endif /* PROVIDER_ENDPOINT_H */
