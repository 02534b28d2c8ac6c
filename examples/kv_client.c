// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Gets a value from kv_server to standard output, or puts one from standard input.
 * A request is "G" key, or "P" key NUL value. A response is "+" value, or "-" reason.
 *   cc kv_client.c $(pkg-config --cflags --libs homa) -o kv_client
 */
#include <err.h>
#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <homa.h>

#define USAGE "usage: kv_client HOST PORT get|put KEY [DEADLINE_MS]"

static void read_input(struct iovec *all)
{
	FILE *memory = open_memstream((char **)&all->iov_base, &all->iov_len);
	char block[BUFSIZ];
	size_t bytes;

	while (memory && (bytes = fread(block, 1, sizeof(block), stdin)))
		fwrite(block, 1, bytes, memory);
	if (!memory || ferror(stdin) || ferror(memory) || fclose(memory))
		err(1, "cannot read the input");
}

static uint64_t to_ns(const char *milliseconds)
{
	char *end;
	long value = strtol(milliseconds, &end, 10);

	if (*end || value <= 0 || value > INT32_MAX)
		errx(2, USAGE);
	return value * UINT64_C(1000000);
}

static void print(const struct homa_msg *response)
{
	char status, block[BUFSIZ] = "";
	size_t bytes;

	homa_copy(response, 0, &status, 1);
	if (status != '+') {
		homa_copy(response, 1, block, sizeof(block) - 1);
		errx(1, "%s", block);
	}
	for (size_t at = 1; (bytes = homa_copy(response, at, block, sizeof(block))); at += bytes)
		fwrite(block, 1, bytes, stdout);
	if (fflush(stdout) || ferror(stdout))
		err(1, "cannot write the value");
}

int main(int argc, char **argv)
{
	struct iovec parts[3] = { { "G", 1 } };
	struct homa_out request = { .iov = parts, .iovcnt = 3 };
	struct homa_msg response = { 0 };
	struct homa_socket *sock;
	struct addrinfo *server;

	if (argc < 5 || argc > 6 || (strcmp(argv[3], "get") && strcmp(argv[3], "put")))
		errx(2, USAGE);
	if (argc == 6)
		request.timeout_ns = to_ns(argv[5]);
	if (getaddrinfo(argv[1], argv[2], NULL, &server))
		errx(1, "cannot find host %s, port %s", argv[1], argv[2]);
	request.to = server->ai_addr;
	parts[1] = (struct iovec){ argv[4], strlen(argv[4]) };
	if (!strcmp(argv[3], "put")) {
		parts[0].iov_base = "P";
		parts[1].iov_len++;	/* for the NUL */
		read_input(&parts[2]);
	}

	/* If the deadline passes or this process dies, the server is told. */
	sock = homa_open(server->ai_family, 0, 0);
	if (!sock || homa_take_large(sock, 0) || homa_invoke(sock, &request, &response))
		errx(1, "%s", homa_strerror(errno));
	print(&response);
	homa_close(sock);
	freeaddrinfo(server);
	free(parts[2].iov_base);
	return 0;
}
