/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* sendmsg() starts a request or a reply. A call that fails changes nothing. */
#ifndef _HOMA_API_SENDMSG_H
#define _HOMA_API_SENDMSG_H

#include <linux/net.h>

int homa_sendmsg(struct socket *sock, struct msghdr *msg, size_t length);

#endif /* _HOMA_API_SENDMSG_H */
