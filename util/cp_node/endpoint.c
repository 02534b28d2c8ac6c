// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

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
		/* These fail on other modules, which then carry up to 1 MB. */
		e->verify = o->verify;
		if (!o->verify)
			homa_take_offers(e->homa, HOMA_MAX_MESSAGE_LENGTH);
		homa_take_large(e->homa, MAX_LENGTH);
		return 0;
	}
	e->streams.cc = o->cc;
	e->streams.verify = o->verify;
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

/* Without a copy, the sender need not wait, so large messages overlap as others do. */
static int lend(struct endpoint *e, struct homa_out *out, struct header *header)
{
	struct iovec iov[MAX_PARTS];
	int count = 1, err;

	out->iov = iov;
	out->iovcnt = message_iov(iov, MAX_PARTS, header, 0);
	out->flags = MSG_ZEROCOPY;
	err = homa_exchange(e->homa, out, &count, NULL, 0, 0) ? errno : 0;
	out->iov = NULL;
	return err;
}

int endpoint_send_homa(struct endpoint *e, const union homa_addr *to, struct header *header)
{
	struct iovec iov[2];

	if (is_large(header->length))
		return lend(e, &(struct homa_out){ .to = &to->sa, .cookie = header->tag }, header);
	message_iov(iov, 2, header, 0);
	return homa_send(e->homa, &to->sa, iov, 2, header->tag, NULL, 0) ? errno : 0;
}

static int lend_reply(struct endpoint *e, const struct homa_msg *request,
		      const struct header *header)
{
	struct header *kept = zalloc(1, sizeof(*kept));
	struct homa_out out = { .request = request, .cookie = (uintptr_t)kept };
	int err;

	*kept = *header;
	err = lend(e, &out, kept);
	if (err || !out.flags)
		free(kept);
	return err;
}

int endpoint_reply_homa(struct endpoint *e, const struct homa_msg *request,
			struct header *header)
{
	struct iovec iov[2];

	if (is_large(header->length))
		return lend_reply(e, request, header);
	message_iov(iov, 2, header, 0);
	return homa_reply(e->homa, request, iov, 2, 0) ? errno : 0;
}

/* As with TCP, the filler is copied once, to a buffer that nobody reads. */
static void accept_offer(struct endpoint *e, const struct homa_msg *offer)
{
	static char discard[PERIOD];
	struct iovec iov[MAX_PARTS];
	struct header *kept = NULL;
	int count = howmany(offer->length, PERIOD);

	for (int i = 0; i < count; i++)
		iov[i] = (struct iovec){ discard, PERIOD };
	if (offer->id & 1) {
		kept = zalloc(1, sizeof(*kept));
		homa_copy(offer, 0, kept, sizeof(*kept));
	}
	if (!homa_accept(e->homa, offer, iov, count, (uintptr_t)kept))
		return;
	if (errno != ECONNRESET && errno != ESHUTDOWN)
		log_error("cannot accept a message: %s", homa_strerror(errno));
	free(kept);
}

static bool has_right_filler(const struct homa_msg *msg)
{
	char *bytes = msg->iov[0].iov_base;
	bool right = message_matches(bytes + MIN_LENGTH, msg->length - MIN_LENGTH, MIN_LENGTH);

	/* The library may use this memory again, and the next message is alike. */
	memset(bytes, 0, msg->length);
	return right;
}

/* Returns true if @msg is a request or an RPC's outcome. */
static bool digest(struct endpoint *e, const struct homa_msg *msg, struct header *header)
{
	struct header *kept = (struct header *)(uintptr_t)msg->cookie;

	if (msg->kind == HOMA_OFFER && !msg->error) {
		accept_offer(e, msg);
		return false;
	}
	if (!(msg->id & 1) || msg->kind == HOMA_MESSAGE)
		return true;
	if (homa_is_request(msg))
		*header = *kept;
	free(kept);
	return homa_is_request(msg);
}

int endpoint_recv_homa(struct endpoint *e, struct homa_msg *msg,
		       struct header *header)
{
	do {
		while (homa_recv(e->homa, msg, 0) && !msg->id) {
			if (errno == ESHUTDOWN)
				return -1;
			if (errno != EINTR)
				return log_error("cannot receive: %s", homa_strerror(errno));
		}
	} while (!digest(e, msg, header));

	if (msg->error || (msg->kind == HOMA_PLACED && !homa_is_request(msg)))
		return msg->error;
	if (msg->kind == HOMA_MESSAGE &&
	    homa_copy(msg, 0, header, sizeof(*header)) < sizeof(*header))
		return EBADMSG;
	if (header->length < MIN_LENGTH || header->length > (int)msg->length)
		return EBADMSG;
	return e->verify && is_large(msg->length) && !has_right_filler(msg) ? EBADMSG : 0;
}
