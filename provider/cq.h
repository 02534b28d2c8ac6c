/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef PROVIDER_CQ_H
#define PROVIDER_CQ_H

#include "completion.h"

int cq_open(struct fid_domain *fid, struct fi_cq_attr *attr, struct fid_cq **result, void *context);
int cq_trywait(struct fid *fid);

#endif /* PROVIDER_CQ_H */
