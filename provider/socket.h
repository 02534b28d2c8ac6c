/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef PROVIDER_SOCKET_H
#define PROVIDER_SOCKET_H

#include "state.h"

#define POOL_BYTES	(32 << 20)

int socket_probe(int family);
int socket_open(struct endpoint *ep);
void socket_close(struct homa_socket *sock);

#endif /* PROVIDER_SOCKET_H */
