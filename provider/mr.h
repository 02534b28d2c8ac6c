/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef PROVIDER_MR_H
#define PROVIDER_MR_H

#include "object.h"

extern struct fi_ops_mr mr_ops;

#endif /* PROVIDER_MR_H */
