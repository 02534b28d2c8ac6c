/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef PROVIDER_COUNTER_H
#define PROVIDER_COUNTER_H

#include "completion.h"

int counter_open(struct fid_domain *fid, struct fi_cntr_attr *attr, struct fid_cntr **result,
		 void *context);
int counter_trywait(struct fid *fid);

#endif /* PROVIDER_COUNTER_H */
