// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "payload.h"
#include "server.h"

static void reply_with_start(struct homa_socket *sock,
			     const struct homa_msg *request, uint32_t length)
{
	int last = (length - 1) / HOMA_BPAGE_SIZE;
	struct iovec iov[HOMA_MAX_BPAGES];
	char peer[ADDR_TEXT_SIZE];

	memcpy(iov, request->iov, (last + 1) * sizeof(*iov));
	iov[last].iov_len = length - last * HOMA_BPAGE_SIZE;
	if (homa_reply(sock, request, iov, last + 1, 0) && errno != ESHUTDOWN) {
		const char *cause = homa_strerror(errno);

		warnx("cannot reply to %s: %s", addr_text(&request->peer, peer),
		      cause);
	}
}

static bool is_test_payload(const struct homa_msg *request,
			    const struct payload_header *header)
{
	return request->length >= PAYLOAD_MIN_HEADER &&
	       header->length == request->length &&
	       header->reply_length && header->reply_length <= header->length;
}

struct server_totals serve(struct homa_socket *sock)
{
	struct server_totals totals = {};
	struct homa_msg request = {};

	for (;;) {
		struct payload_header header = {};

		if (homa_recv(sock, &request, 0)) {
			if (errno == ESHUTDOWN)
				return totals;
			if (errno == EINTR)
				continue;
			errx(EXIT_FAILURE, "cannot receive: %s", homa_strerror(errno));
		}
		totals.requests++;
		homa_copy(&request, 0, &header, sizeof(header));
		if (!is_test_payload(&request, &header))
			header.reply_length = request.length;
		else if (!payload_check(&request, &header))
			totals.corrupt++;
		reply_with_start(sock, &request, header.reply_length);
	}
}
