/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The system calls. */
#ifndef _HOMA_SOCKET_H
#define _HOMA_SOCKET_H

#include "../object/rpc.h"

int homa_sockets_start(void);
void homa_sockets_stop(void);

/* address.c */
bool homa_address_is_any(const struct in6_addr *addr);
int homa_address_check(struct homa_sock *hsk, const void *name, int length);
int homa_address_read(struct homa_sock *hsk, const void *name, int length,
		      struct homa_flow *flow);
int homa_address_write(const struct homa_rpc *rpc, void *name);

/* sendmsg.c */
int homa_sendmsg(struct socket *sock, struct msghdr *msg, size_t length);

/* copy.c */
int homa_copy_queue(struct homa_rpc *rpc, u64 view);

/* recvmsg.c */
int homa_recvmsg(struct socket *sock, struct msghdr *msg, size_t length,
		 int flags);
int homa_wait_private(struct homa_sock *hsk, struct homa_wait_args __user *uargs);

/* close.c */
int homa_shutdown(struct socket *sock, int how);
void homa_close(struct sock *sk, long timeout);
void homa_destroy(struct homa_sock *hsk, struct proto *unowned);
void homa_closed_drain(void);

/* sockopt.c */
int homa_setsockopt(struct socket *sock, int level, int name, sockptr_t value,
		    unsigned int length);
int homa_getsockopt(struct socket *sock, int level, int name, char __user *dest,
		    int __user *ulength);

/* ioctl.c */
int homa_ioctl(struct socket *sock, unsigned int cmd, unsigned long arg);
int homa_compat_ioctl(struct socket *sock, unsigned int cmd, unsigned long arg);

#endif /* _HOMA_SOCKET_H */
