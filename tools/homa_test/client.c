// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/time.h>

#include "cli.h"
#include "client.h"
#include "payload.h"

struct client {
	const struct client_options *options;
	const union homa_addr *server;
	char server_text[ADDR_TEXT_SIZE];
	struct homa_socket *sock;
	struct homa_msg response;
	uint32_t seed;
};

uint32_t *parse_sizes(const char *list)
{
	uint32_t *sizes = calloc(strlen(list) + 1, sizeof(*sizes));
	char *rest = strdupa(list), *word;
	int count = 0;

	if (!sizes)
		err(EXIT_FAILURE, "--sizes");
	while ((word = strtok_r(rest, ", \t\r\n", &rest)))
		sizes[count++] = parse_number("each of --sizes", word, 1,
					      HOMA_MAX_MESSAGE_LENGTH);
	if (!count)
		errx(EXIT_USAGE, "--sizes is empty");
	return sizes;
}

/* Returns false if the request must wait for send memory. */
static bool send_request(struct client *client, uint32_t size, int flags)
{
	static uint32_t words[HOMA_MAX_MESSAGE_LENGTH / 4];
	struct payload_header header = { size, size, client->seed };
	struct iovec iov = { words, size };

	payload_fill(words, &header);
	if (homa_send(client->sock, &client->server->sa, &iov, 1, header.seed,
		      NULL, flags)) {
		if (errno == EAGAIN && flags)
			return false;
		errx(EXIT_FAILURE, "cannot send %u bytes to %s: %s", size,
		     client->server_text, homa_strerror(errno));
	}
	/* A large odd step: bytes that stray between messages will not match. */
	client->seed += 0x9e3779b1;
	return true;
}

/* Homa fails an RPC whose peer is silent. This is about one that lingers. */
static const char *stall_cause(struct client *client)
{
	struct homa_rpc_info rpc = {};
	struct homa_info info = {
		.rpc_info = (uintptr_t)&rpc,
		.rpc_info_length = sizeof(rpc),
	};

	if (ioctl(homa_fd(client->sock), HOMAIOCINFO, &info) || !info.num_rpcs)
		return "cause unknown";
	if (rpc.flags & HOMA_RPC_BUF_STALL)
		return "this socket's buffer pool is full; lower --concurrency";
	if (rpc.rx_length >= 0)
		return "the response stopped arriving; 'homactl check HOST' tests the "
		       "path and its MTU";
	return "the server does not reply, its buffer pool is full, or packets are "
	       "lost; run 'homactl check' there and 'homactl check HOST' here";
}

static void check_response(struct client *client, uint32_t size)
{
	struct payload_header header = { size, size, 0 };

	while (homa_recv(client->sock, &client->response, 0)) {
		if (errno == EAGAIN)
			errx(EXIT_FAILURE, "%u bytes to %s: no response in %ld s: %s",
			     size, client->server_text,
			     client->options->timeout_s, stall_cause(client));
		if (errno != EINTR)
			errx(EXIT_FAILURE, "%u bytes to %s: %s", size,
			     client->server_text, homa_strerror(errno));
	}
	header.seed = client->response.cookie;
	if (!payload_check(&client->response, &header))
		exit(EXIT_FAILURE);
}

static void echo_size(struct client *client, uint32_t size)
{
	const struct client_options *options = client->options;
	double start = now_ms();
	long sent = 0;

	for (long done = 0; done < options->count; done++) {
		/* Only reading a response frees send memory: never block on it. */
		while (sent < options->count && sent - done < options->concurrency &&
		       send_request(client, size, sent > done ? MSG_DONTWAIT : 0))
			sent++;
		check_response(client, size);
	}
	if (!options->quiet)
		printf("%7u bytes: %ld echoed in %.3f ms\n", size, options->count,
		       now_ms() - start);
}

void run_client(const union homa_addr *server,
		const struct client_options *options)
{
	struct client client = { .options = options, .server = server, .seed = 12345 };
	struct timeval timeout = { .tv_sec = options->timeout_s };
	uint32_t *sizes = parse_sizes(options->sizes);
	long rpcs = 0;

	addr_text(server, client.server_text);
	client.sock = open_socket(server->sa.sa_family, 0, 0);
	if (setsockopt(homa_fd(client.sock), SOL_SOCKET, SO_RCVTIMEO, &timeout,
		       sizeof(timeout)))
		err(EXIT_FAILURE, "cannot set --timeout");

	for (const uint32_t *size = sizes; *size; size++) {
		echo_size(&client, *size);
		rpcs += options->count;
	}
	if (!options->quiet)
		printf("ok: %ld RPCs to %s, every byte correct\n", rpcs,
		       client.server_text);
	homa_close(client.sock);
	free(sizes);
}
