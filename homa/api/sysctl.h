/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The settings under net.homa. */
#ifndef _HOMA_SYSCTL_H
#define _HOMA_SYSCTL_H

#include "../base/namespace.h"

int homa_sysctl_init(struct homa_net *hn);
void homa_sysctl_exit(struct homa_net *hn);

#endif /* _HOMA_SYSCTL_H */
