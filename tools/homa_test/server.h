/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The server, which checks requests and echoes them. */
#ifndef HOMA_TEST_SERVER_H
#define HOMA_TEST_SERVER_H

#include <homa.h>

struct server_totals {
	unsigned long requests;
	unsigned long corrupt;
};

void allow_requests_of(struct homa_socket *sock, size_t limit);

/* Returns when the socket is shut down. */
struct server_totals serve(struct homa_socket *sock);

#endif
