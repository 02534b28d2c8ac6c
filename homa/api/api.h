/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The entry points that socket.c and main.c give to the kernel, and what they share. */
#ifndef _HOMA_API_API_H
#define _HOMA_API_API_H

#include "../rpc/rpc.h"

/* Security modules see only sock_sendmsg() and sock_recvmsg(). So HOMAIOCEXCHANGE asks their leave
 * through those, with a msg_control that no other caller has.
 */
static inline bool homa_only_asks_leave(const struct socket *sock, const struct msghdr *msg)
{
	return msg->msg_control == sock && !msg->msg_control_is_user;
}

/* address.c */
bool homa_address_is_any(const struct in6_addr *addr);
int homa_address_check(struct homa_sock *hsk, const void *name, int length);
int homa_address_read(struct homa_sock *hsk, const void *name, int length, struct homa_flow *flow);
int homa_address_write(const struct homa_rpc *rpc, void *name);

/* close.c */
int homa_shutdown(struct socket *sock, int how);
void homa_drain(struct homa_sock *hsk);
void homa_recall(struct homa_sock *hsk);
void homa_close(struct sock *sk, long timeout);
void homa_destroy(struct homa_sock *hsk, struct proto *unowned);
void homa_closed_drain(void);

/* diag.c */
int homa_diag_start(void);
void homa_diag_stop(void);

/* exchange.c */
int homa_exchange(struct homa_sock *hsk, struct homa_exchange_args __user *uargs);

/* ioctl.c */
int homa_ioctl(struct socket *sock, unsigned int cmd, unsigned long arg);
int homa_compat_ioctl(struct socket *sock, unsigned int cmd, unsigned long arg);

/* recvmsg.c */
int homa_recvmsg(struct socket *sock, struct msghdr *msg, size_t length, int flags);
int homa_wait_private(struct homa_sock *hsk, struct homa_wait_args __user *uargs);

/* sendmsg.c */
int homa_sendmsg(struct socket *sock, struct msghdr *msg, size_t length);

/* sibling.c */
int homa_open_sibling(struct homa_sock *hsk);

/* socket.c */
int homa_sockets_start(void);
void homa_sockets_stop(void);

/* sockopt.c */
int homa_setsockopt(struct socket *sock, int level, int name, sockptr_t value, unsigned int length);
int homa_getsockopt(struct socket *sock, int level, int name, char __user *dest,
		    int __user *ulength);

/* sysctl.c */
int homa_sysctl_init(struct homa_net *hn);
void homa_sysctl_use(struct homa_net *hn);
void homa_sysctl_exit(struct homa_net *hn);

#endif /* _HOMA_API_API_H */
