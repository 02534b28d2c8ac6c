// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The server. Its work is a sleep, so that several workers need only one CPU. */
#include <sys/param.h>

#include "overload.h"

static struct homa_socket *sock;

static void *work(void *unused)
{
	struct homa_msg request = {};
	int64_t ns, left;

	for (;;) {
		must(!homa_recv(sock, &request, 0), "receive");
		ns = setup.exponential ? draw_exponential(setup.service_ns) : setup.service_ns;
		left = setup.heeded ? homa_time_left(sock, &request) : HOMA_NO_DEADLINE;
		must(left >= 0, "the time left");
		sleep_until(now() + MIN(ns, left));
		must(!homa_reply(sock, &request, request.iov, request.iovcnt, 0), "reply");
	}
	return NULL;
}

void start_server(void)
{
	sock = homa_open(AF_INET, PORT, 0);
	must(sock, "the server's socket");
	for (int i = 0; i < setup.workers; i++)
		start_thread(work);
}
