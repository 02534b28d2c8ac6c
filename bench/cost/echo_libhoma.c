// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Echo through libhoma, with as few system calls as it allows. */
#include <err.h>
#include <errno.h>

#include "echo.h"

static unsigned char message[HOMA_MAX_MESSAGE_LENGTH];
static struct iovec whole = { .iov_base = message };
static struct homa_out out[ECHO_MAX_BATCH];
static struct homa_msg in[ECHO_MAX_BATCH];
static struct homa_socket *sock;

static int exchange(int sends, int receives)
{
	int count = homa_exchange(sock, out, &sends, in, receives, 0);

	if (count < 0)
		errx(1, "homa_exchange: %s", homa_strerror(errno));
	return count;
}

static void check(const struct homa_msg *msg)
{
	if (msg->error)
		errx(1, "an RPC failed: %s", homa_strerror(msg->error));
	if (msg->length != (uint32_t)opt.size)
		errx(1, "expected %d bytes but got %u", opt.size, msg->length);
}

static void serve(void)
{
	int count = 0;

	sock = open_socket(opt.server.sa.sa_family, ntohs(opt.server.in4.sin_port), 0);
	for (int i = 0; i < opt.outstanding; i++)
		out[i] = (struct homa_out){ .request = &in[i], .iov = in[i].iov };
	announce_ready();
	for (;;) {
		count = exchange(count, opt.outstanding);
		for (int i = 0; i < count; i++) {
			check(&in[i]);
			out[i].iovcnt = in[i].iovcnt;
		}
	}
}

static void open_client(void)
{
	sock = open_socket(opt.server.sa.sa_family, 0, 0);
	if (given_source() && bind(homa_fd(sock), &opt.source.sa, sizeof(opt.source)))
		err(1, "bind");
	whole.iov_len = opt.size;
	for (int i = 0; i < opt.outstanding; i++)
		out[i] = (struct homa_out){ .to = &opt.server.sa, .iov = &whole, .iovcnt = 1 };
}

static void run_calls(long count)
{
	while (count--) {
		if (homa_call(sock, &opt.server.sa, &whole, 1, in, -1))
			errx(1, "homa_call: %s", homa_strerror(errno));
		check(in);
	}
}

static void run_batches(long count)
{
	static int in_flight;

	while (count) {
		int done = exchange(opt.outstanding - in_flight,
				    count < opt.outstanding ? count : opt.outstanding);

		for (int i = 0; i < done; i++)
			check(&in[i]);
		in_flight = opt.outstanding - done;
		count -= done;
	}
}

static void run(long count)
{
	if (opt.outstanding == 1)
		run_calls(count);
	else
		run_batches(count);
}

const struct transport libhoma_transport = {
	.name = "libhoma", .serve = serve, .open = open_client, .run = run,
};
