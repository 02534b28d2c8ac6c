// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The load: threads that call without a pause, and never try a call again. */
#include <arpa/inet.h>
#include <pthread.h>
#include <stdio.h>

#include "restarts.h"

#define COUNT(array)	(sizeof(array) / sizeof(*(array)))

struct caller {
	uint32_t least, most;		/* bytes, in one direction; the other is short */
	int flags;
	uint64_t timeout_ns;
	int threads;
};

/* They outnumber the server's threads, so that requests are always queued. */
static const struct caller callers[] = {
	{ .threads = 6, .least = 1, .most = 100 },
	{ .threads = 4, .least = 1, .most = 1400, .timeout_ns = 3600000000000 },
	{ .threads = 2, .least = 1400, .most = 30000 },
	{ .threads = 1, .least = 30000, .most = 300000, .flags = MSG_ZEROCOPY },
	{ .threads = 1, .least = HOMA_MAX_MESSAGE_LENGTH, .most = LONGEST },
};

static struct homa_socket *socks[2];
static struct sockaddr_in server;

static void call(const struct caller *caller, struct homa_socket *sock, struct homa_msg *response)
{
	uint32_t number = ledger->calls++;
	__u64 state = number;
	uint32_t length = caller->least + random_next(&state) % (caller->most - caller->least);
	bool upload = random_next(&state) % 4;
	struct order order = { number, upload ? 10 : length };
	struct iovec parts[] = { { &order, sizeof(order) }, { body(number), upload ? length : 0 } };
	struct homa_out out = {
		.to = (struct sockaddr *)&server, .iov = parts, .iovcnt = 2,
		.flags = caller->flags, .timeout_ns = caller->timeout_ns,
	};

	CHECK(number < MOST_CALLS);
	if (homa_invoke(sock, &out, response)) {
		printf("RPC %u of %u bytes: %s\n", number, length, homa_strerror(errno));
		ledger->failures++;
		return;
	}
	CHECK_EQ(response->length, order.response_length);
	CHECK(has_body(response, 0, number));
	CHECK(ledger->runs[number]);
}

static void *keep_calling(void *caller)
{
	static atomic_uint turn;
	struct homa_socket *sock = socks[turn++ % COUNT(socks)];
	struct homa_msg response = {};

	while (!ledger->stop)
		call(caller, sock, &response);
	return NULL;
}

void call_until_stopped(const char *address)
{
	pthread_t threads[32];
	size_t count = 0;

	server = (struct sockaddr_in){ .sin_family = AF_INET, .sin_port = htons(PORT) };
	CHECK(inet_aton(address, &server.sin_addr));
	for (size_t i = 0; i < COUNT(socks); i++) {
		socks[i] = homa_open(AF_INET, 0, 0);
		CHECK(socks[i] && !homa_take_large(socks[i], 0));
	}
	for (const struct caller *caller = callers; caller < callers + COUNT(callers); caller++)
		for (int i = 0; i < caller->threads; i++, count++)
			CHECK(count < COUNT(threads) &&
			      !pthread_create(&threads[count], NULL, keep_calling, (void *)caller));
	while (count)
		pthread_join(threads[--count], NULL);
}
