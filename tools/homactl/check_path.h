/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef HOMACTL_CHECK_PATH_H
#define HOMACTL_CHECK_PATH_H

#include <homa.h>

void check_path(union homa_addr host);

#endif /* HOMACTL_CHECK_PATH_H */
