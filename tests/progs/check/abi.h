/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the cases of the ABI suite share. */
#ifndef ABI_H
#define ABI_H

#include "host.h"

#define SUITE "abi"

/* A client and a server on the loopback device of a new host */
struct pair {
	struct endpoint client, server;
	union address to;
};

static inline struct pair open_pair(int family)
{
	struct pair pair = { .to = address_of(family, LOOPBACK, SERVER_PORT) };

	host_bare(1);
	pair.client = open_client(family);
	pair.server = open_server(family, SERVER_PORT);
	return pair;
}

/* Arguments for block_in() */
struct wait {
	const struct endpoint *end;
	u64 id;
	struct message message;
};

static inline long wait_in_recvmsg(void *arg)
{
	struct wait *wait = arg;

	return receive(wait->end, &wait->message, wait->id, 0);
}

static inline long wait_in_poll(void *arg)
{
	struct pollfd fd = { ((struct endpoint *)arg)->fd, POLLIN };

	return poll(&fd, 1, -1) < 0 ? -1 : fd.revents;
}

static inline long wait_in_sendmsg(void *arg)
{
	struct pair *pair = arg;

	return send_args(&pair->client, &pair->to, pattern(9), 9, &(struct homa_sendmsg_args){}, 0);
}

/* Uses up the client's send memory with one request, which is returned. */
static inline struct message fill_send_memory(const struct pair *pair)
{
	set_int(&pair->client, SOL_SOCKET, SO_SNDBUF, 10000);
	request(&pair->client, pair->to, 30000, 1);
	return take(&pair->server, 30000, 1);
}

#endif
