// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <err.h>
#include <errno.h>
#include <stdlib.h>

#include "cli.h"
#include "payload.h"
#include "server.h"

static void report_failure(const struct homa_msg *request)
{
	const char *cause = homa_strerror(errno);
	char peer[ADDR_TEXT_SIZE];

	if (errno != ESHUTDOWN)
		warnx("cannot reply to %s: %s", addr_text(&request->peer, peer), cause);
}

static void reply_with_start(struct homa_socket *sock,
			     const struct homa_msg *request, size_t length)
{
	struct iovec iov[HOMA_MAX_BPAGES];
	int count;

	for (count = 0; length; length -= iov[count++].iov_len) {
		iov[count] = request->iov[count];
		if (iov[count].iov_len > length)
			iov[count].iov_len = length;
	}
	if (homa_reply(sock, request, iov, count, 0))
		report_failure(request);
}

static void drop(struct homa_socket *sock, struct homa_msg *kept)
{
	homa_release(sock, kept);
	free(kept);
}

/* A copying reply would hold up other clients. This one keeps @request until HOMA_SENT. */
static void lend_start(struct homa_socket *sock, struct homa_msg *request, size_t length)
{
	struct iovec iov = { request->iov[0].iov_base, length };
	struct homa_msg *kept = malloc(sizeof(*kept));
	struct homa_out reply = {
		.request = kept,
		.iov = &iov,
		.iovcnt = 1,
		.flags = MSG_ZEROCOPY,
		.cookie = (uintptr_t)kept,
	};
	int count = 1;

	if (!kept)
		err(EXIT_FAILURE, "cannot reply");
	*kept = *request;
	*request = (struct homa_msg){};
	if (homa_exchange(sock, &reply, &count, NULL, 0, 0))
		report_failure(kept);
	if (!count || !reply.flags)
		drop(sock, kept);
}

static bool is_test_payload(size_t length, const struct payload_header *header)
{
	return length >= PAYLOAD_MIN_HEADER && header->length == (uint32_t)length &&
	       (header->reply_length || !header->length) && header->reply_length <= length;
}

static void answer(struct homa_socket *sock, struct homa_msg *request,
		   struct server_totals *totals)
{
	size_t length = homa_length(request);
	struct payload_header header = {};

	totals->requests++;
	homa_copy(request, 0, &header, sizeof(header));
	if (is_test_payload(length, &header)) {
		totals->corrupt += !payload_check(request, NULL, length, &header);
		if (header.reply_length != header.length)
			length = header.reply_length;
	}
	if (length > HOMA_MAX_MESSAGE_LENGTH)
		lend_start(sock, request, length);
	else
		reply_with_start(sock, request, length);
}

void allow_requests_of(struct homa_socket *sock, size_t limit)
{
	/* An older module still serves what it can. */
	if (limit > HOMA_MAX_MESSAGE_LENGTH && homa_take_large(sock, limit) &&
	    errno != EOPNOTSUPP)
		err(EXIT_FAILURE, "cannot set --limit");
}

struct server_totals serve(struct homa_socket *sock)
{
	struct server_totals totals = {};
	struct homa_msg msg = {};

	for (;;) {
		int failed = homa_recv(sock, &msg, 0);

		if (msg.kind == HOMA_SENT)
			drop(sock, (struct homa_msg *)(uintptr_t)msg.cookie);
		else if (!failed)
			answer(sock, &msg, &totals);
		else if (errno == ESHUTDOWN)
			return totals;
		else if (errno != EINTR)
			errx(EXIT_FAILURE, "cannot receive: %s", homa_strerror(errno));
	}
}
