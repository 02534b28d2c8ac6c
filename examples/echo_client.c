// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Sends TEXT, or else standard input, to port 4000 of HOST and prints the response.
 *   cc echo_client.c $(pkg-config --cflags --libs homa) -o echo_client
 */
#include <err.h>
#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <homa.h>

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

int main(int argc, char **argv)
{
	struct homa_msg response = { 0 };
	struct homa_socket *sock;
	struct addrinfo *server;
	struct iovec request;

	if (argc != 2 && argc != 3)
		errx(2, "usage: echo_client HOST [TEXT]");
	if (getaddrinfo(argv[1], "4000", NULL, &server))
		errx(1, "cannot find host %s", argv[1]);
	if (argc == 3) {
		request.iov_base = argv[2];
		request.iov_len = strlen(argv[2]);
	} else {
		read_input(&request);
	}

	sock = homa_open(server->ai_family, 0, 0);
	if (!sock || homa_take_large(sock, 0) ||
	    homa_call(sock, server->ai_addr, &request, 1, &response, 30000))
		errx(1, "%s", homa_strerror(errno));
	if (writev(1, response.iov, response.iovcnt) < 0)
		err(1, "cannot write");
	homa_close(sock);
	freeaddrinfo(server);
	return 0;
}
