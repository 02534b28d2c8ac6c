/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Socket options. One that Homa would ignore is refused. */
#ifndef _HOMA_API_SOCKOPT_H
#define _HOMA_API_SOCKOPT_H

#include <linux/net.h>

int homa_setsockopt(struct socket *sock, int level, int name, sockptr_t value, unsigned int length);
int homa_getsockopt(struct socket *sock, int level, int name, char __user *dest,
		    int __user *ulength);

#endif /* _HOMA_API_SOCKOPT_H */
