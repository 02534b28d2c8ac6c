// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <errno.h>

#include "base.h"
#include "endpoint.h"

int endpoint_open(struct endpoint *e, const struct options *o, int family,
		  int port)
{
	if (!o->tcp) {
		e->homa = homa_open(family, port,
				    (size_t)o->buf_bpages * HOMA_BPAGE_SIZE);
		if (!e->homa)
			return log_error("cannot open Homa port %d: %s", port,
					 homa_strerror(errno));
		return 0;
	}
	e->streams.cc = o->cc;
	if (streams_init(&e->streams) ||
	    (port && streams_listen(&e->streams, family, port))) {
		streams_destroy(&e->streams);
		return -1;
	}
	return 0;
}

void endpoint_interrupt(struct endpoint *e)
{
	if (e->homa)
		shutdown(homa_fd(e->homa), SHUT_RDWR);
	else
		streams_interrupt(&e->streams);
}

void endpoint_close(struct endpoint *e)
{
	if (e->homa)
		homa_close(e->homa);
	else
		streams_destroy(&e->streams);
}

int endpoint_recv_homa(struct endpoint *e, struct homa_msg *msg,
		       struct header *header)
{
	while (homa_recv(e->homa, msg, 0)) {
		if (msg->id)
			return errno;
		if (errno == ESHUTDOWN)
			return -1;
		if (errno != EINTR)
			return log_error("cannot receive: %s",
					 homa_strerror(errno));
	}
	if (homa_copy(msg, 0, header, sizeof(*header)) < sizeof(*header) ||
	    header->length < MIN_LENGTH || header->length > (int)msg->length)
		return EBADMSG;
	return 0;
}
