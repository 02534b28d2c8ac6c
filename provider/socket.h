/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef PROVIDER_SOCKET_H
#define PROVIDER_SOCKET_H

#include "state.h"

int socket_probe(int family);
int socket_open(struct endpoint *ep);
void socket_wait(struct homa_socket *sock, int ms);
void socket_disown(struct homa_socket *sock);

#endif /* PROVIDER_SOCKET_H */
