/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The end of a socket. A response that sendmsg() accepted is still delivered, so the socket
 * may outlive its file. Closing does not wait for that, unless SO_LINGER asks.
 */
#ifndef _HOMA_API_CLOSE_H
#define _HOMA_API_CLOSE_H

#include "../rpc/sock.h"

int homa_shutdown(struct socket *sock, int how);
void homa_close(struct sock *sk, long timeout);
void homa_destroy(struct homa_sock *hsk, struct proto *unowned);
void homa_closed_drain(void);

#endif /* _HOMA_API_CLOSE_H */
