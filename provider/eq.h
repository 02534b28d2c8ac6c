/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef PROVIDER_EQ_H
#define PROVIDER_EQ_H

#include "object.h"

int eq_open(struct fid_fabric *fid, struct fi_eq_attr *attr, struct fid_eq **result, void *context);
int eq_trywait(struct fid *fid);

#endif /* PROVIDER_EQ_H */
