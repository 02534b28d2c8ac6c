/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The HOMAIOC requests. */
#ifndef _HOMA_API_IOCTL_H
#define _HOMA_API_IOCTL_H

#include <linux/net.h>

int homa_ioctl(struct socket *sock, unsigned int cmd, unsigned long arg);
int homa_compat_ioctl(struct socket *sock, unsigned int cmd, unsigned long arg);

#endif /* _HOMA_API_IOCTL_H */
