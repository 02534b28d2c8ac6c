/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Registers Homa as a kind of inet socket. */
#ifndef _HOMA_API_SOCKET_H
#define _HOMA_API_SOCKET_H

int homa_sockets_start(void);
void homa_sockets_stop(void);

#endif /* _HOMA_API_SOCKET_H */
