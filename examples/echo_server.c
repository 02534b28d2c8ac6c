// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Answers each request on port 4000 with its own bytes, over IPv4 and IPv6.
 *   cc echo_server.c $(pkg-config --cflags --libs homa) -o echo_server
 */
#include <err.h>
#include <errno.h>
#include <homa.h>

int main(void)
{
	struct homa_socket *sock = homa_open(AF_INET6, 4000, 0);
	struct homa_msg request = { 0 };

	if (!sock || homa_take_large(sock, 0))
		errx(1, "%s", homa_strerror(errno));

	/* Each homa_recv() gives the previous request's space back. */
	for (;;) {
		if (homa_recv(sock, &request, 0)) {
			if (errno == EINTR)
				continue;
			errx(1, "%s", homa_strerror(errno));
		}
		if (homa_reply(sock, &request, request.iov, request.iovcnt, 0))
			warnx("cannot reply: %s", homa_strerror(errno));
	}
}
