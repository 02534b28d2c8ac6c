// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <errno.h>
#include <poll.h>
#include <sys/param.h>

#include "node.h"
#include "waits.h"

static struct held {
	struct homa_msg request;
	struct order order;
} held[MAX_POLLS + 1];

static int held_count;

static void reply(struct homa_socket *sock, const struct held *call)
{
	static char zeros[HOMA_MAX_MESSAGE_LENGTH];
	struct iovec iov = { zeros, call->order.reply_bytes };

	must(!homa_reply(sock, &call->request, &iov, 1, 0), "reply");
}

/* Returns when the next reply is due. */
static int64_t reply_to_due(struct homa_socket *sock)
{
	int64_t now = now_ns(), next = INT64_MAX;

	for (int i = held_count - 1; i >= 0; i--) {
		if (held[i].order.reply_at > now) {
			next = MIN(next, held[i].order.reply_at);
			continue;
		}
		reply(sock, &held[i]);
		held[i] = held[--held_count];
	}
	return next;
}

void node_serve(void)
{
	struct homa_socket *sock = homa_open(AF_INET, node.port, 0);
	struct homa_msg request = {};
	int64_t next = INT64_MAX;

	must(sock, "open");
	log_line("listening");
	for (;;) {
		struct pollfd readable = { .fd = homa_fd(sock), .events = POLLIN };
		/* ppoll() may overrun by 0.1%. */
		struct timespec wait = to_timespec(MAX(next - now_ns(), 0) / 100 * 99);
		struct held *call = &held[held_count];

		ppoll(&readable, 1, next == INT64_MAX ? NULL : &wait, NULL);
		if (!homa_recv(sock, &request, MSG_DONTWAIT)) {
			call->request = request;
			homa_copy(&request, 0, &call->order, sizeof(call->order));
			if (call->order.reply_at && held_count < MAX_POLLS) {
				next = MIN(next, call->order.reply_at);
				held_count++;
			} else {
				reply(sock, call);
			}
		} else {
			must(errno == EAGAIN, "receive");
		}
		if (now_ns() >= next)
			next = reply_to_due(sock);
	}
}
