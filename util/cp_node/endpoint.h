/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One port of a client or server: a Homa socket, or TCP connections. */
#ifndef CP_ENDPOINT_H
#define CP_ENDPOINT_H

#include "options.h"
#include "streams.h"

struct endpoint {
	struct homa_socket *homa;	/* NULL: TCP */
	struct streams streams;
	bool verify;
};

/*
 * For TCP, first set the callbacks in @streams. Port 0 makes a client. On
 * failure this logs why and leaves nothing to close.
 */
int endpoint_open(struct endpoint *endpoint, const struct options *options,
		  int family, int port);

/* Wakes every thread that waits on it, now or later. */
void endpoint_interrupt(struct endpoint *endpoint);
void endpoint_close(struct endpoint *endpoint);

/* These return 0 or an errno. A request's @header must last until its outcome. */
int endpoint_send_homa(struct endpoint *endpoint, const union homa_addr *to,
		       struct header *header);
int endpoint_reply_homa(struct endpoint *endpoint, const struct homa_msg *request,
			struct header *header);

/*
 * Waits for a Homa message, and reads the header if it is a request. Returns 0,
 * the errno of RPC @msg->id, or -1 once the socket is of no more use.
 */
int endpoint_recv_homa(struct endpoint *endpoint, struct homa_msg *msg,
		       struct header *header);

#endif
