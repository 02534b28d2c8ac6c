/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef PROVIDER_CQ_H
#define PROVIDER_CQ_H

#include <rdma/fi_domain.h>

#include "completion.h"

int cq_open(struct fid_domain *fid, struct fi_cq_attr *attr,
	    struct fid_cq **result, void *context);
int cq_bind(struct cq *cq, struct cq_binding *binding, uint64_t flags);
void cq_unbind(struct cq_binding *binding);

#endif /* PROVIDER_CQ_H */
