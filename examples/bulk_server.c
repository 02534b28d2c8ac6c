// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * An echo server on port 4000 for busy clients and long messages. One system call
 * serves a batch. A long request lands in a buffer of ours, and goes back from
 * there without a copy. A real server would also bound how many it accepts.
 *   cc bulk_server.c $(pkg-config --cflags --libs homa) -o bulk_server
 */
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <homa.h>

#define BATCH 32

/* A long message's buffer follows its iovec, and their address is its cookie. */
static struct iovec *buffer_of(uint64_t cookie)
{
	return (struct iovec *)(uintptr_t)cookie;
}

static void place(struct homa_socket *sock, const struct homa_msg *offer)
{
	struct iovec *buffer = malloc(sizeof(*buffer) + homa_length(offer));

	if (!buffer) {
		homa_refuse(sock, offer);
		return;
	}
	*buffer = (struct iovec){ buffer + 1, homa_length(offer) };
	if (homa_accept(sock, offer, buffer, 1, (uintptr_t)buffer))
		free(buffer);
}

static struct homa_out echo(const struct homa_msg *msg)
{
	if (msg->kind == HOMA_MESSAGE)
		return (struct homa_out){ .request = msg, .iov = msg->iov, .iovcnt = msg->iovcnt };
	return (struct homa_out){ .request = msg, .iov = buffer_of(msg->cookie), .iovcnt = 1,
				  .flags = MSG_ZEROCOPY, .cookie = msg->cookie };
}

int main(void)
{
	struct homa_socket *sock = homa_open(AF_INET6, 4000, 0);
	static struct homa_msg in[BATCH];
	struct homa_out out[BATCH];
	int replies = 0;

	if (!sock || homa_take_offers(sock, 100000) || homa_take_large(sock, 0))
		errx(1, "%s", homa_strerror(errno));
	for (;;) {
		int sent = replies, count = homa_exchange(sock, out, &sent, in, BATCH, 0);

		if (count < 0 && (errno != EINTR || sent < replies))
			errx(1, "%s", homa_strerror(errno));
		/* A cleared flag means that the client has gone, and no HOMA_SENT follows. */
		for (int i = 0; i < sent; i++)
			if (!out[i].flags)
				free(buffer_of(out[i].cookie));

		replies = 0;
		for (int i = 0; i < count; i++) {
			if (in[i].error || in[i].kind == HOMA_SENT)
				free(buffer_of(in[i].cookie));
			else if (in[i].kind == HOMA_OFFER)
				place(sock, &in[i]);
			else
				out[replies++] = echo(&in[i]);
		}
	}
}
