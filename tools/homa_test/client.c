// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/time.h>

#include "cli.h"
#include "client.h"
#include "payload.h"

/* A large RPC: its request is sent from one buffer, and its response lands in the other. */
struct transfer {
	struct iovec request, response;
	uint32_t seed;
	bool filled;
	struct transfer *next_idle;
};

struct client {
	const struct client_options *options;
	const union homa_addr *server;
	char server_text[ADDR_TEXT_SIZE];
	struct homa_socket *sock;
	struct homa_msg response;
	struct transfer *idle;
	uint32_t seed;
};

size_t *parse_sizes(const char *list)
{
	size_t *sizes = calloc(strlen(list) + 1, sizeof(*sizes));
	char *rest = strdupa(list), *word;
	int count = 0;

	if (!sizes)
		err(EXIT_FAILURE, "--sizes");
	while ((word = strtok_r(rest, ", \t\r\n", &rest)))
		sizes[count++] = parse_number("each of --sizes", word, 1, MAX_SIZE);
	if (!count)
		errx(EXIT_USAGE, "--sizes is empty");
	return sizes;
}

size_t longest_size(const char *list)
{
	size_t *sizes = parse_sizes(list), longest = 0;

	for (const size_t *size = sizes; *size; size++)
		longest = MAX(longest, *size);
	free(sizes);
	return longest;
}

/* A large odd step: bytes that stray between messages will not match. */
static uint32_t next_seed(struct client *client)
{
	uint32_t seed = client->seed;

	client->seed += 0x9e3779b1;
	return seed;
}

static struct iovec map_buffer(size_t size)
{
	void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE,
			   /* cppcheck-suppress invalidFunctionArg */
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (bytes == MAP_FAILED)
		err(EXIT_FAILURE, "cannot allocate two buffers of %zu bytes for each RPC", size);
	madvise(bytes, size, MADV_HUGEPAGE);
	return (struct iovec){ bytes, size };
}

static void free_transfers(struct client *client)
{
	while (client->idle) {
		struct transfer *transfer = client->idle;

		client->idle = transfer->next_idle;
		munmap(transfer->request.iov_base, transfer->request.iov_len);
		munmap(transfer->response.iov_base, transfer->response.iov_len);
		free(transfer);
	}
}

static int send_large(struct client *client, size_t size, int flags)
{
	struct homa_out out = {
		.to = &client->server->sa,
		.iovcnt = 1,
		.intocnt = 1,
		.flags = MSG_ZEROCOPY,
	};
	struct transfer *transfer = client->idle;
	int count = 1;

	if (!transfer) {
		transfer = calloc(1, sizeof(*transfer));
		if (!transfer)
			err(EXIT_FAILURE, "cannot send");
		transfer->request = map_buffer(size);
		transfer->response = map_buffer(size);
		client->idle = transfer;
	}
	/* It is filled already if the last attempt had to wait. */
	if (!transfer->filled) {
		transfer->seed = next_seed(client);
		payload_fill(transfer->request.iov_base, size,
			     &(struct payload_header){ size, size, transfer->seed });
		transfer->filled = true;
	}
	out.iov = &transfer->request;
	out.into = &transfer->response;
	out.cookie = (uintptr_t)transfer;
	if (homa_exchange(client->sock, &out, &count, NULL, 0, flags))
		return -1;
	client->idle = transfer->next_idle;
	return 0;
}

static int send_copy(struct client *client, size_t size, int flags)
{
	static uint32_t words[HOMA_MAX_MESSAGE_LENGTH / 4];
	struct payload_header header = { size, size, next_seed(client) };
	struct iovec iov = { words, size };

	payload_fill(words, size, &header);
	return homa_send(client->sock, &client->server->sa, &iov, 1, header.seed, NULL, flags);
}

/* Returns false if the request must wait for send memory. */
static bool send_request(struct client *client, size_t size, int flags)
{
	if (size > HOMA_MAX_MESSAGE_LENGTH ? send_large(client, size, flags) :
					     send_copy(client, size, flags)) {
		if (errno == EAGAIN && flags)
			return false;
		errx(EXIT_FAILURE, "cannot send %zu bytes to %s: %s", size, client->server_text,
		     errno == EOPNOTSUPP ? "this host's homa module is too old for that size" :
					   homa_strerror(errno));
	}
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
		return "the response stopped arriving; 'homactl check HOST' tests the path";
	return "the server does not reply or needs a longer --timeout, its buffer pool is full, "
	       "or packets are lost; run 'homactl check' there and 'homactl check HOST' here";
}

static void check_response(struct client *client, size_t size)
{
	struct payload_header header = { size, size, 0 };
	const void *place = NULL;

	while (homa_recv(client->sock, &client->response, 0)) {
		if (errno == EAGAIN)
			errx(EXIT_FAILURE, "%zu bytes to %s: no response in %ld s: %s",
			     size, client->server_text,
			     client->options->timeout_s, stall_cause(client));
		if (errno == EMSGSIZE)
			errx(EXIT_FAILURE, "%zu bytes to %s: too long for the server: raise its "
			     "--limit, or upgrade its program or module", size,
			     client->server_text);
		if (errno != EINTR)
			errx(EXIT_FAILURE, "%zu bytes to %s: %s", size,
			     client->server_text, homa_strerror(errno));
	}
	header.seed = client->response.cookie;
	if (size > HOMA_MAX_MESSAGE_LENGTH) {
		struct transfer *transfer = (void *)(uintptr_t)client->response.cookie;

		header.seed = transfer->seed;
		place = transfer->response.iov_base;
		transfer->filled = false;
		transfer->next_idle = client->idle;
		client->idle = transfer;
	}
	if (!payload_check(&client->response, place, size, &header))
		exit(EXIT_FAILURE);
}

static void echo_size(struct client *client, size_t size)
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
		printf("%7zu bytes: %ld echoed in %.3f ms\n", size, options->count,
		       now_ms() - start);
	free_transfers(client);
}

void run_client(const union homa_addr *server,
		const struct client_options *options)
{
	struct client client = { .options = options, .server = server, .seed = 12345 };
	struct timeval timeout = { .tv_sec = options->timeout_s };
	size_t *sizes = parse_sizes(options->sizes);
	long rpcs = 0;

	addr_text(server, client.server_text);
	client.sock = open_socket(server->sa.sa_family, 0, 0);
	if (setsockopt(homa_fd(client.sock), SOL_SOCKET, SO_RCVTIMEO, &timeout,
		       sizeof(timeout)))
		err(EXIT_FAILURE, "cannot set --timeout");

	for (const size_t *size = sizes; *size; size++) {
		echo_size(&client, *size);
		rpcs += options->count;
	}
	if (!options->quiet)
		printf("ok: %ld RPCs to %s, every byte correct\n", rpcs,
		       client.server_text);
	homa_close(client.sock);
	free(sizes);
}
