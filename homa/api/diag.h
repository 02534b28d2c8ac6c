/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The generic netlink family of <linux/homa_netlink.h>. */
#ifndef _HOMA_DIAG_H
#define _HOMA_DIAG_H

int homa_diag_start(void);
void homa_diag_stop(void);

#endif /* _HOMA_DIAG_H */
